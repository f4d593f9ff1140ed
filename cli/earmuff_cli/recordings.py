"""What `classify` and `embed` share: many files through one model, past any bad one."""

import json
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from earmuff.audio.files import STDIN, read_blocks
from earmuff.audio.folders import find_audio
from earmuff.audio.pcm import Pcm
from earmuff.bundle import Bundle
from earmuff.embedder import Embedder, Heard
from earmuff.errors import EarmuffError
from earmuff.offline import stream_heard
from earmuff.pipeline.degradation import Degrade

Json = dict[str, Any]
Lines = Iterable[str | EarmuffError]
"""One file's. An error can only come last."""

_MOST_WORKERS, _TURNS = 16, 32


@dataclass(frozen=True)
class Job:
    """Prints the `rows` of a file's codes, as JSON unless `as_text`.

    It goes to other processes, so its functions are those of a module.
    """

    bundle: Bundle
    degrade: Degrade
    seed: int | None
    only: list[str] | None
    channel: int | None
    pcm: Pcm | None
    rows: Callable[[Bundle, Iterator[Heard]], Iterable[Json]]
    as_text: Callable[[Bundle, Json, str], str] | None

    def lines(self, file: str) -> Lines:
        bundle, shown = self.bundle, click.format_filename(file)
        blocks = read_blocks(file, bundle.sample_rate, self.channel, self.pcm)
        batches = _flushing(stream_heard(bundle, blocks, self.degrade, self.only, self.seed))
        try:
            for row in self.rows(bundle, batches):
                text = self.as_text
                yield text(bundle, row, shown) if text else json.dumps({"file": file, **row})
        except EarmuffError as error:
            yield EarmuffError(str(error))


def print_files(job: Job, names: Iterable[str], workers: int | None) -> None:
    """In order, with several files on several cores. Exits with 1 if any failed."""
    Embedder(job.bundle, job.degrade, only=job.only)  # so that a faulty setting shows only once
    files, failed = list(find_audio(names)), False
    workers = min(workers or _cores(), _MOST_WORKERS, len(files))
    shared = workers > 1 and all(file != STDIN and Path(file).is_file() for file in files)
    outputs = _in_processes(job, files, workers) if shared else map(job.lines, files)
    for file, lines in zip(files, outputs, strict=True):
        empty = True
        for line in lines:
            if isinstance(line, EarmuffError):
                sys.stdout.flush()
                click.ClickException(str(line)).show()
                failed = True
            else:
                print(line)
            empty = False
        sys.stdout.flush()
        if empty and job.as_text:
            click.echo(f"{click.format_filename(file)}: no events", err=True)
    if failed:
        sys.exit(1)


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _in_processes(job: Job, files: Sequence[str], workers: int) -> Iterator[Lines]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    unopened = replace(job, bundle=replace(job.bundle))
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(unopened,))
    try:
        yield from pool.map(_work, files, chunksize=len(files) // (workers * _TURNS) + 1)
    except BrokenProcessPool as error:
        raise EarmuffError("a worker was killed; to find the file, give --jobs 1") from error
    finally:
        pool.shutdown(cancel_futures=True)


_job: Job


def _start_worker(job: Job) -> None:
    global _job
    _job = job
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback


def _work(file: str) -> Lines:
    return list(_job.lines(file))


def _flushing(batches: Iterable[Heard]) -> Iterator[Heard]:
    """Show what is known before waiting for more audio, which may be live."""
    for batch in batches:
        yield batch
        sys.stdout.flush()
