"""A live device, a cloud, a broker and a webhook, under faults in a seeded order.

A low tone sounds during each fault, and a high one as soon as it is over. SOAK_ROUNDS=N runs the
long form: every fault N times on both stores, for up to 20 s each, and no time is allowed for a
busy machine. SOAK_SEED changes the order and the lengths.
"""

import json
import os
import queue
import random
import signal
import threading
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import pytest
from cloud.faults import Clock, frozen, full_disk
from cloud.servers import Receiver, Subscriber, mosquitto
from cloud.wire import events_of
from cloud_process import CloudProcess, eventually
from device.rig import LIVE, DeviceProcess
from tools.tones import HZ, hiss, tone

ROUNDS, SEED = (int(os.environ.get(name, 0)) for name in ("SOAK_ROUNDS", "SOAK_SEED"))
LIMIT_SECONDS = 5 if ROUNDS else 15
HOP_SECONDS = 0.25
FAULTS = {
    "kills": ["killed_cloud", "killed_device"],
    "freezes": ["frozen_cloud", "frozen_broker", "frozen_device"],
    "clocks": ["cloud_clock", "device_clock"],
    "stores": ["failed_store", "frozen_store"],
    "receivers": ["refusing_webhook", "busy_webhook", "slow_webhook"],
}


class Home(ExitStack):
    """The parts. Each fault is a block, in which `self.sound("low")` has been called once."""

    def __init__(self, folder, tones, broker_program, postgres, rng):
        super().__init__()
        self.rng, self.postgres, self._sounds = rng, postgres, queue.SimpleQueue()
        self.played = {"low": 0, "high": 0}
        self.clocks = {part: Clock(folder / f"{part}-clock") for part in ("cloud", "device")}
        self.broker = self.enter_context(mosquitto(broker_program, folder))
        self.heard = self.enter_context(Subscriber(self.broker.port))
        self.hook = self.enter_context(Receiver())
        options = "--model", tones.path, "--mqtt", self.broker.url, "--webhook", self.hook.url
        database, env = postgres and postgres.new_database(), self.clocks["cloud"].env
        self.cloud = CloudProcess(folder / "cloud", *options, database=database, env=env)
        self.enter_context(self.cloud)
        self._options = "--cloud", self.cloud.address, "--name", "hall", "--model", tones.path
        self._options += "--allow-leaky", "--degrade", "none", "--state-dir", folder / "state"
        self.callback(lambda: self.device.finish(signal.SIGKILL))
        self._start_device()

    def sound(self, label):
        """Returns when it starts."""
        self._sounds.put((label, started := threading.Event()))
        assert started.wait(120)
        self.played[label] += 1

    def told(self, label):
        """The ids that the webhook and the broker's subscriber have had."""
        published = map(json.loads, self.heard.on("earmuff/hall/event"))
        return [
            {e["id"] for e in got if e["label"] == label} for got in (self.hook.events, published)
        ]

    def all_told(self, label):
        return min(map(len, self.told(label))) >= self.played[label]

    def _start_device(self):
        self.device = DeviceProcess(*self._options, *LIVE, env=self.clocks["device"].env)
        self.device.wait_for("listening")
        threading.Thread(target=self._play, args=[self.device], daemon=True).start()

    def _play(self, device):
        due, blocks = time.monotonic(), []
        with suppress(OSError, ValueError):
            while device.poll() is None:
                if not blocks and not self._sounds.empty():
                    label, started = self._sounds.get()
                    blocks = np.split(np.r_[tone(HZ[label], 1), hiss(1)], round(2 / HOP_SECONDS))
                    started.set()
                time.sleep(max((due := due + HOP_SECONDS) - time.monotonic(), 0))
                device.feed(blocks.pop(0) if blocks else hiss(HOP_SECONDS))

    @contextmanager
    def killed_cloud(self):
        self.sound("low")
        time.sleep(self.rng.uniform(0, 2))
        self.cloud.kill()
        yield
        self.cloud.start()

    @contextmanager
    def killed_device(self):
        """What a device has yet to hear dies with it, so this waits for the event to begin."""
        self.sound("low")
        eventually(lambda: self.all_told("low"))
        self.device.finish(signal.SIGKILL)
        yield
        self._start_device()

    @contextmanager
    def frozen_device(self):
        self.sound("low")
        eventually(lambda: self.all_told("low"))
        with frozen(self.device):
            yield

    def frozen_cloud(self):
        return self._during(frozen(self.cloud.process))

    def frozen_broker(self):
        return self._during(frozen(self.broker.process))

    def frozen_store(self):
        return self._during(frozen(self.postgres.process)) if self.postgres else self.failed_store()

    @contextmanager
    def failed_store(self):
        if self.postgres:
            self.postgres.stop()
        with self._during(ExitStack() if self.postgres else full_disk(self.cloud.process)):
            yield
        if self.postgres:
            self.postgres.start()

    def cloud_clock(self):
        return self._jump("cloud")

    def device_clock(self):
        return self._jump("device")

    def refusing_webhook(self):
        return self._during(self._answering(lambda _: 400))

    def busy_webhook(self):
        return self._during(self._answering(lambda _: (503, {"Retry-After": "10"})))

    def slow_webhook(self):
        return self._during(self._answering(lambda _: time.sleep(11) or 204))

    def _jump(self, part):
        self.clocks[part].set(self.rng.choice([-86400, -600, 600, 86400]) + self.rng.random())
        return self._during(ExitStack())

    @contextmanager
    def _answering(self, answer):
        usual, self.hook.answer = self.hook.answer, answer
        yield
        self.hook.answer = usual

    @contextmanager
    def _during(self, fault):
        with fault:
            self.sound("low")
            yield


@pytest.mark.parametrize("kind", ["sqlite", "postgres"] if ROUNDS else ["sqlite"])
def test_each_sound_is_stored_once_and_announced_in_time(tmp_path, tones, program, request, kind):
    rng, waits = random.Random(SEED), []
    faults = [name for names in FAULTS.values() for name in names * ROUNDS or [rng.choice(names)]]
    rng.shuffle(faults)
    postgres = request.getfixturevalue("postgres") if kind == "postgres" else None
    with Home(tmp_path, tones, program("mosquitto"), postgres, rng) as home:
        for fault in faults:
            with getattr(home, fault)():
                time.sleep(seconds := rng.uniform(2, 20 if ROUNDS else 2.5))
            home.sound("high")
            began = time.monotonic()
            eventually(lambda: home.all_told("high"))
            waits.append(time.monotonic() - began)
            print(f"{kind}: {waits[-1]:.1f} s to the alarm after {fault} for {seconds:.0f} s")
        eventually(lambda: home.all_told("low"))
        stored = events_of(home.cloud, "hall")
        for label, count in home.played.items():
            ids = {event["id"] for event in stored if event["label"] == label}
            assert (len(ids), home.told(label)) == (count, [ids, ids])
        assert not any(event["late"] for event in home.hook.events if event["label"] == "high")
        assert "Traceback" not in home.cloud.log
    assert max(waits) < LIMIT_SECONDS
