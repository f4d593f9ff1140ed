"""Options that the cloud's commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from earmuff_cli.config import Command, config

if TYPE_CHECKING:
    from earmuff_protos.address import Address


def _default_data_dir() -> Path:
    import platformdirs

    return platformdirs.user_data_path("earmuff") / "cloud"


def to_address(_: click.Context, option: click.Parameter, text: Any) -> "Address | None":
    from earmuff_cloud.settings import DEFAULT_HTTP
    from earmuff_protos.address import DEFAULT_PORT, parse_address

    if text is None:
        return None
    try:
        return parse_address(text, DEFAULT_HTTP.port if option.name == "http" else DEFAULT_PORT)
    except ValueError as error:
        raise click.ClickException(f"{option.opts[0]}: {error}") from error


data_dir = click.option(
    "--data-dir",
    type=click.Path(path_type=Path),
    default=_default_data_dir,
    callback=lambda _, __, path: path.expanduser(),
    envvar="EARMUFF_CLOUD_DATA_DIR",
    help="The cloud's store and keys.  [default: ~/.local/share/earmuff/cloud]",
)
database = click.option(
    "--database",
    metavar="URL",
    envvar="EARMUFF_CLOUD_DATABASE",
    help="postgresql://USER:PASSWORD@HOST/NAME  [default: SQLite in the data folder]",
)


def store(command: Command) -> Command:
    """The options of a command that works on a cloud's store."""
    return data_dir(database(config("cloud", only=("data-dir", "database"))(command)))
