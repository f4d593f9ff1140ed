import json
import sys
import time
from bisect import bisect_right
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import click

from earmuff_cli import options


@click.command()
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "--dashboard", is_flag=True, help="Play in real time, and keep the dashboard up until Ctrl-C."
)
@options.model
@options.degrade
@click.option("--allow-leaky", is_flag=True, help="Run a model that has not passed its audit.")
@options.as_json
def command(
    files: tuple[str, ...],
    dashboard: bool,
    model: str,
    degrade: str | None,
    allow_leaky: bool,
    as_json: bool,
) -> None:
    """Start a cloud and a device, play sounds, and show the events.

    It plays your files, or else a short synthetic scene. Both parts are real processes on this
    machine, and nothing is kept.
    """
    import earmuff_cloud.service  # noqa: F401  (a missing extra is reported before anything starts)
    from earmuff.bundle import load_bundle
    from earmuff.verdict import read_verdict
    from earmuff_experiments import synthetic
    from earmuff_experiments.processes import running_processes

    bundle = load_bundle(model)
    verdict = read_verdict(bundle)
    switches = {
        "--fast": not dashboard,
        "--allow-leaky": allow_leaky,
        f"--degrade={degrade}": degrade,
    }
    flags = [flag for flag, wanted in switches.items() if wanted]
    with running_processes() as group:
        cloud = group.cloud("--model", model)
        _say(f"A cloud listens on {cloud['listen']}.")
        if dashboard:
            _say(f"Its dashboard is at {cloud['http']}")
            _say(f"Its data folder, for --data-dir, is {Path(cloud['store']).parent}")
        if files:
            _say("A device plays your files.")
        else:
            _say(f"A device plays a synthetic scene of {synthetic.SECONDS} s:")
            for sound in synthetic.SOUNDS:
                _say(f"{sound.start:7.1f} {sound.end:7.1f}  {sound.name}")
        played = files or [synthetic.write_wav(group.folder / "scene.wav", synthetic.scene())]
        flags += [f"--file={file}" for file in played]
        device = group.device(
            cloud["listen"], "demo", "--model", model, "--json", "--log-level=warning", *flags
        )
        recordings = list(map(json.loads, device.result(check=False).splitlines()))
        click.echo(device.log, err=True, nl=False)
        if not recordings:
            sys.exit(1)
        windows = sum(recording["windows"] for recording in recordings)
        sent = "codes" if bundle.manifest.discrete else "float embeddings"
        events = list(_in_file_time(group.events(), recordings))
        _say(f"It sent {windows} {sent} and no audio. Events that the cloud stored: {len(events)}")
        for event in events:
            event["file"] = event["file"] if files else "synthetic"
            line = "{start:7.1f} {end:7.1f}  {label:14}  {score:.2f}  {file}".format(**event)
            click.echo(json.dumps(event) if as_json else click.format_filename(line))
        _say(f"Privacy audit of {bundle.name}: {verdict.status} ({verdict.headline})")
        if dashboard:
            _say(f"The dashboard stays at {cloud['http']} until you press Ctrl-C.")
            while True:
                time.sleep(3600)
        sys.exit(device.returncode)


def _say(text: str) -> None:
    click.echo(text, err=True)


def _in_file_time(events: list[dict], recordings: list[dict]) -> Iterator[dict]:
    """The cloud's events, with their times in seconds from the start of their file."""

    def seconds(text: str) -> float:
        return datetime.fromisoformat(text).timestamp()

    starts = [seconds(recording["start"]) for recording in recordings]
    for event in events:
        index = bisect_right(starts, seconds(event["start"]) + 0.01) - 1  # times may be rounded
        times = {
            key: abs(round(seconds(event[key]) - starts[index], 1)) for key in ("start", "end")
        }
        file = recordings[index]["file"]
        yield {"file": file, "label": event["label"], **times, "score": event["score"]}
