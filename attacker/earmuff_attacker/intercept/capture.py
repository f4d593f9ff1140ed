"""The file in which the proxy records traffic: a header line, then one JSON line per message."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec
from google.protobuf.message import DecodeError
from msgspec import Struct

from earmuff.errors import EarmuffError
from earmuff_protos.v1.ingest_pb2 import Window

FORMAT_VERSION = 1
_LONGEST_LINE = 1 << 17


class _Header(Struct):
    earmuff_capture: int


class Message(Struct, frozen=True):
    """All that a wiretap has of one message: its `Window`, its `size`, and when it arrived."""

    device: str
    encoder: str
    arrived_us: int
    size: int
    recording: str
    index: int
    start_us: int
    flags: int
    code: bytes


class CaptureWriter:
    """Threads may share it. Each line is written at once, so a killed proxy loses nothing."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._lock = file, threading.Lock()
        self.messages = 0
        file.write(msgspec.json.encode(_Header(FORMAT_VERSION)) + b"\n")

    def record(self, device: str, encoder: str, data: bytes) -> None:
        try:
            window = Window.FromString(data)
        except DecodeError:
            return  # the cloud will refuse it
        fields = window.recording.hex(), window.index, window.start_us, window.flags, window.code
        message = Message(device, encoder, time.time_ns() // 1000, len(data), *fields)
        with self._lock:
            self._file.write(msgspec.json.encode(message) + b"\n")
            self.messages += 1


@contextmanager
def new_capture(path: Path) -> Iterator[CaptureWriter]:
    """A capture may reveal speech, so only its owner can read it."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError as error:
        raise EarmuffError(
            f"{path}: already exists; delete it, or give another --record"
        ) from error
    with os.fdopen(descriptor, "wb", buffering=0) as file:
        yield CaptureWriter(file)


def read_capture(path: Path) -> Iterator[Message]:
    with path.open("rb") as file:
        lines = iter(lambda: file.readline(_LONGEST_LINE), b"")
        try:
            version = msgspec.json.decode(next(lines, b""), type=_Header).earmuff_capture
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise EarmuffError(
                f"{path}: not a capture; give the file that `earmuff attack proxy --record` wrote"
            ) from error
        if version != FORMAT_VERSION:
            raise EarmuffError(f"{path}: format {version}, but this earmuff reads {FORMAT_VERSION}")
        decoder = msgspec.json.Decoder(Message)
        for number, line in enumerate(lines, 2):
            try:
                if line.strip():
                    yield decoder.decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
                    return  # the proxy was still writing it
                raise EarmuffError(f"{path}, line {number}: {error}; delete that line") from error
