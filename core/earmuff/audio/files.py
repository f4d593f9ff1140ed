"""Audio files and pipes as streams of mono blocks at the rate that a model wants."""

import io
import math
import os
import re
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain

import numpy as np

from earmuff.arrays import Audio
from earmuff.audio.channels import MonoStream, Opened, check_layout, piece_frames
from earmuff.audio.pcm import Pcm, Truncated, is_wav, read_samples, read_wav_header
from earmuff.errors import EarmuffError

AudioPath = str | os.PathLike[str]
"""A file's path, or `-` for standard input."""

STDIN = "-"

_BLOCK_SAMPLES, BLOCK_PIECES = 1 << 19, 80
_LARGEST_PIPED = 256 << 20
_NEEDS_SEEKING = re.compile(rb"....(ftyp|moov|mdat|wide|free)|caff|FORM|wvpk|MAC ", re.DOTALL)


def read_blocks(
    source: AudioPath, sample_rate: int, channel: int | None = None, raw: Pcm | None = None
) -> Iterator[Audio]:
    """Yield a source's audio in blocks of any length, so that memory does not grow with it.

    `channel` counts from 1; without it the channels are mixed. `raw` describes a source that has
    no header. A truncated file yields what it holds, and then raises.
    """
    with open_audio(source, raw) as opened:
        yield from mono_blocks(opened, sample_rate, channel)


def read_audio(
    source: AudioPath, sample_rate: int, channel: int | None = None, raw: Pcm | None = None
) -> Audio:
    """A whole file."""
    return np.concatenate(list(read_blocks(source, sample_rate, channel, raw)))


def read_native(
    source: AudioPath, channel: int | None = None, raw: Pcm | None = None
) -> tuple[Audio, int]:
    """A whole file at its own rate, and that rate."""
    with open_audio(source, raw) as opened:
        rate = opened.sample_rate
        return np.concatenate(list(mono_blocks(opened, rate, channel))), rate


@contextmanager
def open_audio(source: AudioPath, raw: Pcm | None = None, live: bool = False) -> Iterator[Opened]:
    """Open a source. An EarmuffError raised in the block gets the source's name put before it.

    `live` gives blocks of 0.1 s.
    """
    path = os.fspath(source)
    name = "standard input" if path == STDIN else path
    try:
        stdin = path == STDIN
        with open(0 if stdin else path, "rb", closefd=not stdin) as file, ExitStack() as stack:
            yield _open(file, name, raw, live, stack)
    except IsADirectoryError as error:
        raise EarmuffError(
            f"{name}: is a folder; give an audio file, or a folder that holds some"
        ) from error
    except OSError as error:
        raise EarmuffError(f"{name}: {error.strerror}; check the path and its rights") from error
    except EarmuffError as error:
        raise EarmuffError(f"{name}: {error}") from error


def _open(
    file: io.BufferedReader, name: str, raw: Pcm | None, live: bool, stack: ExitStack
) -> Opened:
    if file.isatty():
        raise EarmuffError("is a terminal; pipe audio in, or name a file")
    pcm, size, head = raw, None, b""
    if not raw:
        head = file.read(12)
        if not head:
            raise EarmuffError("is empty; check whatever wrote it")
        if is_wav(head):
            pcm, size, head = read_wav_header(file, head)
    if pcm:
        piece, pieces = _block_size(pcm.sample_rate, pcm.channels, live)
        samples = read_samples(file, size, pcm.frame_bytes, piece, pieces)
        return Opened(pcm.sample_rate, pcm.channels, map(pcm.decode, samples))
    from earmuff.audio.containers import Reader
    from earmuff.audio.decoder import gather
    from earmuff.audio.framing import split_files

    reader = Reader(name, head)
    if is_wav(head):
        frames = reader.in_order([chain([head], read_samples(file, size, 1, 1, _BLOCK_SAMPLES))])
    elif not _NEEDS_SEEKING.match(head):
        frames = reader.in_order(split_files(file, head))
    else:
        on_disk = stat.S_ISREG(os.fstat(file.fileno()).st_mode)  # Windows calls a pipe seekable
        frames = reader.seeking(file if on_disk else _in_memory(file, head, live))
    stack.enter_context(closing(frames))
    return gather(frames, lambda rate, channels: math.prod(_block_size(rate, channels, live)))


def _in_memory(pipe: io.BufferedReader, head: bytes, live: bool) -> io.BytesIO:
    if live or len(whole := head + pipe.read(_LARGEST_PIPED)) > _LARGEST_PIPED:
        raise EarmuffError(
            "this format cannot be read as it comes, from a live pipe or one of over 256 MB;"
            " name the file, or send WAV, FLAC, Ogg, MP3 or MPEG-TS"
        )
    return io.BytesIO(whole)


def _block_size(sample_rate: int, channels: int, live: bool) -> tuple[int, int]:
    """The frames in a piece, and the most pieces in a block."""
    check_layout(sample_rate, channels)
    piece = piece_frames(sample_rate)
    return piece, 1 if live else min(max(_BLOCK_SAMPLES // channels // piece, 1), BLOCK_PIECES)


def mono_blocks(opened: Opened, sample_rate: int, channel: int | None) -> Iterator[Audio]:
    seconds = 0.0
    try:
        for part in chain([opened], opened.later):
            mono = MonoStream(part.sample_rate, part.channels, sample_rate, channel)
            for block in part.blocks:
                seconds += len(block) / part.sample_rate
                yield mono.push(block)
            if not seconds:
                raise EarmuffError("is empty: it holds no samples; check whatever wrote it")
            yield mono.flush()
    except Truncated as error:
        raise Truncated(error.seconds or seconds) from error
