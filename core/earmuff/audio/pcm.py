"""Uncompressed audio, raw or in a WAV container, read in order so that a pipe will do.

Libraries trust a WAV's stated length, which a pipe or a recorder that died gets wrong.
"""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np

from earmuff.arrays import Floats
from earmuff.errors import EarmuffError

# ffmpeg's name: libsndfile's name, bytes in a sample, WAV format tag
_ENCODINGS = {
    "u8": ("PCM_U8", 1, 1),
    "s16le": ("PCM_16", 2, 1),
    "s24le": ("PCM_24", 3, 1),
    "s32le": ("PCM_32", 4, 1),
    "f32le": ("FLOAT", 4, 3),
    "f64le": ("DOUBLE", 8, 3),
    "alaw": ("ALAW", 1, 6),
    "mulaw": ("ULAW", 1, 7),
}
_BY_TAG = {(tag, size): name for name, (_, size, tag) in _ENCODINGS.items()}
_EXTENSIBLE = 0xFFFE
_PLACEHOLDER = 0x7FFF0000  # ffmpeg, sox, arecord and GStreamer write this or more into a pipe
_LONGEST_HEADER = 64 << 20
_TRAILER = re.compile(rb"\0?(?:[A-Za-z_][\w ]{3}...[\0-\x07]|ID3|TAG|APETAGEX)", re.DOTALL)
_ANOTHER_FILE = re.compile(rb"RIFF....WAVE|FORM....AIF|caff\0\x01|ftyp[\w ]{4}", re.DOTALL)
_LONGEST_TRAILER = 16 << 20


class Truncated(EarmuffError):
    def __init__(self, seconds: float = 0) -> None:
        where = f" after {seconds:.1f} s" if seconds else ""
        super().__init__(f"truncated or damaged{where}; copy or record it again")
        self.seconds = seconds


@dataclass(frozen=True)
class Pcm:
    """The layout of interleaved samples. Encodings have ffmpeg's names."""

    encoding: str
    sample_rate: int
    channels: int = 1
    big_endian: bool = False

    @classmethod
    def parse(cls, text: str) -> "Pcm":
        """From `ENCODING:RATE[:CHANNELS]`."""
        match = re.fullmatch(r"(\w+):([0-9]{1,9})(?::([0-9]{1,9}))?", text.strip().lower())
        if not match or match[1] not in _ENCODINGS:
            raise EarmuffError(
                f"raw audio is ENCODING:RATE[:CHANNELS], such as s16le:16000:1, but got {text!r};"
                f" the encodings are {', '.join(_ENCODINGS)}"
            )
        return cls(match[1], int(match[2]), int(match[3] or 1))

    @property
    def frame_bytes(self) -> int:
        return _ENCODINGS[self.encoding][1] * self.channels

    def decode(self, data: bytes) -> Floats:
        """The whole frames in `data`, as (frames, channels)."""
        if self.encoding == "s16le" and not self.big_endian:
            samples = np.frombuffer(data, "<i2", len(data) // self.frame_bytes * self.channels)
            return (samples * np.float32(2**-15)).reshape(-1, self.channels)
        import soundfile

        endian = "BIG" if self.big_endian else "LITTLE"
        layout = (self.sample_rate, self.channels, _ENCODINGS[self.encoding][0], endian, "RAW")
        with soundfile.SoundFile(io.BytesIO(data), "r", *layout) as file:
            return file.read(dtype="float32", always_2d=True)


def is_wav(head: bytes) -> bool:
    return head[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and head[8:12] == b"WAVE"


def read_wav_header(file: BinaryIO, head: bytes) -> tuple[Pcm | None, int | None, bytes]:
    """Read on from `head` to the samples. Returns their layout, their bytes, and a bare header.

    The layout is None where they are compressed, and the length where it is not known.
    """
    pcm, long_size, header_bytes, header = None, None, 0, head
    order = ">" if head.startswith(b"RIFX") else "<"
    try:
        while (chunk := struct.unpack(f"{order}4sI", opening := file.read(8)))[0] != b"data":
            name, size = chunk
            header_bytes += size + 1024
            if header_bytes > _LONGEST_HEADER:
                raise Truncated
            body = file.read(size + size % 2)
            if name == b"ds64":
                (long_size,) = struct.unpack_from("<q", body, 8)
            elif name == b"fmt ":
                tag, channels, rate, _, _, bits = struct.unpack_from(f"{order}HHIIHH", body)
                if tag == _EXTENSIBLE:
                    (tag,) = struct.unpack_from(f"{order}H", body, 24)
                encoding = _BY_TAG.get((tag, (bits + 7) // 8))
                pcm = Pcm(encoding, rate, channels, order == ">") if encoding else None
                header = head + opening + body
    except struct.error as error:
        raise Truncated from error
    header = (b"RIFF" if order == "<" else b"RIFX") + header[4:] + opening
    if long_size is not None:
        return pcm, long_size if long_size >= 0 else None, header
    return pcm, chunk[1] if chunk[1] < _PLACEHOLDER else None, header


def read_samples(
    file: io.BufferedReader, size: int | None, frame_bytes: int, piece: int, most_pieces: int
) -> Iterator[bytes]:
    """Yield `size` bytes, or all to the end where more samples follow them.

    Blocks hold whole pieces of `piece` frames: as many as a pipe has ready, and at least one.
    """
    step, done = piece * frame_bytes, 0
    while data := _fill(file, file.read1(step * most_pieces), step):
        if size is not None and done + len(data) > size:
            data += file.read(max(size + 9 - done - len(data), 0))
            after = data[size - done :]
            if len(after) < 8 or _TRAILER.match(after):
                yield data[: size - done]
                return check_nothing_follows(file, after)
            size, data = None, _fill(file, data, step)
        done += len(data)
        yield data
    if size is not None and done + frame_bytes < size:
        raise Truncated


def check_nothing_follows(file: BinaryIO, read: bytes = b"") -> None:
    """After the last sample there may be tags or an index, but no further recording."""
    if _ANOTHER_FILE.search(read + file.read(_LONGEST_TRAILER)):
        raise EarmuffError(
            "holds a second file, which was not read: this format cannot be joined end to end;"
            " give the files one by one"
        )


def _fill(file: io.BufferedIOBase, data: bytes, step: int) -> bytes:
    """Read on to a multiple of `step`, and buffer nothing, or the next `read1` would be short."""
    while len(data) % step and (more := file.read1(-len(data) % step)):
        data += more
    return data
