"""`--config FILE`: a command's options from a TOML file, under the environment and the flags."""

import difflib
import os
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from earmuff.errors import EarmuffError

Command = TypeVar("Command", bound=Callable[..., Any])


def _load(
    ctx: click.Context, own: click.Parameter, path: Path | None, of: str, only: Collection[str]
) -> None:
    if path is None:
        return
    from earmuff.text.toml import read_toml

    table = read_toml(path)
    if isinstance(table.get(of), dict):
        table |= table.pop(of)
    options = {
        option.opts[0].removeprefix("--"): option
        for option in ctx.command.params
        if isinstance(option, click.Option) and option is not own
    }
    ctx.default_map = {}
    for key, value in table.items():
        name = key.lower().replace("_", "-")
        if only and name not in only:
            continue
        if name not in options:
            near = difflib.get_close_matches(name, options, 1) or options
            raise EarmuffError(f"{path}: no setting {key!r}; use {', '.join(near)}")
        try:
            ctx.default_map[str(options[name].name)] = _convert(ctx, options[name], value)
        except click.BadParameter as error:
            raise EarmuffError(f"{path}: {key}: {error.message}") from error


def _convert(ctx: click.Context, option: click.Option, value: Any) -> Any:
    """Read a value as if it had been typed, so that the flag's own checks apply."""
    values = value if option.multiple and isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in values):
        raise click.BadParameter("expected a single value")
    if isinstance(value, bool) and not option.is_flag:
        if not isinstance(option.flag_value, str):
            raise click.BadParameter("expected a name or a number, but got true or false")
        values = [option.flag_value if value else ""]
    typed = [os.path.expanduser(str(item)) for item in values]  # noqa: PTH111, as not all are paths
    return option.type_cast_value(ctx, typed if option.multiple else typed[0])


def config(of: str, only: Collection[str] = ()) -> Callable[[Command], Command]:
    """The option for the settings file of a command. Another command may take `only` some."""
    taken = f"for its {' and '.join(only)}" if only else "which may set any of these options"
    return click.option(
        "--config",
        type=click.Path(path_type=Path),
        callback=partial(_load, of=of, only=only),
        is_eager=True,
        expose_value=False,
        help=f"The {of}'s TOML file, {taken}.",
    )
