from pathlib import Path

import click

from earmuff_cli import cloud_options


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@cloud_options.store
def command(file: Path, data_dir: Path, database: str | None) -> None:
    """Save the cloud's store, keys and webhook secret in one file.

    The cloud may be running. Keep the file secret: it holds the keys.
    """
    from earmuff_cloud.backups import back_up
    from earmuff_cloud.store.database import open_store

    count = back_up(open_store(data_dir, database, create=False), data_dir, file)
    click.echo(f"Wrote {file}, with the keys in {data_dir}. Events: {count}.", err=True)
