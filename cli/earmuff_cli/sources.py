"""From the options of `device` and `run`, and their file's [[source]] tables, to settings."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from earmuff.errors import EarmuffError
from earmuff_cli.config import SOURCES

if TYPE_CHECKING:
    from earmuff_device.settings import Settings

Options = dict[str, Any]

_KINDS = ("mic", "camera", "file")
_IDENTITY = ("name", "enrollment")
_OVER_THE_FILE = (ParameterSource.COMMANDLINE, ParameterSource.ENVIRONMENT)


def choose_sources(chosen: Options) -> list[Options]:
    """Each source's options. A flag overrides other sources in the environment or the file."""
    context = click.get_current_context()
    given, tables = context.get_parameter_source, context.meta.get(SOURCES, [])
    if more := chosen.get("more_files"):
        if "://" in more[0]:
            raise EarmuffError("put --camera before a URL")
        if given("file") != ParameterSource.COMMANDLINE:
            raise EarmuffError(f"{more[0]}: put --file before files, and quote a name's spaces")
        chosen = chosen | {"file": chosen["file"] + more}
    shared = chosen | dict.fromkeys(_KINDS)
    for level in (*_OVER_THE_FILE, ParameterSource.DEFAULT_MAP):
        if kinds := {k: chosen[k] for k in _KINDS if chosen.get(k) and given(k) == level}:
            if tables and level == ParameterSource.DEFAULT_MAP:
                raise EarmuffError(f"the file has [[source]] tables; move {min(kinds)} into one")
            return [_one_kind(shared | kinds)]
    if not tables:
        raise EarmuffError("nothing to listen to; give --mic [NAME], --camera URL or --config FILE")
    firm = {k: v for k, v in shared.items() if given(k) in _OVER_THE_FILE and k not in _IDENTITY}
    return [_one_kind(shared | table | firm) for table in tables]


def _one_kind(source: Options) -> Options:
    if len([kind for kind in _KINDS if source[kind]]) != 1:
        raise EarmuffError("a source is one of --mic, --camera and --file; give one, not both")
    if any(file.startswith(("rtsp", "http")) and "://" in file for file in source["file"] or ()):
        raise EarmuffError("--file takes no URL; give it to --camera")
    return source


def state_folder(given: Path | None) -> Path:
    from platformdirs import user_state_path

    return (given or user_state_path("earmuff") / "spool").expanduser()


def to_settings(sources: Sequence[Options]) -> list["Settings"]:
    from earmuff.audio.pcm import Pcm
    from earmuff.bundle import load_bundle
    from earmuff_device.link.connection import choose_link
    from earmuff_device.settings import Settings

    load = cache(load_bundle)  # sources share a model's memory
    return [
        Settings(
            link=choose_link(source.get("cloud"), source["name"], source["enrollment"]),
            bundle=load(source["model"]).with_sensitivity(source["sensitivity"]),
            state_dir=state_folder(source["state_dir"]),
            alone=len(sources) == 1,
            mic=source["mic"],
            camera=source["camera"] and source["camera"].strip(),
            files=source["file"] or (),
            fast=source.get("fast", False),
            channel=source["channel"],
            raw=Pcm.parse(source["raw"]) if source.get("raw") else None,
            degrade=source["degrade"],
            only=source["only"],
            allow_leaky=source["allow_leaky"],
            spool_mb=source["spool_mb"],
            patience_seconds=source.get("patience"),
            view=source["view"] and not source.get("fast") and sys.stderr.isatty(),
        )
        for source in sources
    ]


def hide_urls() -> None:
    """Take URLs, which may hold passwords, out of the process list."""
    if any("://" in word for word in sys.argv):
        from setproctitle import setproctitle

        setproctitle(" ".join("URL" if "://" in word else word for word in sys.orig_argv))
