"""One file of the spool: a header, then records of one size, each with its own checksum.

Not SQLite, for three reasons. Its log takes a page for each commit, 0.9 GB a day on an SD card,
where these records are 10 MB. A damaged page there costs more than the records on it. And a device
must go on streaming when its disk is full.
"""

import logging
import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path

from earmuff.errors import EarmuffError

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
CHECKSUM_BYTES = 4
_MAGIC = b"earmuff spool\n"
_HEADER = struct.Struct("<14sHI")  # magic, format version, records acknowledged
_HEADER_BYTES = _HEADER.size + CHECKSUM_BYTES


def seal(record: bytes) -> bytes:
    return record + zlib.crc32(record).to_bytes(CHECKSUM_BYTES)


def is_sound(sealed: bytes | bytearray) -> bool:
    return zlib.crc32(sealed[:-CHECKSUM_BYTES]).to_bytes(CHECKSUM_BYTES) == sealed[-CHECKSUM_BYTES:]


class Segment:
    """Holds its records in memory while they are being written or sent, or if the disk fails."""

    def __init__(self, path: Path, record_bytes: int) -> None:
        self.path = path
        self.number = int(path.stem)
        self.count = 0
        self.acknowledged = 0
        self._stride = record_bytes + CHECKSUM_BYTES
        self._data: bytearray | None = bytearray()
        self._saved_bytes = 0
        self._in_use = False

    @classmethod
    def find(cls, path: Path, record_bytes: int) -> "Segment":
        """A file that an earlier run left. Its records are checked when they are first read."""
        segment = cls(path, record_bytes)
        segment._data = None
        with path.open("rb") as file:
            header = file.read(_HEADER_BYTES)
            size = os.fstat(file.fileno()).st_size
        segment.count = max(-((_HEADER_BYTES - size) // segment._stride), 0)
        if len(header) == _HEADER_BYTES and is_sound(header):
            _, version, acknowledged = _HEADER.unpack_from(header)
            if version != FORMAT_VERSION:
                raise EarmuffError(
                    f"{path}: spool format {version}, but this earmuff reads {FORMAT_VERSION};"
                    " upgrade earmuff, or delete the folder"
                )
            segment.acknowledged = min(acknowledged, segment.count)
        elif size:
            log.warning("the spool is damaged: %s has a bad header; sending what is sound", path)
        return segment

    @property
    def unsaved_bytes(self) -> int:
        return len(self._data) - self._saved_bytes if self._data else 0

    def append(self, record: bytes) -> None:
        assert self._data is not None
        self._data += seal(record)
        self.count += 1

    def truncate(self, count: int) -> None:
        self.count, size = count, count * self._stride
        if self._data:
            del self._data[size:]
        if self._saved_bytes > size:
            self._saved_bytes = size
            with suppress(OSError):
                os.truncate(self.path, _HEADER_BYTES + size)

    def save(self) -> None:
        """Write what the file lacks, or raise OSError and keep it for another try."""
        if not (self._data and self.unsaved_bytes):
            return
        with os.fdopen(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
            file.write(self._header())
            file.seek(_HEADER_BYTES + self._saved_bytes)
            file.write(self._data[self._saved_bytes :])
        self._saved_bytes = len(self._data)

    def unload(self) -> None:
        """Free the memory of a finished segment that is waiting its turn."""
        if not self.unsaved_bytes and not self._in_use:
            self._data = None

    def read(self, index: int) -> bytes | None:
        """A record, or None where it is damaged."""
        self._in_use = True
        if self._data is None:
            self._load()
        assert self._data is not None
        sealed = self._data[index * self._stride : (index + 1) * self._stride]
        sound = len(sealed) == self._stride and is_sound(sealed)
        return bytes(sealed[:-CHECKSUM_BYTES]) if sound else None

    def acknowledge(self, count: int) -> None:
        """If this is not saved, a later run sends the records again and the cloud drops them."""
        self.acknowledged = count
        with suppress(OSError), self.path.open("r+b") as file:
            file.write(self._header())

    def sync(self) -> None:
        with suppress(OSError), self.path.open("r+b") as file:
            os.fsync(file.fileno())

    def delete(self) -> None:
        with suppress(OSError):
            self.path.unlink()

    def _header(self) -> bytes:
        return seal(_HEADER.pack(_MAGIC, FORMAT_VERSION, self.acknowledged))

    def _load(self) -> None:
        self._data = bytearray()
        with suppress(OSError):
            self._data += self.path.read_bytes()[_HEADER_BYTES:]
        self._saved_bytes = len(self._data)
        if lost := sum(self.read(i) is None for i in range(self.acknowledged, self.count)):
            log.warning(
                "the spool is damaged: lost %d of the windows in %s; sending the rest",
                lost,
                self.path,
            )
