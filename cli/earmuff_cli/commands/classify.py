from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from earmuff_cli import options

if TYPE_CHECKING:
    from earmuff.bundle import Bundle
    from earmuff.embedder import Heard


@click.command()
@options.files
@click.option("--windows", is_flag=True, help="Print every window, and not only the events.")
@click.option("--explain", is_flag=True, help="Plot each class's score against its threshold.")
@options.model
@options.degrade
@options.seed
@options.only
@options.sensitivity
@options.channel
@options.raw
@options.jobs
@options.as_json
def command(
    files: tuple[str, ...],
    windows: bool,
    explain: bool,
    model: str,
    degrade: str | None,
    seed: int | None,
    only: list[str] | None,
    sensitivity: tuple[str, ...],
    channel: int | None,
    raw: str | None,
    jobs: int | None,
    as_json: bool,
) -> None:
    """Find the events in audio files, as a device and a cloud would.

    FILE is a file, a folder, or - for standard input. Times are seconds from its start.
    """
    from earmuff.audio.pcm import Pcm
    from earmuff.bundle import load_bundle
    from earmuff_cli.recordings import Job, print_files

    if windows and explain:
        raise click.UsageError("give --windows or --explain, not both")
    bundle, pcm = load_bundle(model).with_sensitivity(sensitivity), Pcm.parse(raw) if raw else None
    rows = partial(_explained, as_json=as_json) if explain else _windows if windows else _events
    job = Job(bundle, degrade, seed, only, channel, pcm, rows, None if as_json else _as_text)
    print_files(job, files, jobs)


def _events(bundle: "Bundle", batches: Iterable["Heard"]) -> Iterator[dict[str, Any]]:
    from earmuff.offline import stream_events

    return map(vars, stream_events(bundle, (batch.codes for batch in batches)))


def _windows(bundle: "Bundle", batches: Iterable["Heard"]) -> Iterator[dict[str, Any]]:
    from earmuff.offline import stream_windows

    return map(vars, stream_windows(bundle, batches))


def _as_text(bundle: "Bundle", row: dict[str, Any], file: str) -> str:
    if "plot" in row:
        return f"{file}\n{row['plot']}"
    start, width = row["start"], max(map(len, bundle.labels))
    if "scores" in row:
        label, end, score = " ".join(row["labels"]), start + 1, row["scores"][row["label"]]
    else:
        label, end, score = row["label"], row["end"], row["score"]
    return f"{start:7.1f} {end:7.1f}  {label:{width}}  {score:.2f}  {file}"


def _explained(
    bundle: "Bundle", batches: Iterable["Heard"], as_json: bool
) -> Iterator[dict[str, Any]]:
    import msgspec
    import numpy as np

    from earmuff.errors import EarmuffError
    from earmuff.explanation import explain, plot

    kept, failure = [], None
    try:
        for batch in batches:
            kept.append(batch[:2])
    except EarmuffError as error:  # a truncated file is explained as far as it goes
        failure = error
    codes, scores = map(np.concatenate, zip(*kept, strict=True))
    if len(codes):
        courses = explain(bundle, codes, scores)
        yield from msgspec.to_builtins(courses) if as_json else [{"plot": plot(courses)}]
    if failure:
        raise failure
