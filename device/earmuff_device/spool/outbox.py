"""Between the thread that makes codes and those that send them: what may leave, and when."""

import math
import secrets
import struct
import threading
from collections import deque
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from earmuff.bundle import Bundle
from earmuff.pipeline.classifier import code_dtype
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_device.clocks import WallClock, boot_tag, now
from earmuff_device.spool.folders import class_table
from earmuff_device.spool.only import keep_only
from earmuff_device.spool.queue import START, Position, Spool
from earmuff_protos.v1.ingest_pb2 import Window

IN_ORDER_WINDOWS = 1024
"""So many windows leave within half a second, and need not be overtaken."""

RECENT_WINDOWS = 60
"""Those that still count as live after a longer outage."""

# recording, index, start_us, flags, the boot whose clock stamped it (or 0), that clock's offset
_RECORD = struct.Struct("<16sQqIQq")
_REMEMBERED_BOOTS = 64
_SLACK_SECONDS = 0.001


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

    What lies before `backlog_end` has a call of its own, so that it holds up nothing newer.

    A live window gets its time of day as it leaves, from the latest that is known of the clock
    under which it was captured. So a clock that is set during an outage corrects the backlog.
    """

    def __init__(
        self,
        folder: Path,
        bundle: Bundle,
        max_bytes: int,
        wall: WallClock,
        only: Collection[str] | None = None,
    ) -> None:
        self.encoder_hash, self.code_bytes = bundle.encoder_hash, code_dtype(bundle).itemsize
        self.table, self.wall = class_table(bundle), wall
        self.changed = threading.Condition()
        self.spool = Spool(folder, _RECORD.size + self.code_bytes, max_bytes)
        self.released = self.backlog_end = self.spool.end
        self.stalled = False
        self.finished = False
        self._keep = keep_only(bundle, only)
        self._timetable: deque[tuple[float, Position]] = deque()
        self._expected = -math.inf
        self._sent = START
        self._mask = 0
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

    @property
    def backlog(self) -> int:
        with self.changed:
            return self.spool.count_before(self.backlog_end)

    def put(self, windows: Iterable[Stamped], due: float) -> None:
        """Spool windows, to leave no earlier than `due` and after all that came before."""
        with self.changed:
            offset_us = self._update_offset()
            records = (
                _RECORD.pack(*w[:4], self._boot if w.live else 0, offset_us if w.live else 0)
                + w.code
                for w in windows
            )
            self.spool.append(_rename(record, self._mask) for record in records)
            self.release()
            self._timetable.append((due, self.spool.end))
            if len(self._timetable) == 1 and not now() < self._expected < due + _SLACK_SECONDS:
                self.changed.notify_all()
            self._expected = due + HOP_SECONDS

    def overtake(self) -> None:
        """After a long outage, make a backlog of all but the recent windows. Only counts decide.

        The cloud takes a recording's windows in order, so the recent ones and all later ones get
        another identity. None that was ever sent does, since it could then be stored twice.
        """
        with self.changed:
            if len(self) - self.backlog <= IN_ORDER_WINDOWS:
                return
            mask = secrets.randbits(128)
            self._mask ^= mask
            self.spool.move_tail(self._sent, RECENT_WINDOWS, lambda record: _rename(record, mask))
            self.released = self.backlog_end = self.spool.end[0], 0
            due = self._timetable[-1][0] if self._timetable else 0
            self._timetable = deque([(due, self.spool.end)])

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
        """Move `released` past all that is due, and return when to look again.

        A live window is due a hop after the last, so its sender need not be woken to learn that.
        """
        with self.changed:
            while self._timetable and self._timetable[0][0] <= now():
                self.released = self._timetable.popleft()[1]
            if self._timetable:
                return self._timetable[0][0]
            return self._expected if self._expected > now() else math.inf

    def read(self, after: Position, until: Position, limit: int) -> list[tuple[Position, Window]]:
        """Windows to send, each with the place after it."""
        with self.changed:
            if records := self.spool.read(after, until, limit):
                self._update_offset()
                self._sent = max(self._sent, records[-1][0])
            return [(position, self._window(record)) for position, record in records]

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
        code = self._keep(record[_RECORD.size :])
        return Window(recording=recording, index=index, start_us=start_us, flags=flags, code=code)

    def _update_offset(self) -> int:
        offset_us = self.wall.offset_us()
        if self._offsets.get(self._boot) != offset_us:
            self._offsets[self._boot] = offset_us
            latest = dict(list(self._offsets.items())[-_REMEMBERED_BOOTS:])
            with suppress(OSError):  # each record also carries the offset of its own moment
                self._offsets_path.write_bytes(msgspec.json.encode(latest))
        return offset_us


def _rename(record: bytes, mask: int) -> bytes:
    return (int.from_bytes(record[:16]) ^ mask).to_bytes(16) + record[16:]
