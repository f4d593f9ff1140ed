"""Runs a process's sources side by side, and starts one again that fails while others run."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import nullcontext

from earmuff.errors import EarmuffError
from earmuff_device.clocks import now
from earmuff_device.device import Device, open_device
from earmuff_device.service import SPEAKER, catch_signals, keep_to_one_core, lock_memory, notify
from earmuff_device.settings import Settings, check_sources
from earmuff_device.sources.replay import OnFile
from earmuff_device.tasks import Task
from earmuff_device.view import on_screen

log = logging.getLogger(__name__)

RESTART_SECONDS = 10.0
_WATCHDOG_SECONDS = 10.0
_WATCH_SECONDS = 0.5


class _Slot:
    """One source, and its latest run."""

    def __init__(self, settings: Settings, signals: list[int], on_file: OnFile) -> None:
        self._settings, self._signals, self._on_file = settings, signals, on_file
        self._alone = settings.alone
        self._reported = ""
        self.device: Device | None = None
        self.failed_at: float | None = None
        self.task: Task[int]

    def start(self, ended: threading.Event) -> None:
        self.failed_at, self.task = None, Task(self._run, ended)

    def _run(self) -> int:
        SPEAKER.set("" if self._alone else f"{self._settings.link.name}: ")
        try:
            with open_device(self._settings, self._signals) as self.device:
                return self.device.run(self._on_file)
        except Exception as error:
            if self._alone and not isinstance(error, EarmuffError):
                raise
            problem = str(error) if isinstance(error, EarmuffError) else repr(error)
            if problem != self._reported:
                log.error("%s%s", problem, "" if self._alone else "; trying again while others run")
            self._reported, self.failed_at = problem, now()
            return 1
        finally:
            self.device = None


def run_sources(sources: Sequence[Settings], on_file: OnFile, signals: list[int]) -> int:
    """Run until no source does or `signals` holds one, and return the exit status."""
    check_sources(sources)
    if any(source.live for source in sources):
        lock_memory()
    ended, alone, next_watchdog = threading.Event(), sources[0].alone, 0.0
    if not alone:
        keep_to_one_core()

    def devices() -> list[Device]:
        return [device for slot in slots if (device := slot.device)]

    def screen() -> list[str]:
        return [line for device in devices() for line in device.screen(brief=not alone)]

    with catch_signals(signals):
        slots = [_Slot(source, signals, on_file) for source in sources]
        for slot in slots:
            slot.start(ended)
        with on_screen(screen) if sources[0].view else nullcontext():
            while not signals and not all(slot.task.done for slot in slots):
                for slot in slots:
                    if slot.failed_at and now() - slot.failed_at > RESTART_SECONDS:
                        slot.start(ended)
                if now() >= next_watchdog and {device.is_moving for device in devices()} == {True}:
                    if not next_watchdog:
                        notify("READY=1")
                    notify("WATCHDOG=1")
                    next_watchdog = now() + _WATCHDOG_SECONDS
                if ended.wait(_WATCH_SECONDS):
                    ended.clear()
            notify("STOPPING=1")
            for device in devices():
                device.wake.set()
            while not all(slot.task.done for slot in slots):
                time.sleep(0.02)
    for slot in slots:
        if slot.task.error:
            raise slot.task.error
    return (min if signals else max)(slot.task.result or 0 for slot in slots)
