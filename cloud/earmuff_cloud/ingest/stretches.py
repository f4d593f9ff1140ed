"""Joins each stream's windows into stretches of time, until the writer stores them."""

import time

from earmuff.pipeline.features import WINDOW_SECONDS
from earmuff_cloud.ingest.streams import Stream
from earmuff_cloud.store.coverage import LONGEST_US, Stretch
from earmuff_cloud.times import microseconds, now_us

STORE_SECONDS = 10
_WINDOW_US = microseconds(WINDOW_SECONDS)
_SLACK_US = microseconds(5)


class Stretches:
    def __init__(self) -> None:
        self._growing: dict[Stream, Stretch] = {}
        self._unsaved: list[Stretch] = []
        self._due = 0.0

    def add(self, stream: Stream, start_us: int) -> None:
        """A message has come. One that tells of a stall has no time of its own."""
        start_us = now_us() if stream.stalled else start_us
        end_us, last = start_us + _WINDOW_US, self._growing.get(stream)
        if (
            last
            and (last.state == "stalled") == stream.stalled
            and last.start_us <= start_us <= last.end_us + _SLACK_US
            and end_us - last.start_us <= LONGEST_US
        ):
            self._growing[stream] = Stretch(*last[:3], max(end_us, last.end_us))
            return
        self.end(stream)
        new = Stretch(stream.device, start_us, "stalled" if stream.stalled else "heard", end_us)
        self._growing[stream] = new

    def end(self, stream: Stream) -> None:
        if last := self._growing.pop(stream, None):
            self._unsaved.append(last)

    def take(self) -> list[Stretch]:
        """Those that have ended, and now and then also those that still grow."""
        taken, self._unsaved = self._unsaved, []
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + STORE_SECONDS
            taken += self._growing.values()
        return taken
