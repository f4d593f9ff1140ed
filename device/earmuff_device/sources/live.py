"""A microphone, a camera or an endless pipe: plays it into the outbox, and says when it stalls."""

import logging
import threading

import numpy as np

from earmuff.errors import EarmuffError
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_device.clocks import CaptureClock, Metronome, now
from earmuff_device.recording import Recording, new_identity
from earmuff_device.settings import Settings
from earmuff_device.sources.camera import camera_blocks, camera_name
from earmuff_device.sources.microphone import microphone_blocks
from earmuff_device.sources.microphone_names import find_microphone
from earmuff_device.sources.reader import Block, Reader, pipe_blocks
from earmuff_device.spool.outbox import Outbox, Stamped
from earmuff_device.view import Monitor

log = logging.getLogger(__name__)

STALL_SECONDS = 3.0
"""Capture has stalled when no samples come for this long. Their values play no part."""

ZEROS_SECONDS = 10.0
"""A source of zeros is logged after so long, but only once a day, and its end never.

A noise gate gives zeros exactly when nobody speaks, and a log may travel.
"""

_ZEROS_REPORT_SECONDS = 86_400.0
_HUNG_SECONDS = 60.0
_GAP_REPORT_SECONDS = 60.0
_POLL_SECONDS = 0.6  # longer than a block
_ONE_AT_A_TIME = threading.Lock()
"""Sources that compute side by side pass Python's own lock to and fro at every NumPy call."""


class Live:
    """A stall, or a gap of a hop or more, ends the recording, and the next audio begins another."""

    def __init__(
        self, settings: Settings, outbox: Outbox, stop: threading.Event, monitor: Monitor | None
    ) -> None:
        self._settings, self._outbox, self._stop, self._monitor = settings, outbox, stop, monitor
        self._recording: Recording | None = None
        self._clock, self._metronome = CaptureClock(0), Metronome()
        self._next_gap_report = self._next_zeros_report = self._zeros_seconds = 0.0
        self.gaps = 0
        self.last_turn = now()
        rate, channel = settings.bundle.sample_rate, settings.channel
        if settings.mic:
            microphone = find_microphone(settings.mic)
            self.source = f"the microphone {microphone}"
            self._blocks = microphone_blocks(microphone, rate, channel, stop, settings.alone)
        elif settings.camera:
            self.source = f"the camera {camera_name(settings.camera)}"
            self._blocks = camera_blocks(settings.camera, rate, channel, stop)
        else:
            (pipe,) = settings.files
            self.source = "standard input" if pipe == "-" else pipe
            self._blocks = pipe_blocks(pipe, rate, channel, settings.raw)

    def run(self) -> None:
        reader, last_block = Reader(self._blocks), now()
        log.info("listening to %s", self.source)
        try:
            while not self._stop.is_set():
                self.last_turn = now()
                if block := reader.get(_POLL_SECONDS):
                    self._play(block)
                    last_block = now()
                elif now() - last_block > STALL_SECONDS:
                    self._stall(reader)
        except EOFError:
            pass
        finally:
            self._end_recording()
            if self._settings.mic:
                reader.thread.join(_POLL_SECONDS)  # so the microphone is closed before the exit

    def _play(self, block: Block) -> None:
        seconds = len(block.audio) / self._settings.bundle.sample_rate
        if self._outbox.stalled:
            log.info("capture has recovered")
            self._outbox.set_stalled(False)
        elif block.after_gap:
            self._count_gap()
            if self._clock.lag(seconds, block.arrival) >= HOP_SECONDS:
                self._end_recording()
        if not self._recording:
            self._clock, self._metronome = CaptureClock(block.arrival - seconds), Metronome()
            self._recording = Recording(self._settings, new_identity(), 0, self._monitor)
        moment = self._clock.advance(seconds, block.arrival)
        if moment > now():
            self._stop.wait(moment - now())
        self._count_zeros(block, seconds)
        self._recording.start_us = round(self._clock.start * 1e6)
        with _ONE_AT_A_TIME:
            windows = self._recording.push(block.audio)
        if windows:
            self._metronome.observe(windows[0].number, moment)
            self._put(windows)

    def _put(self, windows: list[Stamped]) -> None:
        for window in windows:
            self._outbox.put([window], self._metronome.due(window.number))

    def _end_recording(self) -> None:
        if self._recording:
            self._put(self._recording.end())
        self._recording = None

    def _count_gap(self) -> None:
        self.gaps += 1
        if now() >= self._next_gap_report:
            log.warning("capture lost samples (gaps so far: %d)", self.gaps)
            self._next_gap_report = now() + _GAP_REPORT_SECONDS

    def _count_zeros(self, block: Block, seconds: float) -> None:
        varies = len(block.audio) and np.ptp(block.audio) > 1e-6  # A-law's zero is an offset
        self._zeros_seconds = 0 if varies else self._zeros_seconds + seconds
        dead = self._zeros_seconds >= ZEROS_SECONDS
        if self._monitor:
            self._monitor.zeros = dead
        if dead and now() >= self._next_zeros_report:
            log.warning(
                "%s gives only zeros, which the cloud takes for a quiet room; check that it is not"
                " muted or gated, and that this program may record",
                self.source,
            )
            self._next_zeros_report = now() + _ZEROS_REPORT_SECONDS

    def _stall(self, reader: Reader) -> None:
        if not self._outbox.stalled:
            log.warning("capture has stalled: no samples from %s; waiting for it", self.source)
            self._end_recording()
            self._outbox.set_stalled(True)
        if self._settings.mic and now() - reader.last_sign_of_life > _HUNG_SECONDS:
            raise EarmuffError("the sound driver hangs, and only a restart of the device frees it")
