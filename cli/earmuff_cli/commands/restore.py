from pathlib import Path

import click

from earmuff_cli import cloud_options


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@cloud_options.store
def command(file: Path, data_dir: Path, database: str | None) -> None:
    """Put back what `earmuff backup` saved, here or on a new machine.

    The cloud may be running. What is replaced is first backed up in the data folder, and what
    was revoked stays revoked.
    """
    from earmuff_cloud.backups import restore

    restored = restore(file, data_dir, database)
    click.echo(f"Restored {file}. Events: {restored.events}.", err=True)
    if restored.replaced:
        click.echo(f"What was here is in {restored.replaced}; delete it when you like.", err=True)
    if restored.new_files:
        click.echo("The keys have changed, so restart the cloud if it is running.", err=True)
