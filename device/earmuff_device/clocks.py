"""When audio was captured and when its codes leave. Neither depends on what was heard."""

import hashlib
import logging
import math
import os
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from earmuff.pipeline.features import HOP_SECONDS

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
"""A backlog, or a fast replay, leaves in batches on this grid."""

LEAD_SECONDS = 30.0
"""How far ahead of real time a pipe is read."""

_JITTER_SECONDS = 0.1
_MARGIN_SECONDS = 0.2
_REVIEW_SECONDS = 5.0
_JUMP_US = 250_000
_SKEW_US = 2_000_000
_DOUBT_SECONDS = 3.0
_LATEST_US = 7 * 10**15  # the year 2191


def now() -> float:
    """Seconds on a clock that nobody sets."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)  # which counts a suspend too
    return time.monotonic()


def next_tick(after: float, seconds: float = TICK_SECONDS) -> float:
    return math.ceil(after / seconds) * seconds


def boot_tag() -> int:
    """Names the run of the machine during which `now()` counts from the same zero."""
    identity = os.urandom(16)
    with suppress(OSError):
        identity = Path("/proc/sys/kernel/random/boot_id").read_bytes()
    return int.from_bytes(hashlib.sha256(identity).digest()[:8]) | 1


class WallClock:
    """What to add to `now()` for the time of day. Where the cloud disagrees, it is believed."""

    def __init__(self) -> None:
        self._own_us = time.time_ns() // 1000 - round(now() * 1e6)
        self._cloud_us: int | None = None
        self._doubted_since: float | None = None
        self._lock = threading.Lock()

    def offset_us(self) -> int:
        before, wall_us, after = now(), time.time_ns() // 1000, now()
        own_us = wall_us - round(after * 1e6)
        if after - before < 0.01 and abs(own_us - self._own_us) > _JUMP_US:
            log.info("the system clock jumped by %+.0f s", (own_us - self._own_us) / 1e6)
            self._own_us = own_us
        cloud_us = self._cloud_us
        return cloud_us if cloud_us and abs(cloud_us - self._own_us) > _SKEW_US else self._own_us

    def hear(self, cloud_time_us: int, asked: float | None = None) -> None:
        """Take the time that the cloud gave at some moment, since `asked` if that is known.

        A reply that was held up looks like a clock that was set back, so that takes several.
        """
        if not 0 <= cloud_time_us < _LATEST_US:
            return
        with self._lock:
            before_us, heard_us = self.offset_us(), cloud_time_us - round(now() * 1e6)
            if asked is not None:
                heard_us = min(max(self._own_us, heard_us), cloud_time_us - round(asked * 1e6))
            elif heard_us < before_us - _SKEW_US:
                self._doubted_since = self._doubted_since or now()
                if now() - self._doubted_since < _DOUBT_SECONDS:
                    return
            self._doubted_since = None
            if abs(heard_us - before_us) > _SKEW_US:
                self._cloud_us = heard_us
                if self.offset_us() != self._own_us:
                    ahead = (self._own_us - heard_us) / 1e6
                    log.warning("this clock is %+.0f s off the cloud's; using the cloud's", ahead)
            elif before_us == self._own_us:
                self._cloud_us = heard_us


class CaptureClock:
    """Places a live recording's sample counter on `now()`.

    A sound card drifts by seconds a day, and ffmpeg opens with a burst of audio that it has held
    back, so the zero follows the promptest blocks. Audio that comes faster than real time, as from
    `cat`, says nothing of when it was captured, and is played at its own speed.
    """

    def __init__(self, origin: float) -> None:
        self._first = self._origin = self._goal = origin
        self._position = 0.0
        self._seen: list[tuple[float, float]] = []

    def lag(self, seconds: float, arrival: float) -> float:
        """How late a next block of this length would be."""
        return arrival - (self._origin + self._position + seconds)

    def advance(self, seconds: float, arrival: float) -> float:
        """Count a block, and return the time before which it must not be played."""
        self._position += seconds
        self._seen.append((arrival, self._position))
        if self._position - self._seen[0][1] >= _REVIEW_SECONDS:
            best = min(came - position for came, position in self._seen)
            paced = arrival - self._seen[0][0] > _REVIEW_SECONDS / 2
            held_back = best < self._origin - LEAD_SECONDS + _REVIEW_SECONDS
            if paced and not held_back and abs(best - self._origin) > _JITTER_SECONDS:
                self._goal = best
            self._seen.clear()
        self._origin = max(self._goal, self._origin - seconds / 2)  # so time never runs backwards
        return max(arrival, self._origin + self._position)

    @property
    def start(self) -> float:
        """When the first sample came. It moves in whole hops, so windows keep their grid."""
        return self._first + int((self._origin - self._first) / HOP_SECONDS) * HOP_SECONDS


class Metronome:
    """Gives a recording's windows send times one hop apart, with room for computing before each.

    The beat moves only when the audio itself comes early or late.
    """

    def __init__(self) -> None:
        self._origin = -math.inf
        self._recent: deque[float] = deque(maxlen=round(_REVIEW_SECONDS / HOP_SECONDS))

    def observe(self, index: int, arrival: float) -> None:
        """The last audio that window `index` needed came at `arrival`."""
        self._recent.append(arrival - index * HOP_SECONDS)
        needed = max(self._recent)
        if abs(needed - self._origin) > _JITTER_SECONDS * 1.01:
            self._origin = max(needed, self._origin - HOP_SECONDS / 2)

    def due(self, index: int) -> float:
        return self._origin + index * HOP_SECONDS + _MARGIN_SECONDS
