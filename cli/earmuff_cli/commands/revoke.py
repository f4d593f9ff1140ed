from pathlib import Path

import click

from earmuff_cli import cloud_options


@click.command("revoke")
@click.argument("name")
@cloud_options.store
def command(name: str, data_dir: Path, database: str | None) -> None:
    """End a device's or a viewer's credential. Its stored events stay."""
    from earmuff_cloud.access.enrollment import revoke
    from earmuff_cloud.store.database import open_store

    revoke(open_store(data_dir, database, create=False), name)
    click.echo(f"Revoked '{name}'. A running cloud cuts it off within seconds.", err=True)
