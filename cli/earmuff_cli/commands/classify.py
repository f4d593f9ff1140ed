from typing import TYPE_CHECKING, Any

import click

from earmuff_cli import options

if TYPE_CHECKING:
    from earmuff.pipeline.degradation import Method


@click.command()
@options.files
@click.option("--windows", is_flag=True, help="Print every window, and not only the events.")
@options.model
@options.degrade
@options.only
@options.channel
@options.raw
@options.as_json
def command(
    files: tuple[str, ...],
    windows: bool,
    model: str,
    degrade: "Method | None",
    only: list[str] | None,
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

    bundle = load_bundle(model)
    stream = stream_windows if windows else stream_events
    width = max(map(len, bundle.labels))

    def as_text(row: dict[str, Any]) -> str:
        start, label = row["start"], " ".join(row["labels"]) if windows else row["label"]
        end, score = (
            (start + 1, row["scores"][row["label"]]) if windows else (row["end"], row["score"])
        )
        return f"{start:7.1f} {end:7.1f}  {label:{width}}  {score:.2f}"

    print_rows(
        bundle,
        files,
        degrade,
        only,
        channel,
        raw,
        rows=lambda batches: map(vars, stream(bundle, batches)),
        as_text=None if as_json else as_text,
    )
