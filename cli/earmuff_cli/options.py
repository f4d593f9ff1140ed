"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path

import click

from earmuff.errors import EarmuffError


def _degradation(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    if text is not None:
        from earmuff.pipeline.degradation import parse_degradation

        try:
            parse_degradation(text)
        except EarmuffError as error:
            raise click.BadParameter(str(error)) from error
    return text


model = click.option(
    "--model", default="home", show_default=True, help="A shipped bundle's name, or a folder."
)
model_or_encoder = click.option(
    "--model", help="A shipped bundle's name, or a folder.  [default: home]"
)
encoder = click.option(
    "--encoder",
    metavar="FILE.py:FUNCTION|FILE.onnx",
    help="In place of a model: any map from 16 kHz samples to (windows, dim), two rows a second.",
)
degrade = click.option(
    "--degrade",
    metavar="METHOD[:NUMBER]",
    callback=_degradation,
    help="none, shuffle:BLOCK, or replace, drop or clone with a share, as in drop:0.7."
    "  [default: as the model says]",
)
seed = click.option(
    "--seed", type=click.IntRange(0), help="Degrade the same way every time.  [default: at random]"
)
only = click.option(
    "--only",
    metavar="CLASS,...",
    multiple=True,
    callback=lambda _, __, lists: (
        [n for n in ",".join(lists).split(",") if n.strip()] if lists else None
    ),
    help="Send these classes, and no other.  [default: all]",
)
sensitivity = click.option(
    "--sensitivity",
    metavar="CLASS=low|normal|high",
    multiple=True,
    help="Raise or lower a class's threshold; repeat it for several.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON Lines.")
data = click.option(
    "--data",
    type=click.Path(exists=True, path_type=Path),
    multiple=True,
    help="A dataset's folder or manifest; repeat it for several.  [default: what was fetched]",
)
split = click.option(
    "--split",
    type=click.Choice(["val", "test"], case_sensitive=False),
    default="val",
    show_default=True,
    help="Develop on val; read test once, for the bundle that you ship.",
)
files = click.argument("files", nargs=-1, required=True, metavar="FILE...")
channel = click.option(
    "--channel", type=click.IntRange(1), help="Use only this channel, from 1.  [default: the mix]"
)
jobs = click.option(
    "--jobs", type=click.IntRange(1), help="Files to work on at once.  [default: one for each core]"
)
raw = click.option(
    "--raw",
    metavar="ENCODING:RATE[:CHANNELS]",
    help="The input has no header, and is laid out like this: s16le:16000:1.",
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Change a setting of the recipe, in TOML: schedule.epochs=5.",
)


def running_device(command: Callable[..., None]) -> Callable[..., None]:
    """How to find a device that runs on this machine."""
    name = click.option("--name", help="Ask only this source.  [default: all that run]")
    folder = click.option(
        "--state-dir",
        type=click.Path(path_type=Path, readable=False),
        envvar="EARMUFF_DEVICE_STATE_DIR",
        help="The running device's.  [default: ~/.local/state/earmuff/spool]",
    )
    return name(folder(command))
