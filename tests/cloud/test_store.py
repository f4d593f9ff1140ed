"""The store's logic, on SQLite and on PostgreSQL."""

import itertools
import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from peewee import SQL

from earmuff.errors import EarmuffError
from earmuff.offline import stream_events
from earmuff_cloud.access.enrollment import forget
from earmuff_cloud.readers.export import csv_text
from earmuff_cloud.store import deletion, deliveries, devices, events, summaries
from earmuff_cloud.store.database import StoreError, open_store
from earmuff_cloud.store.devices import Report
from earmuff_cloud.store.events import Filter
from earmuff_cloud.store.recordings import ClassifiedWindow, record
from earmuff_cloud.store.rules import ClassRule, Hours
from earmuff_cloud.store.tables import Counter, Migrations, Recordings, Replicas, Tallies
from earmuff_cloud.times import now_us, parse_time

LABELS = ["low", "high"]


def heard(bundle, device, codes, start_us=0):
    recording, end = os.urandom(16).hex(), len(codes) - 1
    return [
        ClassifiedWindow(
            device,
            recording,
            bundle,
            i,
            start_us + i * 500_000,
            {bundle.labels[c]: 0.9} if c else {},
            i == end,
        )
        for i, c in enumerate(codes)
    ]


def write(store, windows):
    with store.writing() as revisions:
        return record(store, revisions, windows)


def report(store, replica, name, state, connected=False):
    with store.writing() as revisions:
        devices.report(store, revisions, replica, [Report(name, state, "m", LABELS, connected)])
    return devices.find_devices(store, [name])[name].state


def stored(store, *names):
    found = itertools.chain.from_iterable(events.pages(store, Filter(names)))
    return [(e.label, e.start_us / 1e6, e.end_us / 1e6) for e in found]


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    codes=st.lists(st.sampled_from([0, 0, 1, 2]), min_size=1, max_size=40),
    steps=st.lists(st.tuples(st.integers(0, 12), st.integers(1, 8)), max_size=8),
    minimum=st.sampled_from([0, 2]),
)
def test_any_batching_and_resending_gives_classifys_events(store, tones, codes, steps, minimum):
    device, done, began = os.urandom(8).hex(), 0, []
    report(store, "r", device, "online")
    devices.set_rule(store, device, "low", ClassRule(min_seconds=minimum))
    windows = heard(tones, device, codes)
    for back, forward in [*steps, (0, len(codes))]:
        began += write(store, windows[max(done - back, 0) : done + forward])
        done += forward
    found = stream_events(tones, [np.array(codes, np.uint8)])
    wanted = [e for e in found if e.label != "low" or e.end - e.start >= minimum]
    assert stored(store, device) == [(e.label, e.start, e.end) for e in wanted]
    assert len(began) == len(wanted)
    assert not events.ongoing(store)
    assert sum(row[2] for row in store.rows(Tallies.select())) == len(stored(store))


def test_a_class_that_is_off_leaves_no_trace(store, tones):
    report(store, "r", "a", "online")
    devices.set_rule(store, "a", "low", ClassRule(enabled=False))
    write(store, heard(tones, "a", [0, 1, 1, 0]))
    assert (stored(store), store.rows(Recordings.select())) == ([], [])
    write(store, heard(tones, "b", [1]))
    assert stored(store) == [("low", 0, 1)]


@pytest.mark.parametrize(
    ("began", "kept"),
    [
        ("2027-01-10T19:59:00+02:00", False),
        ("2027-01-10T19:59:59+02:00", True),  # and it goes on into the hours
        ("2027-01-11T00:00:00+02:00", True),
        ("2027-01-11T06:59:59+02:00", True),
        ("2027-01-11T07:00:00+02:00", False),
        ("2027-07-10T20:00:00+03:00", True),
        ("2027-07-11T07:00:00+03:00", False),
    ],
)
def test_hours_follow_the_owners_clock_and_keep_an_event_whole(tmp_path, tones, began, kept):
    start = parse_time(began)
    with closing(open_store(tmp_path)) as store:
        for name, hours in {"night": ("20:00", "07:00"), "day": ("07:00", "19:00")}.items():
            report(store, "r", name, "online")
            devices.set_rule(store, name, "low", ClassRule(hours=Hours(*hours, "Europe/Helsinki")))
            write(store, heard(tones, name, [1] * 2 * (3 if name == "night" else 1), start))
        assert stored(store, "night") == [("low", start / 1e6, start / 1e6 + 3.5)] * kept
        assert len(stored(store, "day")) == ("T07" in began)


def test_a_device_cannot_touch_anothers_recording(store, tones):
    windows = heard(tones, "a", [1, 1])
    write(store, [window._replace(device="b") for window in windows])
    write(store, windows)
    assert stored(store, "a") == stored(store, "b") == [("low", 0, 1.5)]


def test_pages_lose_nothing_where_starts_are_equal(store, tones, monkeypatch):
    monkeypatch.setattr(events, "PAGE_ROWS", 3)
    ids = [e.id for i in range(10) for e in write(store, heard(tones, "a", [1], i // 4))]
    assert [e.id for page in events.pages(store, Filter()) for e in page] == ids
    backwards, before = [], None
    while page := events.latest(store, Filter(), 3, before):
        backwards, before = backwards + [e.id for e in page], (page[-1].start_us, page[-1].id)
    assert backwards == ids[::-1]


def test_counts_timeline_and_retention(store, tones):
    hour = 3600 * 10**6
    for device, code, hours in [
        ("a", 1, 0),
        ("a", 1, 0.5),
        ("a", 2, 1),
        ("b", 1, 1.9),
        ("a", 1, 2),
    ]:
        write(store, heard(tones, device, [code], round(hours * hour)))
    edges = [0, hour, 2 * hour]
    assert summaries.counts(store, Filter(), edges) == {"low": [2, 1], "high": [0, 1]}
    assert summaries.counts(store, Filter(["b"]), edges) == {"low": [0, 1]}
    marks = summaries.timeline(store, Filter(["a"], (), 0, 2 * hour), hour)
    assert marks == [("a", "high", 1, 1, hour), ("a", "low", 0, 2, 0)]
    assert summaries.totals(store, Filter(["a"], (), 1)) == {"high": (1, 1), "low": (2, 2)}
    assert sum(deletion.delete_before(store, hour)) == 2
    assert len(stored(store)) == len(store.rows(Recordings.select())) == 3
    assert summaries.counts(store, Filter(), edges) == {"low": [0, 1], "high": [0, 1]}


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    starts=st.lists(st.tuples(st.sampled_from([1, 2]), st.integers(-30, 30)), max_size=12),
    since=st.integers(-20, 0),
    step=st.integers(1, 9),
)
def test_marks_count_each_event_in_its_step(store, tones, starts, since, step):
    device, steps = os.urandom(8).hex(), {}
    for code, start in starts:
        write(store, heard(tones, device, [code], start))
        if since <= start < 20:
            steps.setdefault((tones.labels[code], (start - since) // step), []).append(start)
    marks = summaries.timeline(store, Filter([device, device], (), since, 20), step)
    assert marks == [(device, *key, len(own), min(own)) for key, own in sorted(steps.items())]


@pytest.mark.parametrize("text", ["=1+1", "'; --", "%s ?"])
def test_a_bundles_label_stays_text(store, tones, text):
    write(store, [window._replace(scores={text: 0.9}) for window in heard(tones, "a", [1])])
    row = "".join(csv_text(events.pages(store, Filter(labels=[text])))).splitlines()[1]
    assert row.split(",")[2] == ("'=1+1" if text == "=1+1" else text)


def test_a_device_belongs_to_the_replica_that_it_joined_last(store):
    assert report(store, "one", "a", "online", connected=True) == "online"
    assert report(store, "two", "a", "online", connected=True) == "online"
    assert report(store, "one", "a", "offline") == "online"
    assert report(store, "two", "a", "stalled") == "stalled"


def test_a_dead_replica_gives_up_its_devices_and_receivers(store):
    def beat(replica):
        with store.writing() as revisions:
            devices.heartbeat(store, revisions, replica)

    beat("one")
    report(store, "one", "a", "online")
    assert deliveries.claim(store, "hook", "name", "one").event_id == store.revision()
    beat("two")
    assert [receiver.replica for receiver in deliveries.served(store)] == ["one"]
    assert devices.all_devices(store)[0].state == "online"
    store.run(Replicas.update(seen_us=0))
    beat("two")
    assert devices.all_devices(store)[0].state == "offline"
    assert deliveries.served(store) == []


def test_forgetting_keeps_events_unless_asked_and_spares_other_devices(store, tones):
    for name in "ab":
        report(store, "r", name, "offline", connected=True)
        write(store, heard(tones, name, [1]))
    devices.set_rule(store, "a", "low", ClassRule(enabled=False))
    assert forget(store, "a", delete_events=False) == 0
    assert report(store, "r", "a", "offline") == "forgotten", "an abandoned stream has ended"
    assert [device.name for device in devices.all_devices(store)] == ["b"]
    assert stored(store, "a") == [("low", 0, 1)]

    assert forget(store, "a", delete_events=True) == 1
    assert (stored(store, "a"), stored(store, "b")) == ([], [("low", 0, 1)])
    assert [row[1] for row in store.rows(Recordings.select())] == ["b"]
    assert summaries.counts(store, Filter(), [0, 3600 * 10**6]) == {"low": [1]}

    report(store, "r", "a", "online", connected=True)
    back = devices.all_devices(store)[0]
    assert (back.name, back.labels, back.past_labels, back.rules) == ("a", LABELS, [], {})


def test_a_connected_device_is_not_forgotten_unless_its_cloud_died(store, tones):
    store.upsert(Replicas, 1, [("r", now_us() + 9 * 10**6)])
    report(store, "r", "a", "online", connected=True)
    write(store, heard(tones, "a", [1]))
    for name, cause in ("a", "still connected"), ("A", "no device"), ("'; --", "cannot be a name"):
        with pytest.raises(EarmuffError, match=cause):
            forget(store, name, delete_events=True)
    store.run(Replicas.update(seen_us=0))
    assert forget(store, "a", delete_events=True) == 1
    assert devices.all_devices(store) == []


def test_a_store_that_is_half_restored_is_only_down(store):
    store.run(Counter.delete())
    with pytest.raises(StoreError, match="being restored"):
        report(store, "r", "a", "online")


def test_a_store_from_a_later_release_is_refused(store):
    store.run(Migrations.update(name="9999_future").where(Migrations.name == "0001_initial"))
    with pytest.raises(EarmuffError, match="newer earmuff"):
        store.migrate()


def test_a_connection_that_the_server_ended_is_opened_again(postgres, tmp_path):
    url = postgres.new_database()
    others = SQL(
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
        " WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    with closing(open_store(tmp_path, url)) as store, closing(open_store(tmp_path, url)) as admin:
        assert admin.rows(others)
        assert store.revision() == 0
        assert admin.rows(others)
        assert report(store, "r", "a", "online") == "online"


def test_a_damaged_store_is_named_and_left_alone(tmp_path):
    path = tmp_path / "earmuff.db"
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(EarmuffError, match=r"earmuff\.db: file is not a database"):
        open_store(tmp_path)
    assert path.read_bytes() == b"not a database" * 100


@pytest.mark.parametrize("url", ["mysql://u:hunter2@h/d", "postgresql://u:hunter2%zz@h/d"])
def test_a_bad_url_is_not_quoted(tmp_path, url):
    with pytest.raises(EarmuffError, match="--database") as raised:
        open_store(tmp_path, url)
    assert "hunter2" not in str(raised.value)


def test_only_the_clouds_user_can_read_the_store(tmp_path):
    open_store(tmp_path / "data").close()
    assert (tmp_path / "data/earmuff.db").stat().st_mode & 0o077 == 0
    with closing(sqlite3.connect(tmp_path / "data/earmuff.db")) as db:
        assert db.execute("PRAGMA journal_mode").fetchone() == ("wal",)
