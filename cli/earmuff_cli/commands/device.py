import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from earmuff_cli import options
from earmuff_cli.config import config
from earmuff_cli.sources import choose_sources, hide_urls, to_settings


@click.command("device", context_settings={"auto_envvar_prefix": "EARMUFF_DEVICE"})
@click.option(
    "--mic",
    is_flag=False,
    flag_value="default",
    metavar="[NAME]",
    help="Listen to the default microphone, or to one of `earmuff mics` by part of its name.",
)
@click.option("--camera", metavar="URL", help="Listen to a camera, over RTSP or HTTP.")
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
@options.sensitivity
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
def command(log_level: str, as_json: bool, **chosen: Any) -> None:
    """Listen, and stream codes to a cloud. Audio never leaves the device.

    Every option can also be set in the environment, as in EARMUFF_DEVICE_ALLOW_LEAKY=1.
    """
    hide_urls()
    sources = choose_sources(chosen)

    from earmuff_device.service import start_logging
    from earmuff_device.supervisor import run_sources
    from earmuff_device.tasks import leave

    def on_file(file: str, start_us: int, windows: int) -> None:
        if as_json:
            start = datetime.fromtimestamp(start_us / 1e6, UTC).isoformat()
            print(json.dumps({"file": file, "start": start, "windows": windows}), flush=True)

    start_logging(log_level)
    leave(run_sources(to_settings(sources), on_file, []))
