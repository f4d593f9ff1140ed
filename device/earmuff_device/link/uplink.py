"""Sends the outbox to the cloud on its timetable, over as many calls as that takes."""

import logging
import math
import random
import threading
from collections import deque
from collections.abc import Iterator
from typing import Any

from earmuff.pipeline.features import HOP_SECONDS
from earmuff_device.clocks import TICK_SECONDS, now
from earmuff_device.link.connection import Link, grpc
from earmuff_device.spool.outbox import Outbox
from earmuff_device.spool.queue import START, Position
from earmuff_protos import metadata
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window
from earmuff_protos.v1.ingest_pb2_grpc import IngestStub

log = logging.getLogger(__name__)

BATCH_WINDOWS = 512
"""The most that leaves on one tick."""

SILENCE_SECONDS = 15.0
"""A call that owes an answer for this long is given up, even if its connection lives."""

_FIRST_BACKOFF_SECONDS, _LONGEST_BACKOFF_SECONDS = 0.2, 5.0
_IN_FLIGHT_BYTES = 8 << 20


class Call:
    """The sending half of one call. gRPC draws on `messages` from a thread of its own."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._in_flight: deque[Position] = deque()
        self._most_in_flight = _IN_FLIGHT_BYTES // (outbox.code_bytes + 512)
        self._cursor = START
        self.acknowledged = 0
        self.accepted = False
        self.over = False
        self.owed_since: float | None = now()

    def messages(self) -> Iterator[Window]:
        earliest = 0.0
        while batch := self._next_batch(earliest):
            gap = HOP_SECONDS if batch[0].flags & FLAG_STALLED else TICK_SECONDS
            earliest = (earliest if now() - earliest < gap / 2 else now()) + gap
            yield from batch

    def accept(self) -> None:
        with self._outbox.changed:
            self.accepted, self.owed_since = True, None
            self._outbox.changed.notify_all()

    def acknowledge(self, count: int) -> bool:
        """Take the cloud's count of durable messages, and say whether it has risen."""
        with self._outbox.changed:
            fresh = min(count - self.acknowledged, len(self._in_flight))
            if fresh <= 0:
                return False
            self._outbox.acknowledge([self._in_flight.popleft() for _ in range(fresh)][-1])
            self.acknowledged += fresh
            self.owed_since = now() if self._in_flight else None
            self._outbox.changed.notify_all()
            return True

    def end(self) -> None:
        with self._outbox.changed:
            self.over = True
            self._outbox.changed.notify_all()

    def _next_batch(self, earliest: float) -> list[Window]:
        """Wait for what is due next. An empty batch ends the call."""
        outbox = self._outbox
        with outbox.changed:
            while not self.over:
                room = min(self._most_in_flight - len(self._in_flight), BATCH_WINDOWS)
                wake = earliest if self.accepted and room else math.inf
                if wake <= now():
                    wake = outbox.release()
                    if batch := self._take(room):
                        self.owed_since = self.owed_since or now()
                        return batch
                if outbox.finished and self.accepted and self._cursor >= outbox.spool.end:
                    self.owed_since = self.owed_since or now()
                    break
                outbox.changed.wait(None if wake == math.inf else wake - now())
        return []

    def _take(self, room: int) -> list[Window]:
        outbox = self._outbox
        if found := outbox.read(self._cursor, room):
            self._cursor = found[-1][0]
            self._in_flight.extend(position for position, _ in found)
            return [window for _, window in found]
        if self._cursor < outbox.released:  # only damaged records lie between
            self._cursor = outbox.released
            if self._in_flight:
                self._in_flight[-1] = self._cursor
            else:
                outbox.acknowledge(self._cursor)
        if not outbox.stalled:
            return []
        self._in_flight.append(self._cursor)
        start_us = round(now() * 1e6) + outbox.wall.offset_us()
        zeros = {"recording": bytes(16), "code": bytes(outbox.code_bytes)}
        return [Window(index=0, start_us=start_us, flags=FLAG_STALLED, **zeros)]


class Uplink:
    """`run` returns when the finished outbox is acknowledged, the cloud refuses, or on `stop`.

    A `live` device outlasts refusals that an operator can put right on the cloud, once it has been
    accepted.
    """

    def __init__(self, link: Link, encoder_hash: str, outbox: Outbox, live: bool) -> None:
        self._link = link
        self._outbox = outbox
        self._live = live
        self._metadata = metadata.stream_metadata(link.name, encoder_hash, link.credential)
        self._stopped = threading.Event()
        self._call = Call(outbox)
        self._rpc: Any = None
        self._reported: grpc.StatusCode | None = None
        self.failure = link.unreachable("no answer")
        self.ever_accepted = threading.Event()
        self.last_progress = now()

    @property
    def connected(self) -> bool:
        return self._call.accepted and not self._call.over

    def run(self) -> None:
        backoff = _FIRST_BACKOFF_SECONDS
        while not self._stopped.is_set():
            code, details = self._make_call()
            if self._stopped.is_set() or (self._outbox.finished and not len(self._outbox)):
                return
            self.failure = self._link.explain(code, details)
            seen = self.ever_accepted.is_set()
            if self.failure.barred or (self.failure.refused and not (self._live and seen)):
                return
            if (self._live or seen) and code != self._reported:
                log.warning("%s; spooling, and trying again", self.failure.message)
                self._reported = code
            self._outbox.spool.sync()
            if self._call.acknowledged:
                backoff = _FIRST_BACKOFF_SECONDS
            self._stopped.wait(backoff * random.uniform(0.5, 1))
            backoff = min(backoff * 2, _LONGEST_BACKOFF_SECONDS)

    def watch(self) -> None:
        """Call this now and then, from another thread."""
        owed_since = self._call.owed_since
        if self._rpc and owed_since and now() - owed_since > SILENCE_SECONDS:
            self._rpc.cancel()
        elif self.connected and not owed_since:
            self.last_progress = now()

    def stop(self) -> None:
        self._stopped.set()
        if self._rpc:
            self._rpc.cancel()

    def _make_call(self) -> tuple[grpc.StatusCode, str]:
        call = self._call = Call(self._outbox)
        with self._link.open_channel() as channel:
            asked = now()
            rpc = self._rpc = IngestStub(channel).Stream(call.messages(), metadata=self._metadata)
            try:
                opening = dict(rpc.initial_metadata() or ())
                if metadata.ACCEPTED in opening:
                    self._accept(opening, asked)
                for ack in rpc:
                    if call.acknowledge(ack.count):
                        self.last_progress = now()
            except grpc.RpcError:
                pass  # the call holds its own code and details
            finally:
                call.end()
            if rpc.code() == grpc.StatusCode.CANCELLED:
                return rpc.code(), "it stopped answering"
            return rpc.code(), rpc.details() or "it ended the stream"

    def _accept(self, opening: dict[str, str], asked: float) -> None:
        if (time_us := opening.get(metadata.TIME_US, "")).isdecimal():
            self._outbox.wall.hear(int(time_us), asked)
        if self._reported:
            log.info("connected to the cloud at %s", self._link.cloud)
        elif not self.ever_accepted.is_set():
            self.last_progress = now()
        self._reported, self.failure = None, self._link.unreachable("it stopped answering")
        self._call.accept()
        self.ever_accepted.set()
