"""A running device: a source fills the outbox, the uplink empties it, and this watches both."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing

from earmuff.embedder import Embedder
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import code_dtype
from earmuff.verdict import Verdict
from earmuff_device.clocks import next_tick, now
from earmuff_device.link.uplink import Uplink
from earmuff_device.service import catch_signals, notify
from earmuff_device.settings import Settings, check_audit, claim_spool, report_other_spools
from earmuff_device.sources.live import Live
from earmuff_device.sources.replay import OnFile, Replay
from earmuff_device.spool.outbox import Outbox
from earmuff_device.view import Monitor, on_screen

log = logging.getLogger(__name__)

FIRST_PATIENCE_SECONDS, LATER_PATIENCE_SECONDS = 5.0, 60.0
_GOODBYE_SECONDS = 3.0
_WATCH_SECONDS = 0.5
_WATCHDOG_SECONDS = 10.0


class _Task(threading.Thread):
    """A thread that keeps its error, and that may be abandoned in a read that never returns."""

    def __init__(self, work: Callable[[], None], ended: threading.Event) -> None:
        super().__init__(daemon=True)
        self._work, self._ended = work, ended
        self.error: Exception | None = None
        self.done = False
        self.start()

    def run(self) -> None:
        try:
            self._work()
        except Exception as error:
            self.error = error
        self.done = True
        self._ended.set()


def run_device(settings: Settings, on_file: OnFile) -> int:
    """Run until the source ends or a signal comes, and return the exit status."""
    verdict = check_audit(settings)
    degradation = Embedder(settings.bundle, settings.degrade).degradation  # loads the encoder
    code_bytes, max_bytes = code_dtype(settings.bundle).itemsize, int(settings.spool_mb * 1e6)
    with (
        catch_signals() as signals,
        claim_spool(settings) as folder,
        closing(Outbox(folder, code_bytes, max_bytes)) as outbox,
    ):
        return _Device(settings, outbox, signals).run(verdict, str(degradation), on_file)


class _Device:
    def __init__(self, settings: Settings, outbox: Outbox, signals: list[int]) -> None:
        self._settings, self._outbox, self._signals = settings, outbox, signals
        self._stop, self._ended = threading.Event(), threading.Event()
        self._monitor = Monitor(settings.bundle) if settings.view else None
        self._live = settings.live
        self._source = (Live if self._live else Replay)(settings, outbox, self._stop, self._monitor)
        self._uplink = Uplink(settings.link, settings.bundle.encoder_hash, outbox, self._live)
        self._next_watchdog = 0.0
        self._cut_short = False

    def run(self, verdict: Verdict, degradation: str, on_file: OnFile) -> int:
        source, uplink, waiting = self._source, self._uplink, len(self._outbox)
        sending = _Task(uplink.run, self._ended)
        playing = None
        with ExitStack() as stack:
            stack.callback(sending.join, _GOODBYE_SECONDS)
            stack.callback(uplink.stop)
            # A replay loses nothing by waiting, and so leaves nothing behind if there is no cloud.
            while not (self._live or uplink.ever_accepted.wait(0.02)) and self._going(sending):
                pass
            if self._live or uplink.ever_accepted.is_set():
                self._announce(verdict, degradation, waiting)
                if self._monitor:
                    stack.enter_context(on_screen(self._screen))
                work = source.run if isinstance(source, Live) else lambda: source.run(on_file)
                playing = _Task(work, self._ended)
                self._supervise(playing, sending)
        return self._outcome(playing, sending)

    def _announce(self, verdict: Verdict, degradation: str, waiting: int) -> None:
        settings, bundle = self._settings, self._settings.bundle
        log.info("device %s, to %s", settings.link.name, settings.link)
        log.info("model %s (%.12s); degradation: %s", bundle.name, bundle.encoder_hash, degradation)
        if verdict.status == "passed":
            log.info("audit passed: %s", verdict.headline)
        else:
            log.warning("audit %s, but --allow-leaky is set: %s", verdict.status, verdict.headline)
        left = f"; {waiting} windows are left from an earlier run" if waiting else ""
        log.info("spool: up to %g MB in %s%s", settings.spool_mb, settings.spool_folder, left)
        report_other_spools(settings.spool_folder)

    def _supervise(self, playing: _Task, sending: _Task) -> None:
        notify("READY=1")
        while self._going(sending, patient=self._live and not playing.done):
            if playing.done and not self._outbox.finished:
                self._outbox.finish()
            if self._outbox.finished and not len(self._outbox) and not self._uplink.connected:
                break
            if now() >= self._next_watchdog and self._is_moving():
                notify("WATCHDOG=1")
                self._next_watchdog = now() + _WATCHDOG_SECONDS
            if self._ended.wait(_WATCH_SECONDS):
                self._ended.clear()
        notify("STOPPING=1")
        self._cut_short = not playing.done
        self._stop.set()
        playing.join(_GOODBYE_SECONDS / 3)
        self._outbox.hurry(next_tick(now()))
        self._outbox.finish()
        if self._signals and self._uplink.connected:
            sending.join(_GOODBYE_SECONDS)

    def _is_moving(self) -> bool:
        """Whether audio still becomes windows, or the lack of it reports."""
        source = self._source
        return not isinstance(source, Live) or now() - source.last_turn < _WATCHDOG_SECONDS

    def _going(self, sending: _Task, patient: bool = False) -> bool:
        self._uplink.watch()
        seen = self._uplink.ever_accepted.is_set()
        default = LATER_PATIENCE_SECONDS if seen else FIRST_PATIENCE_SECONDS
        waited = now() - self._uplink.last_progress
        tired = not patient and waited > (self._settings.patience_seconds or default)
        return not (self._signals or sending.done or tired)

    def _outcome(self, playing: _Task | None, sending: _Task) -> int:
        source, waiting, dropped = self._source, len(self._outbox), self._outbox.spool.dropped
        for task in (sending, playing):
            if task and task.error:
                raise task.error
        if self._signals:
            log.info("stopped%s", self._what_is_left())
            return 0 if self._live else 128 + self._signals[0]
        if not playing or waiting or self._cut_short:
            raise EarmuffError(self._uplink.failure.message + self._what_is_left())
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

    def _screen(self) -> list[str]:
        assert self._monitor
        state = "connected to" if self._uplink.connected else "NOT connected to"
        link = f"{state} {self._settings.link.cloud}, {len(self._outbox)} windows unacknowledged"
        return self._monitor.lines(link, self._outbox.stalled)
