"""`forget` and retention, beside a real cloud."""

import os
import random
import struct
import time
from contextlib import closing

import pytest
from cloud.servers import Receiver
from cloud.wire import Link, events_of, replay, state_of, windows
from cloud_process import CloudProcess, eventually

from earmuff_cloud.store import devices, events
from earmuff_cloud.store.database import open_store
from earmuff_cloud.store.events import Filter, StoredEvent
from earmuff_experiments.processes import Process
from earmuff_protos.enrollment import decode_enrollment

OLD_US = 1_600_000_000 * 10**6


def fill(store, names, count, seed=0):
    """Old events of these devices in turn. Returns them."""
    rng = random.Random(seed)
    with store.writing() as revisions:
        devices.report(
            store, revisions, "r", [devices.Report(n, "offline", "m", []) for n in names]
        )
        rows = []
        for index in range(count):
            number, at = revisions.next(), OLD_US + index * 10**7 + rng.randrange(10**9)
            label = rng.choice(["cough", "alarm", "dog_bark"])
            name = names[index % len(names)]
            rows.append(StoredEvent(number, number, name, label, at, at + 10**6, 0.9, None))
        events.save(store, rows)
    return rows


@pytest.mark.parametrize(
    ("database", "way"),
    [("sqlite", "forget"), ("sqlite", "retention"), ("postgres", "forget")],
    indirect=["database"],
)
def test_alerts_pass_a_large_deletion(tmp_path, database, tones, way):
    count = int(os.environ.get("DELETED_EVENTS", 30_000))

    def left():
        return bool(events.latest(store, Filter(["old"]), 1))

    with closing(open_store(tmp_path, database)) as store, Receiver() as hook:
        first = min(row.start_us for row in fill(store, ["old"], count))
        options = "--model", tones.path, "--webhook", hook.url
        options += ("--retention-days", 30) * (way == "retention")
        with (
            CloudProcess(tmp_path, *options, database=database) as cloud,
            Process("forget", "old", "--delete-events", *cloud.store_options)
            if way == "forget"
            else closing(store),
        ):
            eventually(lambda: not events.latest(store, Filter(["old"], until_us=first + 1), 1))
            waits, began = [], time.monotonic()
            while left():
                sent = time.monotonic()
                with Link(cloud.address, tones, "hall") as link:
                    link.send(windows("h"))
                    eventually(lambda: len(hook.taken) > len(waits))
                waits.append(time.monotonic() - sent)
            print(f"{count} events in {time.monotonic() - began:.0f} s; worst {max(waits):.2f} s")
            assert len(waits) > 1, "no alert went while events were left"


def test_nothing_of_a_deleted_event_stays_in_the_files_of_a_running_cloud(tmp_path, tones):
    def readable(rows):
        content = b"".join(path.read_bytes() for path in tmp_path.glob("earmuff.db*"))
        return sum(struct.pack(">q", row.start_us) in content for row in rows)

    with CloudProcess(tmp_path, "--model", tones.path) as cloud:
        with closing(open_store(tmp_path)) as store:
            rows = fill(store, ["gone", "kept"], 4000)
        assert readable(rows) == 4000
        cloud.command("forget", "gone", "--delete-events")
        assert (readable(rows[::2]), readable(rows[1::2])) == (0, 2000)
        cloud.kill()
        cloud.arguments += ["--retention-days", 30]
        replay(cloud.start(), tones, "hall", windows("l"))
        eventually(lambda: not events_of(cloud, "kept") and not readable(rows), 20)


def test_a_device_is_forgotten_right_after_it_is_revoked(tmp_path, database, tones):
    with CloudProcess(tmp_path, "--model", tones.path, "--tls", database=database) as cloud:
        hall = decode_enrollment(cloud.enroll("hall"))
        with Link(cloud.address, tones, "hall", hall.credential, hall.authority):
            eventually(lambda: state_of(cloud, "hall") == "online")
            cloud.revoke("hall")
            cloud.command("forget", "hall")
            assert state_of(cloud, "hall") is None
