"""Two replicas that share only PostgreSQL, behind the HAProxy configuration that ships."""

import json
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import grpc
import numpy as np
from cloud.servers import Receiver, Server, free_port
from cloud.wire import START, Link, api, fetch, spans, windows
from cloud_process import CloudProcess, eventually
from tools.tones import RATE, hiss, tone, write

from earmuff.offline import stream_events
from earmuff_cloud.access.enrollment import enroll_device, enroll_viewer
from earmuff_cloud.store.database import open_store
from earmuff_experiments.processes import Process
from earmuff_protos.address import parse_address
from earmuff_protos.enrollment import decode_enrollment

SHIPPED = Path(__file__).parents[2] / "cloud/haproxy.cfg"
DEVICES = 20


class Sender:
    """Streams random codes until told to stop, and resends what was not acknowledged."""

    def __init__(self, line, bundle, seed) -> None:
        self.enrollment, self.bundle = decode_enrollment(line), bundle
        runs = np.random.default_rng(seed).choice(3, 2000, p=[0.8, 0.1, 0.1])
        self.codes = np.repeat(runs, 7).astype("u1")
        self.done = self.connections = 0

    def run(self, stop: threading.Event) -> None:
        e, offered, deadline = self.enrollment, 0, time.monotonic() + 240
        messages = windows([code.tobytes() for code in self.codes], START)
        while (not stop.is_set() or self.done < offered) and time.monotonic() < deadline:
            with Link(e.cloud, self.bundle, e.device, e.credential, e.authority) as link:
                self.connections += link.accepted()
                try:
                    link.send(messages[self.done : offered]).wait()
                    self.done = offered
                    while not stop.is_set():
                        offered = min(offered + 17, len(messages))
                        link.send(messages[self.done : offered]).wait()
                        self.done = offered
                        time.sleep(0.2)
                except grpc.RpcError:
                    time.sleep(0.5)

    def expected(self):
        found = stream_events(self.bundle, [self.codes[: self.done]])
        return [(event.label, event.start, event.end) for event in found]


def haproxy(program, folder, ports, replicas) -> Server:
    text = SHIPPED.read_text().replace("maxconn 9000", "maxconn 400")
    changes = {
        "/etc/haproxy/earmuff-authority.pem": str(replicas[0].data_dir / "tls/authority.pem"),
        "0.0.0.0:50051": f"127.0.0.1:{ports[0]}",
        "0.0.0.0:8480": f"127.0.0.1:{ports[1]}",
    }
    for host, replica in zip(("10.0.0.11", "10.0.0.12"), replicas, strict=True):
        changes[f"{host}:50051"] = replica.address
        changes[f"{host}:8480"] = replica.url.removeprefix("https://")
    for old, new in changes.items():
        assert old in text
        text = text.replace(old, new)
    assert "10.0.0." not in text and "0.0.0.0" not in text
    (folder / "haproxy.cfg").write_text(text)
    return Server([program("haproxy"), "-db", "-f", folder / "haproxy.cfg"], ports[0])


def test_no_event_is_lost_or_doubled_by_a_killed_replica_or_database(
    tmp_path, tones, postgres, program
):
    url, ports = postgres.new_database(), (free_port(), free_port())
    store, front = open_store(tmp_path, url), parse_address(f"127.0.0.1:{ports[0]}")
    lines = [enroll_device(store, tmp_path / "one", f"d{i}", front) for i in range(DEVICES + 1)]
    password = enroll_viewer(store, "me")
    store.close()
    shutil.copytree(tmp_path / "one/tls", tmp_path / "two/tls")
    senders = [Sender(line, tones, seed) for seed, line in enumerate(lines[:-1])]
    beep = write(tmp_path / "beep.wav", np.concatenate([hiss(), tone(3000, 1)])).read_bytes()[44:]
    stop, beeps = threading.Event(), 0

    def all_make_progress():
        """Also leaves a beep of the real device in flight for the next failure."""
        nonlocal beeps
        before = [sender.done for sender in senders]
        eventually(lambda: all(s.done > n + 34 for s, n in zip(senders, before, strict=True)))
        device.stdin.write(beep)
        device.stdin.flush()
        beeps += 1

    with ExitStack() as stack:
        hook = stack.enter_context(Receiver())
        options = "--model", tones.path, "--tls", "--login", "--webhook", hook.url
        options += "--webhook-secret", "whsec_" + "A" * 32
        one, two = (
            stack.enter_context(CloudProcess(tmp_path / folder, *options, database=url))
            for folder in ("one", "two")
        )
        stack.enter_context(haproxy(program, tmp_path, ports, (one, two)))
        real = ["device", "--enrollment", lines[-1], "--model", str(tones.path), "--allow-leaky"]
        real += ["--file", "-", "--raw", f"s16le:{RATE}", "--fast", "--degrade", "none"]
        device = stack.enter_context(Process(*real, stdin=subprocess.PIPE))
        pool = stack.enter_context(ThreadPoolExecutor(DEVICES))
        stack.callback(stop.set)
        running = [pool.submit(sender.run, stop) for sender in senders]

        eventually(lambda: device.poll() or f'"d{DEVICES}"' in one.log + two.log)
        all_make_progress()
        assert "device connected" in one.log and "device connected" in two.log
        one.kill()  # it also holds the webhook
        all_make_progress()
        assert sum(sender.connections > 1 for sender in senders) >= DEVICES // 4
        postgres.stop()
        try:
            eventually(lambda: fetch(two, "/healthz").status == 503)
        finally:
            postgres.start()
        all_make_progress()
        stop.set()
        device.stdin.close()
        for future in running:
            future.result()
        assert device.wait(120) == 0

        stored = two.events()
        ids = {event["id"] for event in stored}
        eventually(lambda: {json.loads(body)["data"]["id"] for _, body in hook.taken} == ids)
        balanced = api(two, "devices", password=password, url=f"https://127.0.0.1:{ports[1]}")
        assert len(balanced["devices"]) == DEVICES + 1
        assert "Traceback" not in two.log

    assert len(stored) > 2 * DEVICES
    assert sum(event["device"] == f"d{DEVICES}" for event in stored) == beeps
    for sender in senders:
        mine = [event for event in stored if event["device"] == sender.enrollment.device]
        assert spans(mine) == sender.expected()
