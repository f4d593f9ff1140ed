"""Joins each stream's windows into stretches of time, until the writer stores them."""

import time
from typing import Literal

from msgspec import Struct

from earmuff.pipeline.features import WINDOW_SECONDS
from earmuff_cloud.ingest.streams import Stream
from earmuff_cloud.store.coverage import LONGEST_US, Stretch
from earmuff_cloud.times import microseconds, now_us

STORE_SECONDS = 10
_WINDOW_US = microseconds(WINDOW_SECONDS)
_SLACK_US = microseconds(5)


class _Growing(Struct, gc=False):
    start_us: int
    end_us: int
    stalled: bool

    def of(self, stream: Stream) -> Stretch:
        state: Literal["stalled", "heard"] = "stalled" if self.stalled else "heard"
        return Stretch(stream.device, self.start_us, state, self.end_us)


class Stretches:
    def __init__(self) -> None:
        self._growing: dict[Stream, _Growing] = {}
        self._unsaved: list[Stretch] = []
        self._due = 0.0

    def add(self, stream: Stream, start_us: int) -> None:
        """A message has come. One that tells of a stall has no time of its own."""
        start_us = now_us() if stream.stalled else start_us
        end_us, last = start_us + _WINDOW_US, self._growing.get(stream)
        if (
            last
            and last.stalled == stream.stalled
            and last.start_us <= start_us <= last.end_us + _SLACK_US
            and end_us - last.start_us <= LONGEST_US
        ):
            last.end_us = max(end_us, last.end_us)
            return
        self.end(stream)
        self._growing[stream] = _Growing(start_us, end_us, stream.stalled)

    def end(self, stream: Stream) -> None:
        if last := self._growing.pop(stream, None):
            self._unsaved.append(last.of(stream))

    def take(self) -> list[Stretch]:
        """Those that have ended, and now and then also those that still grow."""
        taken, self._unsaved = self._unsaved, []
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + STORE_SECONDS
            taken += [last.of(stream) for stream, last in self._growing.items()]
        return taken
