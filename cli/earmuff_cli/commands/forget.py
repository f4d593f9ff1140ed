from pathlib import Path

import click

from earmuff_cli import cloud_options


@click.command("forget")
@click.argument("name")
@click.option("--delete-events", is_flag=True, help="Also delete its stored events, for good.")
@cloud_options.store
def command(name: str, delete_events: bool, data_dir: Path, database: str | None) -> None:
    """Remove a retired device from the dashboard and from Home Assistant.

    The cloud need not be running. The device comes back if it connects again, which
    `earmuff revoke` prevents.
    """
    from earmuff_cloud.access.enrollment import forget
    from earmuff_cloud.store.database import open_store

    deleted = forget(open_store(data_dir, database, create=False), name, delete_events)
    events = f"Events deleted: {deleted}." if delete_events else "Its stored events stay."
    click.echo(f"Forgot '{name}'. {events}", err=True)
