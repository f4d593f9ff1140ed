"""Between the thread that makes codes and the one that sends them: what may leave, and when."""

import math
import struct
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from earmuff_device.clocks import WallClock, boot_tag, now
from earmuff_device.spool.queue import Position, Spool
from earmuff_protos.v1.ingest_pb2 import Window

# recording, index, start_us, flags, the boot whose clock stamped it (or 0), that clock's offset
_RECORD = struct.Struct("<16sQqIQq")
_REMEMBERED_BOOTS = 64


class Stamped(NamedTuple):
    """A window whose `start_us` is on `now()` if it is `live`, and else since the Unix epoch."""

    recording: bytes
    number: int
    start_us: int
    flags: int
    code: bytes
    live: bool


class Outbox:
    """A spool with a timetable. Every method may be called from any thread.

    A live window gets its time of day as it leaves, from the latest that is known of the clock
    under which it was captured. So a clock that is set during an outage corrects the backlog.
    """

    def __init__(self, folder: Path, code_bytes: int, max_bytes: int) -> None:
        self.code_bytes = code_bytes
        self.wall = WallClock()
        self.changed = threading.Condition()
        self.spool = Spool(folder, _RECORD.size + code_bytes, max_bytes)
        self.released = self.spool.end
        self.stalled = False
        self.finished = False
        self._timetable: deque[tuple[float, Position]] = deque()
        self._boot = boot_tag()
        self._offsets_path = folder / "clocks.json"
        self._offsets: dict[int, int] = {}
        with suppress(OSError, msgspec.DecodeError):
            self._offsets = msgspec.json.decode(
                self._offsets_path.read_bytes(), type=dict[int, int]
            )

    def __len__(self) -> int:
        with self.changed:
            return len(self.spool)

    def put(self, windows: Iterable[Stamped], due: float) -> None:
        """Spool windows, to leave no earlier than `due` and after all that came before."""
        with self.changed:
            offset_us = self._update_offset()
            self.spool.append(
                _RECORD.pack(*w[:4], self._boot if w.live else 0, offset_us if w.live else 0)
                + w.code
                for w in windows
            )
            self.release()
            self._timetable.append((due, self.spool.end))
            if len(self._timetable) == 1:
                self.changed.notify_all()

    def hurry(self, due: float) -> None:
        """Let everything that is spooled leave by `due`."""
        with self.changed:
            while self._timetable and self._timetable[-1][0] >= due:
                self._timetable.pop()
            self._timetable.append((due, self.spool.end))
            self.changed.notify_all()

    def set_stalled(self, stalled: bool) -> None:
        with self.changed:
            self.stalled = stalled
            self.changed.notify_all()

    def finish(self) -> None:
        """Nothing more will be put."""
        with self.changed:
            self.finished, self.stalled = True, False
            self.changed.notify_all()

    def release(self) -> float:
        """Move `released` past all that is due, and return when more will be."""
        with self.changed:
            while self._timetable and self._timetable[0][0] <= now():
                self.released = self._timetable.popleft()[1]
            return self._timetable[0][0] if self._timetable else math.inf

    def read(self, after: Position, limit: int) -> list[tuple[Position, Window]]:
        """Released windows, each with the place after it."""
        with self.changed:
            records = self.spool.read(after, self.released, limit)
            if records:
                self._update_offset()
            return [(position, self._window(record)) for position, record in records]

    def acknowledge(self, position: Position) -> None:
        with self.changed:
            self.spool.acknowledge(position)

    def close(self) -> None:
        with self.changed:
            self._update_offset()
            self.spool.close()
            if not len(self.spool):
                with suppress(OSError):
                    self._offsets_path.unlink()

    def _window(self, record: bytes) -> Window:
        recording, index, start_us, flags, boot, offset_us = _RECORD.unpack_from(record)
        start_us += self._offsets.get(boot, offset_us)
        code = record[_RECORD.size :]
        return Window(recording=recording, index=index, start_us=start_us, flags=flags, code=code)

    def _update_offset(self) -> int:
        offset_us = self.wall.offset_us()
        if self._offsets.get(self._boot) != offset_us:
            self._offsets[self._boot] = offset_us
            latest = dict(list(self._offsets.items())[-_REMEMBERED_BOOTS:])
            with suppress(OSError):  # each record also carries the offset of its own moment
                self._offsets_path.write_bytes(msgspec.json.encode(latest))
        return offset_us
