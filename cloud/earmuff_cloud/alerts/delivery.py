"""Keeps one receiver served from its queue in the store, by one replica at a time."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from earmuff_cloud.alerts.attempts import RETRY_SECONDS, Attempts, Send, Undelivered
from earmuff_cloud.state import Cloud
from earmuff_cloud.store import alerts, deliveries
from earmuff_cloud.store.alerts import Alert
from earmuff_cloud.store.database import StoreError
from earmuff_cloud.store.events import StoredEvent
from earmuff_cloud.times import now_us, steady_us

POLL_SECONDS = 0.5

T = TypeVar("T")


class _TakenOver(Exception):
    pass


class Delivery:
    def __init__(self, cloud: Cloud, kind: str, address: str, origin: str) -> None:
        """`address` may hold a secret, so the store knows the receiver by its hash.

        A cloud that starts takes the receiver at once, since its last owner has most likely died.
        It does so before any stream opens, so that a new receiver misses nothing.
        """
        digest = hashlib.sha256(address.encode()).hexdigest()
        self._cloud, self._store = cloud, cloud.store
        self._key, self._name = f"{kind}:{digest}", f"{origin}#{digest[:6]}"
        self._thread = ThreadPoolExecutor(1, "alerts")  # so that no reader is ahead in line
        self.receiver = deliveries.claim(cloud.store, self._key, self._name, cloud.replica)
        self.attempts = attempts = Attempts(cloud.metrics, kind, self._name)
        attempts.failure = self.receiver.failure
        cloud.failures[self._key] = lambda: attempts.failure
        up = cloud.metrics.receiver_up.labels(kind, self._name)
        up.set_function(lambda: attempts.failure is None)

    async def run(self, connect: Callable[[], Awaitable[None]]) -> None:
        """`connect` connects, and calls `serve`."""
        while True:
            pause = POLL_SECONDS
            try:
                if self._cloud.writer.healthy and await self.ask(self._claim):
                    await self._exchange()
                    await connect()
            except* Undelivered as errors:
                for error in errors.exceptions:
                    self.attempts.failed(Undelivered(str(error)))
                if self.receiver.test_id:
                    self.attempts.tested[self.receiver.test_id] = self.attempts.failure
                pause = RETRY_SECONDS
            except* (StoreError, _TakenOver):
                pass
            await asyncio.sleep(pause)

    async def serve(self, send: Send, prepare: Callable[[], Awaitable[None]] | None = None) -> None:
        """Send what is due, for ever. `prepare` comes before each round."""
        feed = self._cloud.feed
        async with asyncio.TaskGroup() as group:
            while True:
                seen = feed.revision
                due = await self._exchange()
                if prepare:
                    await prepare()
                if not await self.attempts.start(due, send, group):
                    await feed.wait_past(seen, POLL_SECONDS)

    async def ask(self, work: Callable[..., T], *arguments: Any) -> T:
        """Use the store."""
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)

    async def _exchange(self) -> list[Alert]:
        """Store what came of the attempts, and return what is due."""
        attempts = self.attempts
        ended, tested, busy = dict(attempts.ended), dict(attempts.tested), set(attempts.open)
        due, any_failed = await self.ask(self._settle, ended, tested, busy, attempts.failure)
        for number in ended:
            del attempts.ended[number]
        for number in tested:
            del attempts.tested[number]
        if attempts.last_worked and not (any_failed or any(attempts.ended.values())):
            attempts.failure = None
        if (test := self.receiver.test_id) and test not in busy:
            event = StoredEvent(test, test, "test", "test", now := now_us(), now, 1.0, None)
            due.insert(0, Alert(event, test=True))
        return due

    # The rest runs in this receiver's thread.

    def _claim(self) -> bool:
        store, replica = self._store, self._cloud.replica
        known = deliveries.find(store, self._key)
        if known and known.replica == replica:
            return True
        if known and known in deliveries.served(store):
            self.attempts.failure = known.failure
            return False
        deliveries.claim(store, self._key, self._name, replica, after=self.receiver.event_id)
        return True

    def _settle(
        self,
        ended: dict[int, Alert | None],
        tested: dict[int, str | None],
        busy: set[int],
        failure: str | None,
    ) -> tuple[list[Alert], bool]:
        store, key = self._store, self._key
        if ended:
            done = [number for number, again in ended.items() if again is None]
            alerts.settle(store, key, done, list(filter(None, ended.values())))
        for number, result in tested.items():
            deliveries.note_test(store, key, number, result)
        receiver = deliveries.find(store, key)
        if receiver is None or receiver.replica != self._cloud.replica:
            raise _TakenOver
        if receiver.failure != failure:
            deliveries.note_failure(store, key, failure)
        self.receiver = alerts.enqueue(store, receiver)
        any_failed = failure is not None and alerts.any_failed(store, key)
        return alerts.due(store, key, steady_us(), busy), any_failed
