"""Many live devices on one cloud that is held to one core, over TLS on loopback.

Each device has its own connection and credential, and starts an event about once a minute. The
generator speaks HTTP/2 itself, since thousands of gRPC channels would need more CPU than the cloud.
"""

import argparse
import asyncio
import gc
import os
import random
import resource
import ssl
import struct
import tempfile
import time
import urllib.request
from base64 import b64encode
from pathlib import Path

import hpack
from prometheus_client.parser import text_string_to_metric_families

from earmuff.bundle import load_bundle
from earmuff.pipeline.features import HOP_SECONDS, WINDOW_SECONDS
from earmuff_cloud.access.certificates import authority_pem
from earmuff_cloud.store import credentials, events
from earmuff_cloud.store.database import open_store
from earmuff_experiments.processes import start_cloud
from earmuff_protos.address import parse_address
from earmuff_protos.metadata import stream_metadata
from earmuff_protos.transport import TLS_NAME
from earmuff_protos.v1.ingest_pb2 import Ack, Window

DATA, HEADERS, SETTINGS, PING = 0, 1, 4, 6
END_STREAM = ACK = 1
END_HEADERS = 4
ACK_BYTES = Ack(count=0, time_us=0).ByteSize()
SLOTS = 100
WARM_UP_HOPS = 16  # those that connected first were silent meanwhile, and come back online
EVENT_WINDOWS, REST_WINDOWS, MEAN_GAP_WINDOWS = 6, 20, 100


def frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


class Device(asyncio.Protocol):
    """A run is too short to use up HTTP/2's first window, so there is no flow control."""

    def __init__(self, name: str, credential: str, bundle) -> None:
        opening = stream_metadata(name, bundle.encoder_hash, credential)
        self.headers = [
            *((":method", "POST"), (":scheme", "https"), (":authority", TLS_NAME)),
            *((":path", "/earmuff.v1.Ingest/Stream"), ("te", "trailers")),
            ("content-type", "application/grpc"),
            *((key, b64encode(value) if key.endswith("-bin") else value) for key, value in opening),
        ]
        self.random, self.classes = random.Random(name), len(bundle.labels)
        self.window = Window(recording=self.random.randbytes(16), flags=0)
        self.sent = self.acknowledged = self.events = self.code = 0
        self.event_at = -EVENT_WINDOWS - REST_WINDOWS
        self.accepted, self.buffer = asyncio.Event(), b""

    def connection_made(self, transport) -> None:
        self.write, self.abort = transport.write, transport.abort
        headers = frame(HEADERS, END_HEADERS, 1, hpack.Encoder().encode(self.headers))
        self.write(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS, 0, 0) + headers)

    def data_received(self, data: bytes) -> None:
        data = self.buffer + data
        while len(data) >= (end := 9 + int.from_bytes(data[:3])):
            kind, flags, payload, data = data[3], data[4], data[9:end], data[end:]
            if kind == DATA and payload:
                self.acknowledged = Ack.FromString(payload[-ACK_BYTES:]).count
            elif kind == HEADERS:
                self.accepted.set()
            elif kind in (SETTINGS, PING) and not flags & ACK:
                self.write(frame(kind, ACK, 0, payload if kind == PING else b""))
        self.buffer = data

    def send(self, due: float) -> None:
        """The window is stamped with when it was due, so a late generator counts against us."""
        rested = self.sent >= self.event_at + EVENT_WINDOWS + REST_WINDOWS
        if rested and self.random.random() < 1 / MEAN_GAP_WINDOWS:
            self.event_at, self.code = self.sent, 1 << self.random.randrange(self.classes - 1)
            self.events += 1
        window = self.window
        window.index, window.start_us = self.sent, round((due - WINDOW_SECONDS) * 1e6)
        window.code = struct.pack("<I", self.code * (self.sent < self.event_at + EVENT_WINDOWS))
        message = window.SerializeToString()
        self.write(frame(DATA, 0, 1, struct.pack(">BI", 0, len(message)) + message))
        self.sent += 1


def scrape(url: str) -> dict[str, float]:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"{url}/metrics") as response:
        families = text_string_to_metric_families(response.read().decode())
    return {s.name + s.labels.get("le", ""): s.value for f in families for s in f.samples}


async def play(devices: list[Device], started: dict, authority: bytes, seconds: int):
    loop, address = asyncio.get_running_loop(), parse_address(started["listen"])
    tls = ssl.create_default_context(cadata=authority.decode())
    tls.set_alpn_protocols(["h2"])
    gate = asyncio.Semaphore(100)

    async def connect(device: Device) -> None:
        async with gate:
            await loop.create_connection(
                lambda: device, *address, ssl=tls, server_hostname=TLS_NAME
            )
            await device.accepted.wait()

    gc.disable()  # its pauses would count against the cloud
    began = time.time()
    async with asyncio.timeout(300):
        await asyncio.gather(*map(connect, devices))
    print(f"{len(devices)} devices connected in {time.time() - began:.1f} s")
    began, scrapes, spent = time.time(), [], time.process_time()
    for step in range((WARM_UP_HOPS + round(seconds / HOP_SECONDS)) * SLOTS):
        due = began + step * HOP_SECONDS / SLOTS
        await asyncio.sleep(due - time.time())
        for device in devices[step % SLOTS :: SLOTS]:
            device.send(due)
        if step == WARM_UP_HOPS * SLOTS:
            scrapes.append(loop.run_in_executor(None, scrape, started["http"]))
    scrapes.append(loop.run_in_executor(None, scrape, started["http"]))
    print(f"generator: {(time.process_time() - spent) / (time.time() - began):.0%} of its core")
    async with asyncio.timeout(300):
        while any(device.acknowledged < device.sent for device in devices):
            await asyncio.sleep(0.5)
        # Ages are read last, so that windows which were still queued count as late.
        scrapes.append(loop.run_in_executor(None, scrape, started["http"]))
        found = await asyncio.gather(*scrapes)
    for device in devices:
        device.abort()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=5000, help="at most 10,000")
    parser.add_argument("--seconds", type=int, default=30, help="at most 300")
    parser.add_argument("--model", default="home", help="a bundle that sends sets of classes")
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database")
    options = parser.parse_args()
    if not (0 < options.devices <= 10_000 and 0 < options.seconds <= 300):
        parser.error("--devices or --seconds is out of range")
    resource.setrlimit(
        resource.RLIMIT_NOFILE,
        (options.devices + 100, resource.getrlimit(resource.RLIMIT_NOFILE)[1]),
    )
    bundle, cores = load_bundle(options.model), sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store = open_store(folder, options.database)
        names = [f"device-{i}" for i in range(options.devices)]
        with store.writing():
            devices = [Device(n, credentials.issue(store, n, "device"), bundle) for n in names]
        arguments = [
            "--model",
            options.model,
            *["--database", options.database] * bool(options.database),
        ]
        os.sched_setaffinity(0, cores[:1])  # the cloud inherits it
        with start_cloud(folder, "--log-level=error", *arguments) as cloud:
            started = cloud.ready()
            os.sched_setaffinity(0, cores[1:] or cores)
            first, end, last = asyncio.run(
                play(devices, started, authority_pem(folder), options.seconds)
            )
        stored = sum(map(len, events.pages(store, events.Filter())))

    age = "earmuff_window_age_seconds"
    windows = last[f"{age}_count"] - first[f"{age}_count"]
    cpu = end["process_cpu_seconds_total"] - first["process_cpu_seconds_total"]
    print(f"{windows:.0f} windows in {options.seconds} s; load average {os.getloadavg()[0]:.1f}")
    for limit in (0.01, 0.05, 0.25, 1.0):
        within = last[f"{age}_bucket{limit}"] - first[f"{age}_bucket{limit}"]
        print(f"classified within {limit * 1000:4.0f} ms: {within / windows:.2%}")
    print(
        f"cloud: {cpu / options.seconds:.0%} of a core, {cpu / windows * 1e6:.0f} µs a window,",
        end=" ",
    )
    print(f"{end['process_resident_memory_bytes'] / 1e6:.0f} MB")
    sent = sum(device.events for device in devices)
    print(f"events: {sent} sent, {stored} stored")
    if sent != stored:
        raise SystemExit("events were lost or doubled")


if __name__ == "__main__":
    main()
