"""Lets readers follow the store's changes. Each keeps only its own place, so none holds up any."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from grpc import StatusCode

from earmuff_cloud.access.checks import Refusal
from earmuff_cloud.settings import MAX_WATCHERS
from earmuff_cloud.store import devices, events
from earmuff_cloud.store.database import Store

IDLE_SECONDS = 5


class Changes(NamedTuple):
    revision: int
    events: list[events.StoredEvent]
    devices: list[devices.Device]


class ChangeFeed:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._moved = asyncio.Event()
        self._watchers = 0
        self._closed = False
        self.revision = store.revision()
        self.revoked: set[str] = set()
        """The digests of revoked credentials, whose watches must end."""

    def advance(self, revision: int) -> None:
        if revision != self.revision:
            self.revision = revision
            self._wake()

    def revoke(self, digests: set[str]) -> None:
        if digests != self.revoked:
            self.revoked = digests
            self._wake()

    def close(self) -> None:
        self._closed = True
        self._moved.set()

    def _wake(self) -> None:
        if not self._closed:
            self._moved.set()
            self._moved = asyncio.Event()

    async def wait_past(self, revision: int, seconds: float = IDLE_SECONDS) -> None:
        """Return once there is a later revision, or after so long."""
        if self.revision <= revision:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._moved.wait()

    @contextmanager
    def watcher(self) -> Iterator[None]:
        if self._watchers >= MAX_WATCHERS:
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED, f"{MAX_WATCHERS} watch already; close one of them"
            )
        self._watchers += 1
        try:
            yield
        finally:
            self._watchers -= 1

    async def follow(self, after: int, credential: str | None = None) -> AsyncIterator[Changes]:
        """Changes after a revision, with an empty one now and then to show that the link lives."""
        while True:
            await self.wait_past(after)
            if self._closed or credential in self.revoked:
                return
            changes = Changes(after, [], [])
            if self.revision > after:
                changes = await asyncio.to_thread(self.read, after, self.revision)
            yield changes
            after = changes.revision

    def read(self, after: int, upto: int) -> Changes:
        changed = events.changed_between(self._store, after, upto)
        if len(changed) == events.PAGE_ROWS:
            upto = changed[-1].revision
        return Changes(upto, changed, devices.changed_between(self._store, after, upto))
