"""Sends what outages and earlier runs have left, on calls beside the source's own."""

import logging
import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from earmuff.errors import EarmuffError
from earmuff_device.clocks import now
from earmuff_device.link.call import Call
from earmuff_device.link.connection import Failure, Link
from earmuff_device.settings import Settings
from earmuff_device.spool.folders import claim, earlier_spools
from earmuff_device.spool.outbox import Outbox
from earmuff_device.tasks import Task

log = logging.getLogger(__name__)

_RETRY_SECONDS, _REFUSED_SECONDS = 2.0, 600.0


class Backlog:
    """One outbox at a time, and in each the oldest window first."""

    def __init__(self, link: Link, outboxes: list[Outbox]) -> None:
        self._link, self._outboxes = link, outboxes
        self._running: tuple[Outbox, Call, Task[Failure]] | None = None
        self._not_before = dict.fromkeys(outboxes, 0.0)
        self.refusals: dict[Outbox, Failure] = {}
        self.last_progress = -math.inf

    @property
    def pending(self) -> bool:
        """Whether something is left that the cloud has not refused."""
        return any(box.backlog for box in self._outboxes if box not in self.refusals)

    def watch(self, cloud_is_up: bool, ended: threading.Event) -> None:
        """Call this now and then, and when `ended` is set."""
        if self._running:
            outbox, call, task = self._running
            call.watch()
            self.last_progress = max(self.last_progress, call.last_progress)
            if not task.done:
                return
            self._running = None
            if task.error:
                raise task.error
            if task.result and outbox.backlog:
                self._failed(outbox, task.result)
        for outbox in self._outboxes if cloud_is_up else ():
            if outbox.backlog and now() >= self._not_before[outbox]:
                call = Call(self._link, outbox, "backlog")
                self._running = outbox, call, Task(call.run, ended)
                return

    def stop(self) -> None:
        if self._running:
            self._running[1].cancel()
            self._running[2].join(_RETRY_SECONDS)

    def _failed(self, outbox: Outbox, failure: Failure) -> None:
        self._not_before[outbox] = now() + (_REFUSED_SECONDS if failure.refused else _RETRY_SECONDS)
        if failure.refused and self.refusals.setdefault(outbox, failure) is failure:
            folder = outbox.spool.folder
            log.warning("%d windows stay in %s: %s", outbox.backlog, folder, failure.message)


@contextmanager
def open_backlog(settings: Settings, own: Outbox) -> Iterator[Backlog]:
    with ExitStack() as stack:
        outboxes = [own]
        for folder, bundle in earlier_spools(own.spool.folder, settings.link).items():
            try:
                stack.enter_context(claim(folder, settings.link, bundle))
                outbox = Outbox(folder, bundle, 2**63, own.wall, settings.only)  # nothing is added
            except EarmuffError as error:
                log.info("%s is left alone: %s", folder, error)
            else:
                log.info("%d windows are left from an earlier run in %s", len(outbox), folder)
                outboxes.append(stack.enter_context(closing(outbox)))
        backlog = Backlog(settings.link, outboxes)
        stack.callback(backlog.stop)
        yield backlog
