"""A bounded queue of records on disk, which outlives a crash, a full disk and damage."""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from earmuff_device.spool.segment import CHECKSUM_BYTES, Segment

log = logging.getLogger(__name__)

Position = tuple[int, int]
"""A place between two records: a segment's number, and how many of its records come before."""

START: Position = (0, 0)
_SEGMENT_BYTES = 256 << 10
_MEMORY_BYTES = 8 << 20


class Spool:
    """Records stay until they are acknowledged; when it is full, the oldest go. Not thread-safe."""

    def __init__(self, folder: Path, record_bytes: int, max_bytes: int) -> None:
        self.folder = folder
        self.dropped = 0
        stride = record_bytes + CHECKSUM_BYTES
        self.capacity = max(max_bytes // stride, 8)
        self._record_bytes = record_bytes
        self._segment_records = max(min(_SEGMENT_BYTES // stride, self.capacity // 8), 1)
        self._segments: deque[Segment] = deque()
        self._unsaved: list[Segment] = []
        self._failing = False
        number = 0
        for path in sorted(folder.glob("[0-9]" * 12 + ".codes")):
            number = int(path.stem)
            try:
                self._segments.append(Segment.find(path, record_bytes))
            except OSError as error:
                log.warning("the spool is damaged: skipping %s: %s", path, error.strerror)
        self._begin(number + 1)

    def __len__(self) -> int:
        return sum(segment.count - segment.acknowledged for segment in self._segments)

    def count_before(self, end: Position) -> int:
        """Of the segments that come before this position's."""
        return sum(s.count - s.acknowledged for s in self._segments if s.number < end[0])

    @property
    def end(self) -> Position:
        return self._segments[-1].number, self._segments[-1].count

    @property
    def is_saved(self) -> bool:
        return not self._failing

    def append(self, records: Iterable[bytes]) -> None:
        for record in records:
            if self._segments[-1].count >= self._segment_records:
                self._begin(self._segments[-1].number + 1)
            self._segments[-1].append(record)
        self._save()

    def read(self, after: Position, until: Position, limit: int) -> list[tuple[Position, bytes]]:
        """Up to `limit` sound records that are not acknowledged, each with the place after it."""
        found: list[tuple[Position, bytes]] = []
        for segment in self._segments:
            number = segment.number
            if number < after[0]:
                continue
            first = max(segment.acknowledged, after[1] if number == after[0] else 0)
            for index in range(first, segment.count):
                if len(found) == limit or (number, index) >= until:
                    return found
                if record := segment.read(index):
                    found.append(((number, index + 1), record))
        return found

    def acknowledge(self, start: Position, end: Position) -> None:
        """Forget everything from the beginning of `start`'s segment to `end`."""
        for segment in [s for s in self._segments if start[0] <= s.number <= end[0]]:
            if (segment.number, segment.count) <= end and segment is not self._segments[-1]:
                self._remove(segment)
            elif segment.number == end[0] and segment.acknowledged < end[1]:
                segment.acknowledge(end[1])

    def move_tail(self, after: Position, most: int, change: Callable[[bytes], bytes]) -> None:
        """Begin a segment with the latest records of the last one, if they lie `after`."""
        last = self._segments[-1]
        tail = self.read(max(after, (last.number, max(last.count - most, 0))), self.end, most)
        self._begin(last.number + 1)
        self.append(change(record) for _, record in tail)
        last.truncate(last.count - len(tail))

    def sync(self) -> None:
        """Make the latest records safe from a power cut."""
        self._segments[-1].sync()

    def close(self) -> None:
        self._save()
        for segment in self._segments:
            if segment.acknowledged < segment.count:
                segment.sync()
            else:
                segment.delete()

    def _begin(self, number: int) -> None:
        self._segments.append(Segment(self.folder / f"{number:012}.codes", self._record_bytes))
        self._unsaved.append(self._segments[-1])
        before = self.dropped
        while len(self._segments) > 1 and (
            len(self) + self._segment_records > self.capacity
            or sum(segment.unsaved_bytes for segment in self._unsaved) > _MEMORY_BYTES
        ):
            self.dropped += self._segments[0].count - self._segments[0].acknowledged
            self._remove(self._segments[0])
        if self.dropped > before:
            log.warning(
                "the spool is full: dropped the oldest %d windows, %d so far;"
                " restore the link, or give the spool more room",
                self.dropped - before,
                self.dropped,
            )

    def _remove(self, segment: Segment) -> None:
        self._segments.remove(segment)
        segment.delete()
        if segment in self._unsaved:
            self._unsaved.remove(segment)

    def _save(self) -> None:
        if not self._unsaved[0].unsaved_bytes and len(self._unsaved) == 1:
            return
        try:
            if self._failing:
                self.folder.mkdir(0o700, parents=True, exist_ok=True)
            while len(self._unsaved) > 1:
                self._unsaved[0].save()
                self._unsaved.pop(0).unload()
            self._unsaved[0].save()
        except OSError as error:
            if not self._failing:
                log.warning(
                    "cannot write the spool in %s: %s; still streaming, but a restart loses what"
                    " the cloud lacks; free some space, or set --state-dir",
                    self.folder,
                    error.strerror,
                )
            self._failing = True
        else:
            if self._failing:
                log.info("the spool can be written again")
            self._failing = False
