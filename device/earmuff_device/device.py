"""One source under its name: it fills the outbox, the uplink empties it, and this watches both."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from earmuff.errors import EarmuffError
from earmuff_device.clocks import WallClock, next_tick, now
from earmuff_device.link.backlog import Backlog, open_backlog
from earmuff_device.link.uplink import Uplink
from earmuff_device.local import answering
from earmuff_device.settings import Settings, announce
from earmuff_device.sources.live import Live
from earmuff_device.sources.replay import OnFile, Replay
from earmuff_device.spool.folders import claim
from earmuff_device.spool.outbox import Outbox
from earmuff_device.tasks import Task
from earmuff_device.view import Monitor

log = logging.getLogger(__name__)

FIRST_PATIENCE_SECONDS, LATER_PATIENCE_SECONDS = 5.0, 60.0
_GOODBYE_SECONDS = 3.0
_WATCH_SECONDS = 1.0
_STUCK_SECONDS = 10.0


@contextmanager
def open_device(settings: Settings, signals: list[int]) -> Iterator["Device"]:
    """`signals` is where the first SIGINT or SIGTERM will be put."""
    folder, bundle, size = settings.spool_folder, settings.bundle, int(settings.spool_mb * 1e6)
    with (
        claim(folder, settings.link, bundle),
        closing(Outbox(folder, bundle, size, WallClock(), settings.only)) as outbox,
        open_backlog(settings, outbox) as backlog,
    ):
        yield Device(settings, outbox, backlog, signals)


class Device:
    def __init__(
        self, settings: Settings, outbox: Outbox, backlog: Backlog, signals: list[int]
    ) -> None:
        self._settings, self._outbox, self._backlog = settings, outbox, backlog
        self._signals, self._live = signals, settings.live
        self._stop = threading.Event()
        self._monitor = None if settings.fast else Monitor(settings.bundle, settings.view)
        self._source = (Live if self._live else Replay)(settings, outbox, self._stop, self._monitor)
        self._uplink = Uplink(settings.link, outbox, self._live)
        self._cut_short = False
        self.wake = self._uplink.news
        """Set it to have the device look at its tasks and the signals now."""

    def run(self, on_file: OnFile) -> int:
        """Run until the source ends or a signal comes, and return the exit status."""
        source, uplink = self._source, self._uplink
        sending = Task(uplink.run, self.wake)
        playing = None
        with ExitStack() as stack:
            if self._monitor:
                stack.enter_context(answering(self._settings, self._monitor.history))
            stack.callback(sending.join, _GOODBYE_SECONDS)
            stack.callback(uplink.stop)
            stack.callback(self._stop.set)
            # A replay loses nothing by waiting, and so leaves nothing behind if there is no cloud.
            while not (self._live or uplink.ever_accepted.wait(0.02)) and self._going(sending):
                pass
            if self._live or uplink.ever_accepted.is_set():
                announce(self._settings, len(self._outbox))
                work = source.run if isinstance(source, Live) else lambda: source.run(on_file)
                playing = Task(work, self.wake)
                self._supervise(playing, sending)
        return self._outcome(playing, sending)

    @property
    def is_moving(self) -> bool:
        """Whether audio still becomes windows, or the lack of it reports."""
        source = self._source
        return not isinstance(source, Live) or now() - source.last_turn < _STUCK_SECONDS

    def screen(self, brief: bool) -> list[str]:
        assert self._monitor
        state = "connected to" if self._uplink.connected else "NOT connected to"
        link = f"{state} {self._settings.link.cloud}, {len(self._outbox)} windows unacknowledged"
        name = self._settings.link.name
        return self._monitor.lines(link, self._outbox.stalled, name if brief else None)

    def _supervise(self, playing: Task[None], sending: Task[None]) -> None:
        uplink, backlog = self._uplink, self._backlog
        while self._going(sending, patient=self._live and not playing.done):
            if playing.done and not self._outbox.finished:
                self._outbox.finish()
            backlog.watch(uplink.connected or uplink.delivered, self.wake)
            if uplink.delivered and not uplink.connected and not backlog.pending:
                break
            if self.wake.wait(_WATCH_SECONDS):
                self.wake.clear()
        self._cut_short = not playing.done
        self._stop.set()
        playing.join(_GOODBYE_SECONDS / 3)
        self._outbox.hurry(next_tick(now()))
        self._outbox.finish()
        if self._signals and uplink.connected:
            sending.join(_GOODBYE_SECONDS)

    def _going(self, sending: Task[None], patient: bool = False) -> bool:
        uplink = self._uplink
        uplink.watch()
        default = (
            LATER_PATIENCE_SECONDS if uplink.ever_accepted.is_set() else FIRST_PATIENCE_SECONDS
        )
        waited = now() - max(uplink.last_progress, self._backlog.last_progress)
        tired = not patient and waited > (self._settings.patience_seconds or default)
        return not (self._signals or tired or (sending.done and not uplink.delivered))

    def _outcome(self, playing: Task[None] | None, sending: Task[None]) -> int:
        source, waiting, dropped = self._source, len(self._outbox), self._outbox.spool.dropped
        for task in (sending, playing):
            if task and task.error:
                raise task.error
        if self._signals:
            log.info("stopped%s", self._what_is_left())
            return 0 if self._live else 128 + self._signals[0]
        if not playing or waiting or self._cut_short:
            failure = self._backlog.refusals.get(self._outbox, self._uplink.failure)
            raise EarmuffError(failure.message + self._what_is_left())
        if dropped:
            raise EarmuffError(f"a full spool dropped {dropped} windows; raise --spool-mb")
        if isinstance(source, Live):
            log.info("%s has ended, and the cloud has everything", source.source)
        elif source.bad_files:
            return 1
        else:
            source.sent_files.forget()
            log.info("the cloud has all %d windows", source.windows)
        return 0

    def _what_is_left(self) -> str:
        source, waiting, left = self._source, len(self._outbox), ""
        if waiting and self._outbox.spool.is_saved:
            left = f"; {waiting} windows stay in the spool, and the next run sends them"
        elif waiting:
            left = f"; {waiting} windows were not sent, and the spool could not save them all"
        if isinstance(source, Replay) and source.windows and not source.sent_files.complete:
            left += "; playing the same audio again would repeat the events sent so far"
        return left
