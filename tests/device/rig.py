"""A device as a real process, and a relay on loopback that can watch or cut its link."""

import contextlib
import itertools
import json
import socket
import subprocess
import threading
import time
from datetime import datetime
from operator import itemgetter
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import numpy as np
from cloud.wire import api
from tools.tones import HZ, RATE, hiss, tone

import earmuff
from earmuff.bundle import load_bundle
from earmuff.pipeline.classifier import code_dtype
from earmuff_device.clocks import WallClock
from earmuff_device.link.connection import choose_link
from earmuff_device.spool.folders import claim, spool_folder
from earmuff_device.spool.outbox import Outbox, Stamped
from earmuff_experiments.processes import PATIENCE_SECONDS, Process

LIVE = ("--file", "-", "--raw", "s16le:16000")


def scene(seconds: float = 6) -> np.ndarray:
    """A low tone, a high one, and the low one again, over hiss."""
    audio = hiss(seconds)
    for start, label in [(0.5, "low"), (2, "high"), (4.5, "low")]:
        audio[int(start * RATE) :][:RATE] += tone(HZ[label], 1)
    return audio


def classified(source, model, rate=None) -> list[tuple]:
    events = earmuff.classify(source, rate, model=model, degrade="none")
    return sorted(((e.label, e.start, e.end, e.score) for e in events), key=itemgetter(1, 0))


def seconds(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def stored(cloud, name: str) -> list[tuple]:
    """A device's events, in order, with times in seconds since the epoch."""
    if cloud.started["tls"]:
        rows = cloud.events("--device", name)
    else:  # cheaper than a process, for tests that ask again and again
        query = urlencode({"device": name, "limit": 1000})
        with build_opener(ProxyHandler({})).open(f"{cloud.url}/api/events?{query}") as reply:
            rows = json.load(reply)["events"]
    events = [
        (row["label"], seconds(row["start"]), seconds(row["end"]), row["score"]) for row in rows
    ]
    return sorted(events, key=itemgetter(1, 0))


def shown(cloud, name: str) -> tuple[str, str] | None:
    """A device's state and model on the dashboard."""
    found = api(cloud, "devices")["devices"]
    return next(((d["state"], d["model"]) for d in found if d["name"] == name), None)


def fill_spool(state_dir, address: str, name: str, model, codes: list[int]) -> None:
    """What a device leaves that has been cut off until now: a code for each half second."""
    bundle, link = load_bundle(model), choose_link(address, name, None)
    folder, first_us = (
        spool_folder(state_dir, link, bundle),
        time.time_ns() // 1000 - len(codes) * 500_000,
    )
    packed = np.array(codes, code_dtype(bundle))
    with claim(folder, link, bundle):
        outbox = Outbox(folder, bundle, 10**8, WallClock())
        windows = (
            Stamped(b"earlier run 0001", i, first_us + i * 500_000, 0, code.tobytes(), False)
            for i, code in enumerate(packed)
        )
        while batch := list(itertools.islice(windows, 10_000)):
            outbox.put(batch, due=0)
        outbox.close()


def shifted(events: list[tuple], origin: float | None = None) -> list[tuple]:
    """Times from `origin`, or from the first event, to a hundredth of a second."""
    origin = events[0][1] if origin is None and events else origin
    return [(e[0], round(e[1] - origin, 2), round(e[2] - origin, 2), e[3]) for e in events]


class DeviceProcess(Process):
    def __init__(self, *arguments, stdin=subprocess.PIPE, **options):
        super().__init__("device", *arguments, stdin=stdin, **options)

    @property
    def lines(self) -> list[str]:
        return self.log.splitlines()

    def feed(self, audio: np.ndarray) -> None:
        """Write raw s16le samples to its standard input."""
        self.stdin.write((audio * 32767).astype("<i2").tobytes())
        self.stdin.flush()

    def finish(self, signal: int | None = None) -> int:
        """Send a signal, or else end its input, and return the exit status."""
        if signal:
            self.send_signal(signal)
            self.wait(PATIENCE_SECONDS)
        if self.stdin:
            with contextlib.suppress(BrokenPipeError):
                self.stdin.close()
        self.result(check=False, timeout=PATIENCE_SECONDS)
        assert "Traceback" not in self.log, self.log
        return self.returncode


class Relay:
    """`traffic` gathers (time, from the device?, bytes, connection). A `cut` loses bytes."""

    def __init__(self, cloud: str):
        self.traffic: list[tuple[float, bool, bytes]] = []
        self.cut = False
        self._cloud = ("127.0.0.1", int(cloud.rpartition(":")[2]))
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets: list[socket.socket] = []
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def hang_up(self) -> None:
        while self._sockets:
            self._close(self._sockets.pop())

    def close(self) -> None:
        self._close(self._listener)
        self.hang_up()

    def messages(self, from_device: bool = True, connection: int = 0) -> list[tuple[float, bytes]]:
        """The gRPC messages of one plain-text connection, each with the time that it passed."""
        found, body, skip, frames = [], b"", 24 if from_device else 0, b""
        for moment, _, data, _ in [e for e in self.traffic if e[1::2] == (from_device, connection)]:
            frames, skip = frames + data[skip:], max(skip - len(data), 0)
            while len(frames) >= (end := 9 + int.from_bytes(frames[:3])):
                body += frames[9:end] if frames[3] == 0 else b""  # HTTP/2's DATA
                frames = frames[end:]
            while len(body) >= (end := 5 + int.from_bytes(body[1:5])):
                assert body[0] == 0, "compressed"
                found.append((moment, body[5:end]))
                body = body[end:]
        return found

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            for number in itertools.count():
                near = self._listener.accept()[0]
                try:
                    far = socket.create_connection(self._cloud)
                except OSError:
                    near.close()
                    continue
                self._sockets += [near, far]
                for ends in [(near, far, True, number), (far, near, False, number)]:
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, target, from_device, number) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.traffic.append((time.time(), from_device, data, number))
                if not self.cut:
                    target.sendall(data)
        self._close(target)

    @staticmethod
    def _close(end: socket.socket) -> None:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
        end.close()
