"""The streams that are open in this process, and what they say about their devices."""

import asyncio
import time
from collections.abc import Iterator

from grpc import StatusCode

from earmuff_cloud.access.checks import Refusal
from earmuff_cloud.ingest.models import Model
from earmuff_cloud.settings import MAX_STREAMS_PER_DEVICE
from earmuff_cloud.store.devices import Report, State
from earmuff_protos.metadata import Kind

SILENT_SECONDS = 10
"""A device sends whatever it hears, so one that is connected and sends nothing has stalled."""

ABANDONED_SECONDS = 4
"""A live stream that is silent for so long yields its name, as after its device's power cut."""

_IN_FLIGHT_SECONDS = 1
_NEWCOMER_SECONDS = 10


class Stream:
    def __init__(
        self, device: str, model: Model, credential: str | None, kind: Kind | None
    ) -> None:
        self.device = device
        self.model = model
        self.credential = credential
        self.kind = kind
        self.speaks = kind != "backlog"
        """Whether it sets its device's state and model. A replay beside a live stream does not."""
        self.received = 0
        self.durable = 0
        """How many of the messages received a crash can no longer lose."""
        self.stalled = False
        self._past, self._next = b"", (b"", 0)
        self.opened_at = self.heard_at = time.monotonic()
        self.displaced_at: float | None = None
        """When its device was first found to be at another replica."""
        self.ended: asyncio.Future[Refusal | None] = asyncio.get_running_loop().create_future()

    def classify(self, recording: bytes, index: int, code: bytes) -> dict[str, float]:
        """With the codes before it, as far as this stream brought them in an unbroken row."""
        if not self.model.past_bytes:
            return self.model.classify(code)
        past = self._past if (recording, index) == self._next else b""
        scores = self.model.classify(code, past)
        self._past, self._next = (past + code)[-self.model.past_bytes :], (recording, index + 1)
        return scores

    def end(self, refusal: Refusal | None = None) -> None:
        if not self.ended.done():
            self.ended.set_result(refusal)

    def name_taken(self) -> Refusal:
        return Refusal(
            StatusCode.ALREADY_EXISTS,
            f"another live device is already connected as '{self.device}';"
            " stop it, or give each device its own name",
        )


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

    async def add(self, stream: Stream) -> None:
        """A live stream waits to see whether another of its name is alive, or only left open."""
        while stream.kind == "live" and (holder := self._live(stream.device)):
            if holder.heard_at > stream.opened_at + _IN_FLIGHT_SECONDS:
                raise stream.name_taken()
            if time.monotonic() - holder.heard_at > ABANDONED_SECONDS:
                holder.end(Refusal(StatusCode.UNAVAILABLE, "a newer stream has taken this name"))
            else:
                await asyncio.sleep(0.1)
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
        named = self._by_device.setdefault(stream.device, [])
        named.append(stream)
        if any(other.kind in ("live", None) for other in named):
            for other in named:
                other.speaks &= other.kind != "replay"
        if stream.speaks:
            self._connected.add(stream.device)
        self.changed(stream)

    def remove(self, stream: Stream) -> None:
        self._all.remove(stream)
        self._by_device[stream.device].remove(stream)
        if not self._by_device[stream.device]:
            del self._by_device[stream.device]
        self.changed(stream)

    def changed(self, stream: Stream) -> None:
        if stream.speaks:
            self._changed[stream.device] = stream

    def compare(self, stored: dict[str, State]) -> None:
        """Mark the devices whose state, as stored for this replica, differs from their streams'."""
        now = time.monotonic()
        for name in self._by_device.keys() - self._connected:
            streams = self._speakers(name)
            for stream in streams:
                if name not in stored:
                    self._displaced(stream, now)
                else:
                    stream.displaced_at = None
            if streams and stored.get(name) != _state(streams, now):
                self.changed(streams[-1])

    def take_reports(self) -> list[Report]:
        now, reports = time.monotonic(), []
        for name, last in self._changed.items():
            streams = self._speakers(name)
            latest = streams[-1] if streams else last
            model, state = latest.model, _state(streams, now)
            how = name in self._connected, latest.kind == "replay"
            reports.append(Report(name, state, model.name, model.event_labels, *how))
        self._changed, self._connected = {}, set()
        return reports

    def _displaced(self, stream: Stream, now: float) -> None:
        """If a live stream goes on, two devices share its name. The older takes the name back."""
        if stream.kind == "replay":
            stream.speaks = False
        elif stream.displaced_at is None:
            stream.displaced_at = now
        elif stream.kind == "live" and stream.heard_at > stream.displaced_at + _IN_FLIGHT_SECONDS:
            if stream.displaced_at - stream.opened_at < _NEWCOMER_SECONDS:
                stream.end(stream.name_taken())
            else:
                self._connected.add(stream.device)

    def _speakers(self, name: str) -> list[Stream]:
        return [stream for stream in self._by_device.get(name, ()) if stream.speaks]

    def _live(self, name: str) -> Stream | None:
        streams = self._speakers(name)
        return next((s for s in streams if s.kind == "live" and not s.ended.done()), None)


def _state(streams: list[Stream], now: float) -> State:
    for stream in streams:
        if not stream.stalled and now - stream.heard_at < SILENT_SECONDS:
            return "online"
    return "stalled" if streams else "offline"
