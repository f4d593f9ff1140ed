from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from earmuff_cli import options

if TYPE_CHECKING:
    from earmuff.bundle import Bundle
    from earmuff.embedder import Heard


@click.command()
@options.files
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
    """Print exactly what a device would send for audio files.

    FILE is a file, a folder, or - for standard input. There is one code every half second.
    """
    from earmuff.audio.pcm import Pcm
    from earmuff.bundle import load_bundle
    from earmuff_cli.recordings import Job, print_files

    bundle, pcm = load_bundle(model).with_sensitivity(sensitivity), Pcm.parse(raw) if raw else None
    job = Job(bundle, degrade, seed, only, channel, pcm, _rows, None if as_json else _as_text)
    print_files(job, files, jobs)


def _rows(bundle: "Bundle", batches: Iterable["Heard"]) -> Iterator[dict[str, Any]]:
    from earmuff.pipeline.features import HOP_SECONDS

    codes = (code for batch in batches for code in batch.codes.tolist())
    return ({"start": index * HOP_SECONDS, "code": code} for index, code in enumerate(codes))


def _as_text(bundle: "Bundle", row: dict[str, Any], file: str) -> str:
    code = row["code"]
    shown = f"{code:4}" if isinstance(code, int) else " ".join(f"{value:.4g}" for value in code)
    return f"{row['start']:7.1f}  {shown}  {file}"
