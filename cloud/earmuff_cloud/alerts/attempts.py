"""Decides when each alert is sent to one receiver, and remembers what came of it."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog

from earmuff_cloud.metrics import Metrics
from earmuff_cloud.store.alerts import Alert
from earmuff_cloud.times import steady_us

HEAD_START_SECONDS = 0.25
"""Alerts go one by one, which keeps their order, for as long as the receiver is this quick."""
MAX_OPEN_LIVE, MAX_OPEN_LATE = 200, 8
RETRY_SECONDS = 2
LONGEST_WAIT_SECONDS = 3600
MAX_REFUSALS = 110
"""Each wait is a quarter longer than the last, from half a second, so these take three days."""

Send = Callable[[Alert], Awaitable[None]]
log = structlog.get_logger()


class Undelivered(Exception):
    """The receiver is down or busy, which is no event's fault. The message holds no secret."""

    def __init__(self, cause: str, retry_after_seconds: float = 0) -> None:
        super().__init__(cause)
        self.retry_after_seconds = min(retry_after_seconds, LONGEST_WAIT_SECONDS)


class Refused(Undelivered):
    """The receiver did not take this event, and may take others."""


class Gone(Undelivered):
    """The receiver wants no more."""


class Attempts:
    def __init__(self, metrics: Metrics, kind: str, name: str) -> None:
        self._count = lambda result: metrics.alerts.labels(kind, result).inc()
        self._log = log.bind(kind=kind, receiver=name)
        self._paused_until = 0.0
        self._gone = False
        self.open: set[int] = set()
        self.ended: dict[int, Alert | None] = {}
        """By id until it is stored: the alert to try again, or None when it is done with."""
        self.tested: dict[int, str | None] = {}
        """The same for test events, with their failures."""
        self.failure: str | None = None
        self.last_worked = False

    async def start(self, due: list[Alert], send: Send, group: asyncio.TaskGroup) -> bool:
        """Start those that may go now, within one head start. Returns whether any did."""
        deadline, started = time.monotonic() + HEAD_START_SECONDS, False
        for alert in due:
            if self._may_go(alert, in_time=time.monotonic() < deadline):
                self.open.add(alert.event.id)
                task, started = group.create_task(self._attempt(alert, send)), True
                await asyncio.wait([task], timeout=max(deadline - time.monotonic(), 0))
        return started

    def failed(self, error: Undelivered) -> None:
        self._count("failed")
        if not self._gone:
            if self.failure != str(error):
                self._log.warning("alerts wait", cause=str(error))
            self.failure, self.last_worked = str(error), False
        self._gone |= isinstance(error, Gone)

    def _may_go(self, alert: Alert, in_time: bool) -> bool:
        if alert.test or self._gone:
            return alert.test
        unpaused = time.monotonic() >= self._paused_until
        if alert.event.late:
            return unpaused and in_time and len(self.open) < MAX_OPEN_LATE
        return (unpaused or not alert.due_us) and len(self.open) < MAX_OPEN_LIVE

    async def _attempt(self, alert: Alert, send: Send) -> None:
        number = alert.event.id
        try:
            await send(alert)
        except Undelivered as error:
            self.failed(error)
            if alert.test:
                self.tested[number] = str(error)
            else:
                self.ended[number] = self._again(alert, error)
        else:
            self._count("delivered")
            if alert.test:
                self.tested[number], self._gone, self._paused_until = None, False, 0
            else:
                self.ended[number] = None
            self.last_worked = not self._gone
        finally:
            self.open.discard(number)

    def _again(self, alert: Alert, error: Undelivered) -> Alert | None:
        refused = isinstance(error, Refused)
        # The short pause keeps a long queue from hammering a receiver that refuses all of it.
        pause = (0.1 * bool(alert.refusals and alert.event.late)) if refused else RETRY_SECONDS
        until = time.monotonic() + (error.retry_after_seconds or pause)
        self._paused_until = max(self._paused_until, until)
        if not refused:
            return alert._replace(due_us=steady_us())
        if alert.refusals + 1 >= MAX_REFUSALS:
            self._count("dropped")
            self._log.error("an alert was refused for three days, and is dropped", cause=str(error))
            return None
        wait = min(0.5 * 1.25**alert.refusals, LONGEST_WAIT_SECONDS)
        return alert._replace(refusals=alert.refusals + 1, due_us=steady_us(wait))
