"""What `classify` and `embed` share: many files through one model, past any bad one."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import click

from earmuff.audio.files import read_blocks
from earmuff.audio.folders import find_audio
from earmuff.audio.pcm import Pcm
from earmuff.bundle import Bundle
from earmuff.embedder import Embedder, Heard
from earmuff.errors import EarmuffError
from earmuff.offline import stream_heard
from earmuff.pipeline.degradation import Degrade

Json = dict[str, Any]


def print_rows(
    bundle: Bundle,
    files: Iterable[str],
    degrade: Degrade,
    seed: int | None,
    only: list[str] | None,
    channel: int | None,
    raw: str | None,
    rows: Callable[[Iterator[Heard]], Iterable[Json]],
    as_text: Callable[[Json, str], str] | None,
) -> None:
    """Print the `rows` of each file's codes, as JSON unless `as_text`. Exits 1 if a file failed."""
    Embedder(bundle, degrade, only=only)  # a faulty setting is reported once, not for every file
    pcm, failed = Pcm.parse(raw) if raw else None, False
    for file in find_audio(files):
        shown, empty = click.format_filename(file), True
        blocks = read_blocks(file, bundle.sample_rate, channel, pcm)
        try:
            for row in rows(_flushing(stream_heard(bundle, blocks, degrade, only, seed))):
                print(as_text(row, shown) if as_text else json.dumps({"file": file, **row}))
                empty = False
        except EarmuffError as error:
            sys.stdout.flush()
            click.ClickException(str(error)).show()
            failed = True
            continue
        sys.stdout.flush()
        if empty and as_text:
            click.echo(f"{shown}: no events", err=True)
    if failed:
        sys.exit(1)


def _flushing(batches: Iterable[Heard]) -> Iterator[Heard]:
    """Show what is known before waiting for more audio, which may be live."""
    for batch in batches:
        yield batch
        sys.stdout.flush()
