"""Tells each stream what is durable, at times that never depend on what its messages held."""

import asyncio
import math

from grpc.aio import ServicerContext

from earmuff_cloud.ingest.streams import Stream, Streams
from earmuff_cloud.ingest.writer import TICK_SECONDS
from earmuff_cloud.times import now_us
from earmuff_protos.transport import ACK_SECONDS, CROWDED_ACK_SECONDS
from earmuff_protos.v1.ingest_pb2 import Ack

FAST_WINDOWS = 16
"""A stream that brings so many windows in `ACK_SECONDS` is not live, and is answered each tick."""

_ACKS_PER_SECOND = 600  # one costs as much as two windows


class Acknowledgements:
    """Streams that are due within a tick share one timer."""

    def __init__(self, streams: Streams) -> None:
        self._streams = streams
        self._due: dict[int, list[asyncio.Event]] = {}

    async def send(self, stream: Stream, context: ServicerContext) -> None:
        """Until the stream has ended, and all that it brought is durable."""
        clock, woken = asyncio.get_running_loop().time, asyncio.Event()
        stream.ended.add_done_callback(lambda _: woken.set())
        counted, due = 0, clock()
        fast_until = due + TICK_SECONDS
        while True:
            gap = TICK_SECONDS if due < fast_until else self._usual_gap()
            due = max(due + gap, clock())
            self._wake(woken, due)
            await woken.wait()
            if stream.ended.done():
                break
            woken.clear()
            await context.write(Ack(count=stream.durable, time_us=now_us()))
            if stream.received - counted >= FAST_WINDOWS * max(gap / ACK_SECONDS, 1):
                fast_until = due + ACK_SECONDS
            counted = stream.received
        await asyncio.sleep(2 * TICK_SECONDS)
        while stream.durable < stream.received:
            await asyncio.sleep(2 * TICK_SECONDS)
        await context.write(Ack(count=stream.durable, time_us=now_us()))

    def _usual_gap(self) -> float:
        return min(max(len(self._streams) / _ACKS_PER_SECOND, ACK_SECONDS), CROWDED_ACK_SECONDS)

    def _wake(self, event: asyncio.Event, when: float) -> None:
        tick = math.ceil(when / TICK_SECONDS)
        if tick not in self._due:
            asyncio.get_running_loop().call_at(tick * TICK_SECONDS, self._ring, tick)
        self._due.setdefault(tick, []).append(event)

    def _ring(self, tick: int) -> None:
        for event in self._due.pop(tick):
            event.set()
