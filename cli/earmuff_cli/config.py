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

SOURCES = "earmuff.sources"
"""The key in the context's `meta` of a device's [[source]] tables, as options."""

MOST_SOURCES = 64
_FOR_ALL_SOURCES = {"log-level", "json", "view", "fast"}


def _load(
    ctx: click.Context,
    own: click.Parameter,
    path: Path | None,
    of: str,
    only: Collection[str],
    also: str | None,
) -> None:
    if path is None:
        return
    from earmuff.text.toml import read_toml

    options = {
        option.opts[0].removeprefix("--"): option
        for option in ctx.command.params
        if isinstance(option, click.Option) and option is not own
    }
    table = read_toml(path)
    if also and isinstance(table.get(also), dict):
        for key, value in table.pop(also).items():
            table[f"{also}-{key}" if f"{also}-{key}" in options else key] = value
    if isinstance(table.get(of), dict):
        table |= table.pop(of)
    if of == "device" and "source" in table:
        ctx.meta[SOURCES] = _read_sources(ctx, path, table.pop("source"), options)
    wanted = {key: value for key, value in table.items() if not only or _name(key) in only}
    ctx.default_map = {str(o.name): v for o, v in _read(ctx, str(path), wanted, options).items()}


def _read_sources(
    ctx: click.Context, path: Path, tables: Any, options: dict[str, click.Option]
) -> list[dict[str, Any]]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise EarmuffError(f"{path}: begin each source with [[source]], in double brackets")
    if len(tables) > MOST_SOURCES:
        raise EarmuffError(f"{path}: has {len(tables)} sources; give a process {MOST_SOURCES}")
    from earmuff_cli.commands.device import command

    own = {k: v for k, v in options.items() if v in command.params and k not in _FOR_ALL_SOURCES}
    read = (_read(ctx, f"{path}: source {n}", table, own) for n, table in enumerate(tables, 1))
    return [{str(o.name): o.process_value(ctx, v) for o, v in table.items()} for table in read]


def _read(
    ctx: click.Context, where: str, table: dict[str, Any], options: dict[str, click.Option]
) -> dict[click.Option, Any]:
    values = {}
    for key, value in table.items():
        if not (option := options.get(_name(key))):
            near = difflib.get_close_matches(_name(key), options, 1) or options
            raise EarmuffError(f"{where}: no setting {key!r}; use {', '.join(near)}")
        try:
            values[option] = _convert(ctx, option, value)
        except click.BadParameter as error:
            raise EarmuffError(f"{where}: {key}: {error.message}") from error
    return values


def _name(key: str) -> str:
    return key.lower().replace("_", "-")


def _convert(ctx: click.Context, option: click.Option, value: Any) -> Any:
    """Read a value as if it had been typed, so that the flag's own checks apply."""
    if option.name == "sensitivity" and isinstance(value, dict):
        value = [f"{label}={level}" for label, level in value.items()]
    values = value if option.multiple and isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in values):
        raise click.BadParameter("expected a single value")
    if not values and option.name == "only":  # which would otherwise mean every class
        raise click.BadParameter("expected at least one class")
    if isinstance(value, bool) and not option.is_flag:
        if not isinstance(option.flag_value, str):
            raise click.BadParameter("expected a name or a number, but got true or false")
        values = [option.flag_value if value else ""]
    typed = [os.path.expanduser(str(item)) for item in values]  # noqa: PTH111, as not all are paths
    return option.type_cast_value(ctx, typed if option.multiple else typed[0])


def config(
    of: str, only: Collection[str] = (), also: str | None = None
) -> Callable[[Command], Command]:
    """The option for the settings file of a command. Another command may take `only` some.

    One that runs two parts `also` reads the table of the second.
    """
    taken = f"for its {' and '.join(only)}" if only else "which may set any of these options"
    return click.option(
        "--config",
        type=click.Path(path_type=Path),
        callback=partial(_load, of=of, only=only, also=also),
        is_eager=True,
        expose_value=False,
        help=f"The {of}'s TOML file, {taken}.",
    )
