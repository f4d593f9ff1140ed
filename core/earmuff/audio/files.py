"""Audio files and pipes as streams of mono blocks at the rate that a model wants."""

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from earmuff.arrays import Audio, Floats
from earmuff.audio.channels import MonoStream, check_layout, piece_frames
from earmuff.audio.pcm import Pcm, is_wav, read_pcm, read_wav_header
from earmuff.errors import EarmuffError

Source = str | os.PathLike[str]
"""A file's path, or `-` for standard input."""

STDIN = "-"
SUFFIXES = frozenset(
    {".wav", ".wave", ".rf64", ".bwf", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3"}
    | {".aif", ".aiff", ".aifc", ".au", ".caf"}
)
UNSUPPORTED_SUFFIXES = frozenset({".aac", ".m4a", ".wma", ".amr", ".webm"})
"""Found in folders too, so that they are reported and not passed over in silence."""

_BLOCK_SAMPLES = 1 << 17
_LARGEST_PIPED = 256 << 20


@dataclass(frozen=True)
class Opened:
    """A source's own rate and channels, and its audio in blocks of (frames, channels)."""

    sample_rate: int
    channels: int
    blocks: Iterator[Floats]


def read_blocks(
    source: Source, sample_rate: int, channel: int | None = None, raw: Pcm | None = None
) -> Iterator[Audio]:
    """Yield a source's audio in blocks of any length, so that memory does not grow with it.

    `channel` counts from 1; without it the channels are mixed. `raw` describes a source that has
    no header. A truncated file yields what it holds, and then raises.
    """
    with open_audio(source, raw) as opened:
        yield from mono_blocks(opened, sample_rate, channel)


def read_audio(
    source: Source, sample_rate: int, channel: int | None = None, raw: Pcm | None = None
) -> Audio:
    """A whole file."""
    return np.concatenate(list(read_blocks(source, sample_rate, channel, raw)))


def read_native(
    source: Source, channel: int | None = None, raw: Pcm | None = None
) -> tuple[Audio, int]:
    """A whole file at its own rate, and that rate."""
    with open_audio(source, raw) as opened:
        rate = opened.sample_rate
        return np.concatenate(list(mono_blocks(opened, rate, channel))), rate


def find_audio(paths: Iterable[Source]) -> list[str]:
    """`paths`, with each folder replaced by the audio files anywhere under it, in order of name.

    Hidden files are left out. Whatever else is given stays, a folder without audio included, so
    that reading it reports the fault and the other files are still read.
    """
    found = []
    for path in (os.fspath(path) for path in paths):
        inside = []
        for folder, folders, names in os.walk(path) if path != STDIN else ():
            folders[:] = [name for name in folders if not name.startswith(".")]
            inside += [str(Path(folder, name)) for name in names if _looks_like_audio(name)]
        found += sorted(inside) or [path]
    return found


def _looks_like_audio(name: str) -> bool:
    return not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES | UNSUPPORTED_SUFFIXES


@contextmanager
def open_audio(source: Source, raw: Pcm | None = None, live: bool = False) -> Iterator[Opened]:
    """Open a source. An EarmuffError raised in the block gets the source's name put before it.

    `live` gives blocks of 0.1 s. Compressed audio in a pipe is read to its end first, so a live
    pipe must be WAV or raw.
    """
    path = os.fspath(source)
    name = "standard input" if path == STDIN else path
    try:
        stdin = path == STDIN
        with open(0 if stdin else path, "rb", closefd=not stdin) as file, ExitStack() as stack:
            yield _open(file, path, raw, live, stack)
    except IsADirectoryError as error:
        raise EarmuffError(
            f"{name}: is a folder; give an audio file, or a folder that holds some"
        ) from error
    except OSError as error:
        raise EarmuffError(f"{name}: {error.strerror}; check the path and its rights") from error
    except EarmuffError as error:
        raise EarmuffError(f"{name}: {error}") from error


def _open(
    file: io.BufferedReader, path: str, raw: Pcm | None, live: bool, stack: ExitStack
) -> Opened:
    if file.isatty():
        raise EarmuffError("is a terminal; pipe audio in, or name a file")
    pcm, size, head = raw, None, b""
    if not raw:
        head = file.read(12)
        if not head:
            raise EarmuffError("is empty; check whatever wrote it")
        if is_wav(head):
            pcm, size = read_wav_header(file)
    if pcm:
        block = _block_size(pcm.sample_rate, pcm.channels, live)
        return Opened(pcm.sample_rate, pcm.channels, read_pcm(file, pcm, size, *block))
    from earmuff.audio.compressed import open_decoder, read_decoded

    seekable: BinaryIO = file
    if not file.seekable():
        whole = None if live or is_wav(head) else head + file.read(_LARGEST_PIPED)
        if whole is None or len(whole) > _LARGEST_PIPED:
            raise EarmuffError(
                "a live or long pipe must be uncompressed WAV, or raw with its format given;"
                " put `ffmpeg -i - -f wav - |` before earmuff"
            )
        seekable = io.BytesIO(whole)
    decoder = stack.enter_context(open_decoder(seekable, path))
    piece, pieces = _block_size(decoder.samplerate, decoder.channels, live)
    return Opened(decoder.samplerate, decoder.channels, read_decoded(decoder, piece * pieces))


def _block_size(sample_rate: int, channels: int, live: bool) -> tuple[int, int]:
    """The frames in a piece, and the most pieces in a block."""
    check_layout(sample_rate, channels)
    piece = piece_frames(sample_rate)
    return piece, 1 if live else max(_BLOCK_SAMPLES // channels // piece, 1)


def mono_blocks(opened: Opened, sample_rate: int, channel: int | None) -> Iterator[Audio]:
    mono, frames = MonoStream(opened.sample_rate, opened.channels, sample_rate, channel), 0
    for block in opened.blocks:
        frames += len(block)
        yield mono.push(block)
    if not frames:
        raise EarmuffError("is empty: it holds no samples; check whatever wrote it")
    yield mono.flush()
