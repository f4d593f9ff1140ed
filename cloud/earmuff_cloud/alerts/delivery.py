"""Keeps one receiver served: by one replica at a time, from where it left off, until stopped."""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable

import structlog

from earmuff_cloud.state import Cloud
from earmuff_cloud.store import deliveries, events
from earmuff_cloud.store.database import StoreError
from earmuff_cloud.store.events import StoredEvent

FIRST_RETRY_SECONDS = 0.5
LONGEST_RETRY_SECONDS = 30
CLAIM_SECONDS = 2
SAVE_SECONDS = 1

log = structlog.get_logger()


class Undelivered(Exception):
    """The receiver is down or said no. The message holds no secret."""


class _TakenOver(Exception):
    pass


class Delivery:
    def __init__(self, cloud: Cloud, kind: str, address: str, shown_as: str) -> None:
        """`address` may hold a secret, so the store knows the receiver by its hash."""
        self._cloud, self._kind = cloud, kind
        self._key = f"{kind}:{hashlib.sha256(address.encode()).hexdigest()}"
        self._log = log.bind(kind=kind, receiver=shown_as)
        self._retry_seconds = FIRST_RETRY_SECONDS
        self.delivered = 0
        """The id of the last event sent."""
        self._saved = 0
        self._saved_at = 0.0
        self._claim()  # before any stream opens, so that a new receiver misses nothing

    def _claim(self) -> int | None:
        return deliveries.claim(self._cloud.store, self._key, self._cloud.replica)

    async def run(self, serve: Callable[[], Awaitable[None]]) -> None:
        """`serve` connects and calls `send_new` for as long as it can."""
        while True:
            try:
                if (place := await asyncio.to_thread(self._claim)) is not None:
                    self.delivered, self._saved = max(self.delivered, place), place
                    await serve()
            except Undelivered as error:
                self._cloud.metrics.alerts.labels(self._kind, "failed").inc()
                self._log.warning("alerts wait", cause=str(error), retry_s=self._retry_seconds)
                await asyncio.sleep(self._retry_seconds)
                self._retry_seconds = min(2 * self._retry_seconds, LONGEST_RETRY_SECONDS)
                continue
            except (StoreError, _TakenOver):
                pass
            await asyncio.sleep(CLAIM_SECONDS)

    async def send_new(self, send: Callable[[StoredEvent], Awaitable[None]]) -> None:
        """Send the events that began since the last one sent, and save the place now and then."""
        store = self._cloud.store
        await self._save()
        while page := await asyncio.to_thread(events.started_after, store, self.delivered):
            for event in page:
                await send(event)
                self._cloud.metrics.alerts.labels(self._kind, "delivered").inc()
                self.delivered, self._retry_seconds = event.id, FIRST_RETRY_SECONDS
                if time.monotonic() - self._saved_at > SAVE_SECONDS:
                    await self._save()
            await self._save()

    async def _save(self) -> None:
        """Also how a replica that was cut off learns that it no longer serves this receiver."""
        if self.delivered == self._saved and time.monotonic() - self._saved_at < CLAIM_SECONDS:
            return
        cloud = self._cloud
        if not await asyncio.to_thread(
            deliveries.advance, cloud.store, self._key, cloud.replica, self.delivered
        ):
            raise _TakenOver
        self._saved, self._saved_at = self.delivered, time.monotonic()
