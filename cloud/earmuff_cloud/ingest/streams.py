"""The streams that are open in this process, and what they say about their devices."""

import asyncio
import time
from collections.abc import Iterator

from grpc import StatusCode

from earmuff_cloud.access.checks import Refusal
from earmuff_cloud.ingest.models import Model
from earmuff_cloud.settings import MAX_STREAMS_PER_DEVICE
from earmuff_cloud.store.devices import Report, State

SILENT_SECONDS = 10
"""A device sends whatever it hears, so one that is connected and sends nothing has stalled."""


class Stream:
    def __init__(self, device: str, model: Model, credential: str | None) -> None:
        self.device = device
        self.model = model
        self.credential = credential
        self.received = 0
        self.durable = 0
        """How many of the messages received a crash can no longer lose."""
        self.stalled = False
        self.heard_at = time.monotonic()
        self.ended: asyncio.Future[Refusal | None] = asyncio.get_running_loop().create_future()

    def end(self, refusal: Refusal | None = None) -> None:
        if not self.ended.done():
            self.ended.set_result(refusal)


class Streams:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._by_device: dict[str, list[Stream]] = {}
        self._all: set[Stream] = set()
        self._changed: dict[str, Stream] = {}
        self._connected: set[str] = set()

    def __iter__(self) -> Iterator[Stream]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def add(self, stream: Stream) -> None:
        if len(self._all) >= self._limit:
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED,
                f"the cloud is full at {self._limit} streams; raise its --max-streams",
            )
        if len(self._by_device.get(stream.device, ())) >= MAX_STREAMS_PER_DEVICE:
            raise Refusal(
                StatusCode.RESOURCE_EXHAUSTED,
                f"'{stream.device}' already has {MAX_STREAMS_PER_DEVICE} streams;"
                " give each device its own name",
            )
        self._all.add(stream)
        self._by_device.setdefault(stream.device, []).append(stream)
        self._connected.add(stream.device)
        self.changed(stream)

    def remove(self, stream: Stream) -> None:
        self._all.remove(stream)
        self._by_device[stream.device].remove(stream)
        if not self._by_device[stream.device]:
            del self._by_device[stream.device]
        self.changed(stream)

    def changed(self, stream: Stream) -> None:
        self._changed[stream.device] = stream

    def compare(self, stored: dict[str, State]) -> None:
        """Mark the devices whose stored state is not what their streams say."""
        now = time.monotonic()
        for name, streams in self._by_device.items():
            if stored.get(name) != _state(streams, now):
                self.changed(streams[-1])

    def take_reports(self) -> list[Report]:
        now, reports = time.monotonic(), []
        for name, last in self._changed.items():
            streams = self._by_device.get(name, [])
            model = (streams[-1] if streams else last).model
            state, connected = _state(streams, now), name in self._connected
            reports.append(Report(name, state, model.name, model.event_labels, connected))
        self._changed, self._connected = {}, set()
        return reports


def _state(streams: list[Stream], now: float) -> State:
    for stream in streams:
        if not stream.stalled and now - stream.heard_at < SILENT_SECONDS:
            return "online"
    return "stalled" if streams else "offline"
