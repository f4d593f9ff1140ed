"""Sends a source's windows to the cloud, over as many calls as that takes."""

import logging
import random
import threading

from earmuff_device.clocks import now
from earmuff_device.link.call import Call
from earmuff_device.link.connection import Link, grpc
from earmuff_device.spool.outbox import Outbox
from earmuff_protos.metadata import Kind

log = logging.getLogger(__name__)

_FIRST_BACKOFF_SECONDS = 0.2
_LONGEST_BACKOFF_SECONDS = 2.0  # so that an alarm reaches a cloud within 3 s of its return
_NEWCOMER_SECONDS = 30.0
_SYNC_SECONDS = 5.0


class Uplink:
    """`run` returns when the finished outbox is `delivered`, the cloud refuses, or on `stop`.

    A `live` device outlasts refusals that an operator can put right on the cloud, once it has been
    accepted. Of two that share a name, the one that has only just started gives up.
    """

    def __init__(self, link: Link, outbox: Outbox, live: bool) -> None:
        self._link, self._outbox = link, outbox
        self._kind: Kind = "live" if live else "replay"
        self._stopped = threading.Event()
        self._call = Call(link, outbox, self._kind)
        self._reported: grpc.StatusCode | None = None
        self._began = self.last_progress = now()
        self.failure = link.unreachable("no answer")
        self.ever_accepted = threading.Event()
        self.news = threading.Event()
        """Set whenever a call is accepted."""

    @property
    def connected(self) -> bool:
        return self._call.connected

    @property
    def delivered(self) -> bool:
        """Whether the source has ended, and the cloud has all but the backlog."""
        with self._outbox.changed:
            return self._outbox.finished and len(self._outbox) == self._outbox.backlog

    def run(self) -> None:
        backoff, next_sync = _FIRST_BACKOFF_SECONDS, 0.0
        while not self._stopped.is_set():
            self._call = Call(self._link, self._outbox, self._kind)
            failure = self._call.run(self._accepted)
            if self._stopped.is_set() or self.delivered:
                return
            self.failure, live, seen = failure, self._kind == "live", self.ever_accepted.is_set()
            taken = failure.code == grpc.StatusCode.ALREADY_EXISTS
            endured = now() - self._began > _NEWCOMER_SECONDS if taken else live and seen
            if failure.barred or (failure.refused and not endured):
                return
            if (live or seen) and failure.code != self._reported:
                log.warning("%s; spooling, and trying again", failure.message)
                self._reported = failure.code
            if now() >= next_sync:
                self._outbox.spool.sync()
                next_sync = now() + _SYNC_SECONDS
            if self._call.acknowledged:
                backoff = _FIRST_BACKOFF_SECONDS
            self._stopped.wait(backoff * random.uniform(0.5, 1))
            backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)

    def watch(self) -> None:
        """Call this now and then, from another thread."""
        self._call.watch()
        self.last_progress = max(self.last_progress, self._call.last_progress)

    def stop(self) -> None:
        self._stopped.set()
        self._call.cancel()

    def _accepted(self) -> None:
        if self._reported:
            log.info("connected to the cloud at %s", self._link.cloud)
        elif not self.ever_accepted.is_set():
            self.last_progress = now()
        self._reported, self.failure = None, self._link.unreachable("it stopped answering")
        self.ever_accepted.set()
        self.news.set()
