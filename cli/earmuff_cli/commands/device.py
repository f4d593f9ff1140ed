import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from earmuff.errors import EarmuffError
from earmuff_cli import options
from earmuff_cli.config import config

if TYPE_CHECKING:
    from earmuff.pipeline.degradation import Method

_STRONGEST_FIRST = (
    ParameterSource.COMMANDLINE,
    ParameterSource.ENVIRONMENT,
    ParameterSource.DEFAULT_MAP,
)


@click.command("device", context_settings={"auto_envvar_prefix": "EARMUFF_DEVICE"})
@click.option(
    "--mic",
    is_flag=False,
    flag_value="default",
    metavar="[NAME]",
    help="Listen to the default microphone, or to one of `earmuff mics` by part of its name.",
)
@click.option(
    "--file",
    multiple=True,
    type=click.Path(readable=False),
    metavar="FILE...",
    help="Play files or folders; - is a WAV or raw stream on standard input.",
)
@click.argument("more_files", nargs=-1, metavar="")
@click.option("--fast", is_flag=True, help="Play files at up to 1,000 times real time.")
@click.option(
    "--enrollment",
    metavar="FILE_OR_STRING",
    help="What `earmuff enroll` printed on the cloud. Without it, only loopback is allowed.",
)
@click.option(
    "--cloud", metavar="HOST:PORT", help="[default: the enrolment's, else 127.0.0.1:50051]"
)
@click.option("--name", help="[default: the enrolment's, else the host's name]")
@options.model
@options.degrade
@options.only
@click.option("--allow-leaky", is_flag=True, help="Run a model or setting that no audit passed.")
@options.channel
@options.raw
@click.option(
    "--state-dir",
    type=click.Path(path_type=Path),
    help="Where codes wait for the cloud.  [default: ~/.local/state/earmuff/spool]",
)
@click.option(
    "--spool-mb",
    type=click.FloatRange(0.001, 10_000),
    default=100,
    show_default=True,
    help="The spool's size. Past it, the oldest codes go.",
)
@click.option(
    "--patience",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long a replay waits for a silent cloud.  [default: 5 at first, then 60]",
)
@click.option(
    "--view/--no-view", default=True, help="Show level, scores and link, if on a terminal."
)
@click.option(
    "--log-level",
    type=click.Choice(["info", "warning", "error"], case_sensitive=False),
    default="info",
    show_default=True,
)
@options.as_json
@config("device")
def command(
    mic: str | None,
    file: tuple[str, ...],
    more_files: tuple[str, ...],
    fast: bool,
    enrollment: str | None,
    cloud: str | None,
    name: str | None,
    model: str,
    degrade: "Method | None",
    only: list[str] | None,
    allow_leaky: bool,
    channel: int | None,
    raw: str | None,
    state_dir: Path | None,
    spool_mb: float,
    patience: float | None,
    view: bool,
    log_level: str,
    as_json: bool,
) -> None:
    """Listen, and stream codes to a cloud. Audio never leaves the device.

    Every option can also be set in the environment, as in EARMUFF_DEVICE_ALLOW_LEAKY=1.
    """
    mic, files = _choose_source(mic, file, more_files)

    from platformdirs import user_state_path

    from earmuff.audio.pcm import Pcm
    from earmuff.bundle import load_bundle
    from earmuff_device.link.connection import choose_link
    from earmuff_device.service import start_logging
    from earmuff_device.settings import Settings
    from earmuff_device.supervisor import run_sources
    from earmuff_device.tasks import leave

    start_logging(log_level)
    settings = Settings(
        link=choose_link(cloud, name, enrollment),
        bundle=load_bundle(model),
        state_dir=(state_dir or user_state_path("earmuff") / "spool").expanduser(),
        mic=mic,
        files=files,
        fast=fast,
        channel=channel,
        raw=Pcm.parse(raw) if raw else None,
        degrade=degrade,
        only=only,
        allow_leaky=allow_leaky,
        spool_mb=spool_mb,
        patience_seconds=patience,
        view=view and not fast and sys.stderr.isatty(),
    )

    def on_file(file: str, start_us: int, windows: int) -> None:
        if as_json:
            start = datetime.fromtimestamp(start_us / 1e6, UTC).isoformat()
            print(json.dumps({"file": file, "start": start, "windows": windows}), flush=True)

    leave(run_sources([settings], on_file))


def _choose_source(
    mic: str | None, file: tuple[str, ...], more_files: tuple[str, ...]
) -> tuple[str | None, tuple[str, ...]]:
    """One kind of source. A flag overrides the other kind in the environment or the file."""
    given = click.get_current_context().get_parameter_source
    if more_files and given("file") != ParameterSource.COMMANDLINE:
        raise EarmuffError(f"{more_files[0]}: put --file before files, and quote a name's spaces")
    for source in _STRONGEST_FIRST:
        wants_mic, wants_files = mic and given("mic") == source, file and given("file") == source
        if wants_mic and wants_files:
            raise EarmuffError("a device has one source; give --mic or --file, not both")
        if wants_mic or wants_files:
            return (mic, ()) if wants_mic else (None, file + more_files)
    raise EarmuffError("nothing to listen to; give --mic [NAME] or --file FILE...")
