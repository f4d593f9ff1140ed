"""Plays files into the outbox, each as a recording of its own, in real time or fast."""

import logging
import threading
from collections.abc import Callable, Iterator
from itertools import chain

from earmuff.arrays import Audio
from earmuff.audio.channels import piece_frames
from earmuff.audio.files import read_blocks
from earmuff.audio.folders import find_audio
from earmuff.errors import EarmuffError
from earmuff_device.clocks import TICK_SECONDS, Metronome, next_tick, now
from earmuff_device.link.call import BATCH_WINDOWS
from earmuff_device.recording import HOP_US, Recording
from earmuff_device.settings import Settings
from earmuff_device.sources.sent_files import SentFiles
from earmuff_device.spool.outbox import Outbox, Stamped
from earmuff_device.view import Monitor

log = logging.getLogger(__name__)

OnFile = Callable[[str, int, int], None]
"""Called with a file's name, its start in microseconds since the Unix epoch, and its windows."""

_LONGEST_HOLD_SECONDS = 2.0  # for a batch that a slow pipe does not fill
_AHEAD_BATCHES = 16


class Replay:
    """Files lie end to end in time, from the moment that the replay starts."""

    def __init__(
        self, settings: Settings, outbox: Outbox, stop: threading.Event, monitor: Monitor | None
    ) -> None:
        self._settings, self._outbox, self._stop, self._monitor = settings, outbox, stop, monitor
        self._unbatched = 0
        self._moment = 0.0  # how far the replay has come, on `now()`
        self._start_us = 0  # of the next file
        self._metronome = Metronome()
        self.sent_files = SentFiles(settings.spool_folder, f"{settings.channel}/{settings.raw}")
        self.bad_files = 0
        self.windows = 0

    def run(self, on_file: OnFile) -> None:
        self._moment = now()
        self._start_us = round(self._moment * 1e6) + self._outbox.wall.offset_us()
        for file in find_audio(self._settings.files):
            try:
                self._play(file, on_file)
            except EarmuffError as error:
                log.error("%s", error)
                self.bad_files += 1
            if self._stop.is_set():
                return
        if self._settings.fast:
            self._outbox.hurry(next_tick(now()))

    def _play(self, file: str, on_file: OnFile) -> None:
        """Send a file, or as much of it as can be read."""
        settings = self._settings
        blocks = read_blocks(file, settings.bundle.sample_rate, settings.channel, settings.raw)
        first = next(blocks)
        recording = Recording(settings, *self.sent_files.begin(file, self._start_us), self._monitor)
        self._metronome, began = Metronome(), self._moment
        try:
            for audio in self._paced(chain([first], blocks)):
                if windows := recording.push(audio):
                    self._metronome.observe(windows[0].number, self._moment)
                    self._put(windows)
                if self._stop.is_set():
                    return  # unfinished, so that a second run can go on with it
        except EarmuffError:
            self._end(file, recording, began, on_file)
            raise
        self._end(file, recording, began, on_file)

    def _end(self, file: str, recording: Recording, began: float, on_file: OnFile) -> None:
        self._put(recording.end())
        span_us = (recording.windows + 1) * HOP_US
        self._start_us = max(self._start_us, recording.start_us + span_us)
        self._moment = began + span_us / 1e6
        on_file(file, recording.start_us, recording.windows)

    def _paced(self, blocks: Iterator[Audio]) -> Iterator[Audio]:
        """Hand out audio as a microphone would have, unless the replay is fast."""
        if self._settings.fast:
            yield from blocks
            return
        rate = self._settings.bundle.sample_rate
        for block in blocks:
            for start in range(0, len(block), piece_frames(rate)):
                piece = block[start : start + piece_frames(rate)]
                self._moment += len(piece) / rate
                self._stop.wait(self._moment - now())
                yield piece

    def _put(self, windows: list[Stamped]) -> None:
        self.windows += len(windows)
        if not self._settings.fast:
            for window in windows:
                self._outbox.put([window], self._metronome.due(window.number))
            return
        # Only whole batches leave, so that their sizes do not show how fast each stretch decoded.
        most = min(_AHEAD_BATCHES * BATCH_WINDOWS, self._outbox.spool.capacity // 2)
        batch = min(BATCH_WINDOWS, most // 2)
        while windows:
            room = batch - self._unbatched
            self._outbox.put(windows[:room], next_tick(now() + _LONGEST_HOLD_SECONDS))
            self._unbatched = (self._unbatched + len(windows[:room])) % batch
            windows = windows[room:]
            if not self._unbatched:
                self._outbox.hurry(next_tick(now()))
                while self._ahead() > most and not self._stop.wait(TICK_SECONDS / 2):
                    pass

    def _ahead(self) -> int:
        with self._outbox.changed:
            return len(self._outbox) - self._outbox.backlog
