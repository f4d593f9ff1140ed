"""Writes what all streams have heard in one transaction a tick, and only then lets them say so."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import structlog

from earmuff_cloud.access.checks import revoked
from earmuff_cloud.ingest.streams import Stream, Streams
from earmuff_cloud.ingest.stretches import Stretches
from earmuff_cloud.metrics import Metrics
from earmuff_cloud.readers.change_feed import ChangeFeed
from earmuff_cloud.store import coverage, credentials, devices, events
from earmuff_cloud.store.database import Store, StoreError
from earmuff_cloud.store.recordings import ClassifiedWindow, record
from earmuff_cloud.times import now_us

TICK_SECONDS = 0.1
SWEEP_SECONDS = 0.3
HEARTBEAT_SECONDS = 2
RETRY_SECONDS = 0.5
BEHIND_SECONDS = 3
HUNG_SECONDS = 12
MAX_WAITING_MESSAGES = 50_000

log = structlog.get_logger()
T = TypeVar("T")


class Writer:
    def __init__(
        self, store: Store, streams: Streams, feed: ChangeFeed, metrics: Metrics, replica: str
    ) -> None:
        self._store, self._streams, self._feed, self._metrics = store, streams, feed, metrics
        self._replica = replica
        self._thread = ThreadPoolExecutor(1, "writer")
        self._stopping = False
        self._failed = False
        self._waiting_since: float | None = None
        self.windows: list[ClassifiedWindow] = []
        self.received: dict[Stream, int] = {}
        """The count of each stream that has brought something since the last write began."""
        self.stretches = Stretches()
        self.waiting = 0
        """Messages since the last write began, whatever they held. Streams pause at the limit."""
        metrics.store_up.set_function(lambda: self.healthy)

    @property
    def healthy(self) -> bool:
        """No deadline can end a call that a disk never answers, so that counts as a failure too."""
        return self._wrote_within(HUNG_SECONDS)

    @property
    def keeps_up(self) -> bool:
        """Whether what is stored is the present, give or take a moment."""
        return self._wrote_within(BEHIND_SECONDS)

    def _wrote_within(self, seconds: float) -> bool:
        since = self._waiting_since
        return not self._failed and (since is None or time.monotonic() - since < seconds)

    async def run(self) -> None:
        """Runs until `stop`, and then writes what is left."""
        next_sweep = next_heartbeat = 0.0
        while not self._stopping:
            now = time.monotonic()
            if now >= next_heartbeat:
                await self._heartbeat()
                next_heartbeat = now + HEARTBEAT_SECONDS
            await self._flush()
            if now >= next_sweep:
                self._feed.advance(await self._persist(self._sweep))
                next_sweep = now + SWEEP_SECONDS
            await asyncio.sleep(now + TICK_SECONDS - time.monotonic())
        await self._flush()
        await self._persist(lambda: self._beat(leaving=True))
        await self._persist(self._store.close)

    def stop(self) -> None:
        self._stopping = True

    async def _flush(self) -> None:
        windows, self.windows, self.waiting = self.windows, [], 0
        reports = self._streams.take_reports()
        covered, self.received = self.received, {}
        if windows or reports:
            self._feed.advance(await self._persist(lambda: self._write(windows, reports)))
        for stream, count in covered.items():
            stream.durable = count
        if stretches := self.stretches.take():
            await self._persist(lambda: self._cover(stretches))

    async def _heartbeat(self) -> None:
        await self._persist(self._beat)
        stored = await self._persist(lambda: devices.states_at(self._store, self._replica))
        self._streams.compare(stored)
        self._feed.revoke(await self._persist(lambda: credentials.revoked_digests(self._store)))
        for stream in self._streams:
            if stream.credential in self._feed.revoked:
                stream.end(revoked())

    async def _persist(self, work: Callable[[], T]) -> T:
        """Try until the store is back. All work is safe to repeat, even if it did commit."""
        while True:
            self._waiting_since = time.monotonic()
            try:
                result = await asyncio.get_running_loop().run_in_executor(self._thread, work)
            except StoreError as error:
                if not self._failed:
                    log.error("store failed; devices keep their windows", cause=str(error))
                self._failed = True
                await asyncio.sleep(RETRY_SECONDS)
            else:
                if self._failed:
                    log.warning("store is back")
                self._failed, self._waiting_since = False, None
                return result

    # The rest runs in the writer's thread.

    def _write(self, windows: list[ClassifiedWindow], reports: list[devices.Report]) -> int:
        store = self._store
        with self._metrics.commit.time(), store.writing() as revisions:
            gone = set(devices.report(store, revisions, self._replica, reports))
            began = record(store, revisions, windows)
            if gone:
                cut_off = [event for event in events.ongoing(store) if event.device in gone]
                events.end_events(store, revisions, cut_off)
        for event in began:
            self._metrics.count_event(event.label)
        return revisions.latest

    def _cover(self, stretches: list[coverage.Stretch]) -> None:
        with self._store.writing():
            coverage.save(self._store, stretches)

    def _sweep(self) -> int:
        """End the events that nothing extended in time, whichever replica heard them."""
        if events.overdue(self._store, now_us()):
            with self._store.writing() as revisions:
                events.end_events(self._store, revisions, events.overdue(self._store, now_us()))
        return self._store.revision()

    def _beat(self, leaving: bool = False) -> None:
        with self._store.writing() as revisions:
            devices.heartbeat(self._store, revisions, self._replica, leaving)
