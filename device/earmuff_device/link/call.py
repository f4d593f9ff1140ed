"""One gRPC call, which sends an outbox's backlog, or else the rest of it on its timetable."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from earmuff.pipeline.features import HOP_SECONDS
from earmuff_device.clocks import TICK_SECONDS, now
from earmuff_device.link.connection import Failure, Link, grpc
from earmuff_device.spool.outbox import Outbox
from earmuff_device.spool.queue import START, Position
from earmuff_protos import metadata
from earmuff_protos.metadata import Kind
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window
from earmuff_protos.v1.ingest_pb2_grpc import IngestStub

BATCH_WINDOWS = 512
"""The most that leaves on one tick."""

SILENCE_SECONDS = 15.0
"""A call that owes an answer for this long is given up, even if its connection lives."""

_IN_FLIGHT_BYTES = 8 << 20


class Call:
    """It has a connection of its own. gRPC draws the messages from a further thread."""

    def __init__(self, link: Link, outbox: Outbox, kind: Kind) -> None:
        self._link, self._outbox, self._kind = link, outbox, kind
        self._in_flight: deque[Position] = deque()
        self._most_in_flight = _IN_FLIGHT_BYTES // (outbox.code_bytes + 512)
        self._start = self._cursor = START
        self._owed_since: float | None = now()
        self._rpc: Any = None
        self._over = False
        self.accepted = False
        self.acknowledged = 0
        self.last_progress = -math.inf

    @property
    def connected(self) -> bool:
        return self.accepted and not self._over

    def run(self, on_accept: Callable[[], None] = lambda: None) -> Failure:
        """Returns why it ended, which matters only if something is left to send."""
        link, outbox = self._link, self._outbox
        opening = metadata.stream_metadata(
            link.name, outbox.encoder_hash, link.credential, self._kind, outbox.table
        )
        with link.open_channel() as channel:
            asked = now()
            rpc = self._rpc = IngestStub(channel).Stream(self._messages(), metadata=opening)
            try:
                answer = dict(rpc.initial_metadata() or ())
                if metadata.ACCEPTED in answer:
                    if (time_us := answer.get(metadata.TIME_US, "")[:20]).isdecimal():
                        outbox.wall.hear(int(time_us), asked)
                    self._accept()
                    on_accept()
                for ack in rpc:
                    if ack.HasField("time_us"):
                        outbox.wall.hear(ack.time_us)
                    self._acknowledge(ack.count)
            except grpc.RpcError:
                pass  # the call holds its own code and details
            finally:
                self.end()
            return link.explain(rpc.code(), rpc.details() or "it ended the stream")

    def watch(self) -> None:
        """Call this now and then, from another thread."""
        owed_since = self._owed_since
        if owed_since and now() - owed_since > SILENCE_SECONDS:
            self.cancel()
        elif self.connected and not owed_since:
            self.last_progress = now()

    def cancel(self) -> None:
        if self._rpc:
            self._rpc.cancel()
        self.end()

    def end(self) -> None:
        with self._outbox.changed:
            self._over = True
            self._outbox.changed.notify_all()

    def _accept(self) -> None:
        with self._outbox.changed:
            if self._kind == "live":
                self._outbox.overtake()
            if self._kind != "backlog":
                self._start = self._cursor = self._outbox.backlog_end
            self.accepted, self._owed_since = True, None
            self._outbox.changed.notify_all()

    def _acknowledge(self, count: int) -> None:
        """Take the cloud's count of durable messages."""
        with self._outbox.changed:
            fresh = min(count - self.acknowledged, len(self._in_flight))
            if fresh <= 0:
                return
            if len(self._in_flight) >= self._most_in_flight:
                self._outbox.changed.notify_all()
            last = [self._in_flight.popleft() for _ in range(fresh)][-1]
            self._outbox.spool.acknowledge(self._start, last)
            self.acknowledged += fresh
            self.last_progress = now()
            self._owed_since = now() if self._in_flight else None

    def _messages(self) -> Iterator[Window]:
        earliest = 0.0
        while batch := self._next_batch(earliest):
            gap = HOP_SECONDS if batch[0].flags & FLAG_STALLED else TICK_SECONDS
            earliest = (earliest if now() - earliest < gap / 2 else now()) + gap
            yield from batch

    def _next_batch(self, earliest: float) -> list[Window]:
        """Wait for what is due next. An empty batch ends the call."""
        outbox, backlog = self._outbox, self._kind == "backlog"
        with outbox.changed:
            while not self._over:
                room = min(self._most_in_flight - len(self._in_flight), BATCH_WINDOWS)
                wake = outbox.release()
                until = outbox.backlog_end if backlog else outbox.released
                if not (self.accepted and room):
                    wake = math.inf
                elif now() < earliest:
                    waiting = outbox.stalled or self._cursor < until
                    wake = earliest if waiting else max(wake, earliest)
                elif batch := self._take(until, room):
                    self._owed_since = self._owed_since or now()
                    return batch
                end = outbox.backlog_end if backlog else outbox.spool.end
                if (backlog or outbox.finished) and self.accepted and self._cursor >= end:
                    self._owed_since = self._owed_since or now()
                    break
                outbox.changed.wait(None if wake == math.inf else wake - now())
        return []

    def _take(self, until: Position, room: int) -> list[Window]:
        outbox = self._outbox
        if found := outbox.read(self._cursor, until, room):
            self._cursor = found[-1][0]
            self._in_flight.extend(position for position, _ in found)
            return [window for _, window in found]
        if self._cursor < until:  # only damaged records lie between
            self._cursor = until
            if self._in_flight:
                self._in_flight[-1] = until
            else:
                outbox.spool.acknowledge(self._start, until)
        if self._kind == "backlog" or not outbox.stalled:
            return []
        self._in_flight.append(self._cursor)
        start_us = round(now() * 1e6) + outbox.wall.offset_us()
        zeros = {"recording": bytes(16), "code": bytes(outbox.code_bytes)}
        return [Window(index=0, start_us=start_us, flags=FLAG_STALLED, **zeros)]
