"""FLAC, Ogg, MP3, AIFF and the rest of what libsndfile decodes."""

import os
import re
from collections.abc import Iterator
from typing import BinaryIO

import soundfile

from earmuff.arrays import Floats
from earmuff.errors import EarmuffError
from earmuff.pcm import Truncated

_UNKNOWN_FRAMES = 1 << 62
_SIGNATURES = (
    b"RIFF",
    b"RF64",
    b"fLaC",
    b"OggS",
    b"FORM",
    b"caff",
    b"ID3",
    b"\xff\xfb",
    b"\xff\xf3",
)
# libsndfile shortens such files without an error, and says so only in its log.
_OVERSTATED = re.compile(
    r"^ *(?:SSND|riff|data|Data Size) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)
_UNFINISHED_OGG = re.compile(r"lacks an end-of-stream bit|without an End-Of-Stream")
_XING_BYTES = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.DOTALL)


class Decoder(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Or soundfile would seek after each read, which is slow and puts clicks in an MP3."""
        return False


def open_decoder(file: BinaryIO, head: bytes, descriptor: int | None) -> Decoder:
    """Decode `file`, which begins with `head`. libsndfile is faster when given a descriptor."""
    if head.startswith((b"ID3", b"\xff")):
        _check_mp3_length(file, head)
    if descriptor is None:
        file.seek(0)
    else:
        os.lseek(descriptor, 0, os.SEEK_SET)
    try:
        return Decoder(file if descriptor is None else descriptor, closefd=False)
    except soundfile.LibsndfileError as error:
        if head.startswith(_SIGNATURES):
            raise EarmuffError(
                "truncated, damaged or in an unsupported codec; copy it again, or convert it to WAV"
            ) from error
        raise EarmuffError(
            "not audio that earmuff reads; give WAV, FLAC, Ogg, Opus, MP3 or AIFF"
        ) from error


def _check_mp3_length(file: BinaryIO, head: bytes) -> None:
    """Compare the length in an MP3's Xing header, before mpg123 prints a warning of its own."""
    start = 0
    if head.startswith(b"ID3"):
        start = 10 + sum(
            byte << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False)
        )
    held = file.seek(0, os.SEEK_END) - start
    file.seek(start)
    xing = _XING_BYTES.search(file.read(64))
    if held < 64 or (xing and held < 0.99 * int.from_bytes(xing[1])):
        raise Truncated


def read_decoded(decoder: Decoder, frames: int) -> Iterator[Floats]:
    """Yield (frames, channels), and raise at the end if the file was cut short."""
    done = 0
    try:
        while len(block := decoder.read(frames, dtype="float32", always_2d=True)):
            done += len(block)
            yield block
    except soundfile.LibsndfileError as error:
        raise Truncated(done / decoder.samplerate) from error
    log = decoder.extra_info
    overstated = any(int(said) > int(held) + 1 for said, held in _OVERSTATED.findall(log))
    short = decoder.format == "FLAC" and done < decoder.frames < _UNKNOWN_FRAMES
    if short or overstated or _UNFINISHED_OGG.search(log):
        raise Truncated(done / decoder.samplerate)
