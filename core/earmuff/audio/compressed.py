"""FLAC, Ogg, MP3, AIFF and the rest of what libsndfile decodes."""

import io
import os
import re
import shlex
from collections.abc import Iterator
from typing import BinaryIO

import soundfile

from earmuff.arrays import Floats
from earmuff.audio.pcm import Truncated
from earmuff.errors import EarmuffError

_NEEDS_FFMPEG = {
    "AAC (M4A, MP4)": rb"....ftyp",
    "AAC": rb"\xff[\xf0\xf1\xf8\xf9]|ADIF",
    "WebM or Matroska": rb"\x1a\x45\xdf\xa3",
    "WMA": rb"\x30\x26\xb2\x75",
    "AMR": rb"#!AMR",
}
_MP3 = re.compile(rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xfd]")
_SIGNATURES = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM", b"caff")
_HEAD_BYTES = 64
_UNKNOWN_FRAMES = 1 << 62
_BIT_RATE_SPREAD = 40  # from 8 to 320 kbit/s
_XING_BYTES = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f]....(....)", re.DOTALL)
# libsndfile shortens such files without an error, and says so only in its log.
_CLAIMED = re.compile(r"^ *(?:SSND|riff|data|Data Size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)
_UNFINISHED_OGG = re.compile(r"lacks an end-of-stream bit|without an End-Of-Stream")


class Decoder(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Or soundfile would seek after each read, which is slow and puts clicks in an MP3."""
        return False


class _Overstated:
    """A file that claims to be far longer than it is.

    libsndfile guesses an MP3's unstated length from its first frame, and reads no further, which
    loses the end of one whose bit rate varies. With this it guesses high, and stops at the end.
    """

    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file, self._size = file, size
        self.tell = file.tell

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            return self._file.seek(self._size * _BIT_RATE_SPREAD + offset)
        return self._file.seek(offset, whence)

    def read(self, count: int) -> bytes:
        looking_for_a_tag = self.tell() > 2 * self._size
        return bytes(count) if looking_for_a_tag else self._file.read(count)


def open_decoder(file: BinaryIO, path: str) -> Decoder:
    """Decode a file in which one can seek, from its start."""
    size = file.seek(0, os.SEEK_END)
    start, head = _after_tag(file)
    for kind, signature in _NEEDS_FFMPEG.items():
        if re.match(signature, head, re.DOTALL):
            raise EarmuffError(
                f"{kind} is not supported; pipe it in:"
                f" ffmpeg -i {shlex.quote(path)} -f wav - | earmuff classify -"
            )
    mp3, xing = _MP3.match(head), _XING_BYTES.search(head)
    if (start or mp3) and (
        len(head) < _HEAD_BYTES or (xing and size - start < 0.99 * int.from_bytes(xing[1]))
    ):
        raise Truncated  # before mpg123 prints a warning of its own
    source: BinaryIO | _Overstated | int = file
    file.seek(0)
    if mp3 and not xing:
        source = _Overstated(file, size)
    elif not isinstance(file, io.BytesIO):
        source = file.fileno()  # faster than calling back into Python
        os.lseek(source, 0, os.SEEK_SET)
    try:
        return Decoder(source, closefd=False)
    except soundfile.LibsndfileError as error:
        if start or mp3 or head.startswith(_SIGNATURES):
            raise EarmuffError(
                "truncated, damaged or in an unsupported codec; copy it again, or convert it to WAV"
            ) from error
        raise EarmuffError(
            "not audio that earmuff reads; give WAV, FLAC, Ogg, Opus, MP3 or AIFF"
        ) from error


def _after_tag(file: BinaryIO) -> tuple[int, bytes]:
    """Where the file begins once an ID3 tag is skipped, and its first bytes from there."""
    file.seek(0)
    tag, start = file.read(10), 0
    if tag.startswith(b"ID3"):
        start = 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(tag[6:])))
    file.seek(start)
    return start, file.read(_HEAD_BYTES)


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
    overstated = any(int(said) > int(held) + 1 for said, held in _CLAIMED.findall(log))
    short = decoder.format == "FLAC" and done < decoder.frames < _UNKNOWN_FRAMES
    if short or overstated or _UNFINISHED_OGG.search(log):
        raise Truncated(done / decoder.samplerate)
