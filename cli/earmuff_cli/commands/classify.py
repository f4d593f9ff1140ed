from collections.abc import Iterable, Iterator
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
    as_json: bool,
) -> None:
    """Find the events in audio files, as a device and a cloud would.

    FILE is a file, a folder, or - for standard input. Times are seconds from its start.
    """
    from earmuff.bundle import load_bundle
    from earmuff.offline import stream_events, stream_windows
    from earmuff_cli.recordings import print_rows

    if windows and explain:
        raise click.UsageError("give --windows or --explain, not both")
    bundle = load_bundle(model).with_sensitivity(sensitivity)
    width = max(map(len, bundle.labels))

    def rows(batches: Iterable["Heard"]) -> Iterable[dict[str, Any]]:
        if explain:
            return _explained(bundle, batches, as_json)
        if windows:
            return map(vars, stream_windows(bundle, batches))
        return map(vars, stream_events(bundle, (batch.codes for batch in batches)))

    def as_text(row: dict[str, Any], file: str) -> str:
        if explain:
            return f"{file}\n{row['plot']}"
        start, label = row["start"], " ".join(row["labels"]) if windows else row["label"]
        end, score = (
            (start + 1, row["scores"][row["label"]]) if windows else (row["end"], row["score"])
        )
        return f"{start:7.1f} {end:7.1f}  {label:{width}}  {score:.2f}  {file}"

    print_rows(bundle, files, degrade, seed, only, channel, raw, rows, None if as_json else as_text)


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
