"""Reading events: over HTTP, over gRPC, and with `earmuff events`."""

import csv
import json
import subprocess
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from cloud.wire import Link, api, channel, events_of, fetch, replay, windows
from cloud_process import CloudProcess, earmuff, eventually

from earmuff_experiments.processes import Process
from earmuff_protos.v1.events_pb2 import WatchRequest
from earmuff_protos.v1.events_pb2_grpc import EventsStub

HOURS = {"start": "20:00", "end": "07:00", "zone": "UTC"}


def next_event(stream):
    """The next `event` message, and the id that follows it."""
    while stream.readline() != b"event: event\n":
        pass
    event = json.loads(stream.readline().removeprefix(b"data: "))
    while not (line := stream.readline()).startswith(b"id: "):
        pass
    return event, line[4:].strip().decode()


def test_filters_pages_and_formats_agree(cloud, tones, name):
    replay(cloud, tones, name, windows("l....h...." * 30, start=time.time() - 7200))
    replay(cloud, tones, name, windows("l", start=time.time() - 60))
    everything = cloud.events("--device", name)
    assert len(everything) == 61 and everything == events_of(cloud, name)
    assert cloud.events("--device", name, "--since", "1h") == everything[-1:]
    some = cloud.events("--device", name, "--label", "high", "--until", "1H", "--limit", 2)
    assert some == everything[57:60:2]

    first = api(cloud, f"events?device={name}&limit=60")
    rest = api(cloud, f"events?device={name}&page={first['next_page']}")
    assert (first["events"] + rest["events"], rest["next_page"]) == (everything[::-1], None)

    text = cloud.command("events", "--device", name, "--csv")
    assert list(csv.DictReader(text.splitlines())) == [
        {key: str(value) for key, value in event.items()} | {"seconds": "1.0"}
        for event in everything
    ]
    with fetch(cloud, f"/api/events.csv?device={name}") as response:
        assert response.read().decode() == text

    table = earmuff("events", "--device", name, *cloud.store_options)
    assert (len(table.stdout.splitlines()), "--limit" in table.stderr) == (52, True)


def test_days_are_counted_in_the_readers_zone(cloud, tones, name):
    zone = ZoneInfo("Asia/Kathmandu")
    midnight = (datetime.now(zone) - timedelta(2)).replace(hour=0, minute=0, second=0)
    replay(cloud, tones, name, windows("l" + "." * 9 + "l....l", midnight.timestamp() - 3))
    found = api(cloud, f"counts?device={name}&zone={zone}&days=6")
    by_day = dict(zip(found["days"], found["counts"]["low"], strict=True))
    days = [str(midnight.date() - timedelta(1)), str(midnight.date())]
    assert {day: n for day, n in by_day.items() if n} == {days[0]: 1, days[1]: 2}


def test_an_event_is_live_everywhere_from_its_start(cloud, tones, name):
    replay(cloud, tones, name, windows("h"))
    options = ["events", "--follow", "--json", "--device", name, *map(str, cloud.store_options)]
    with (
        Process(*options, stdout=subprocess.PIPE) as follower,
        channel(cloud.address) as opened,
        fetch(cloud, f"/api/stream?device={name}") as stream,
        Link(cloud.address, tones, name) as link,
    ):
        try:
            watch = EventsStub(opened).Watch(WatchRequest(devices=[name]), timeout=60)
            watch.initial_metadata()
            assert json.loads(follower.stdout.readline())["label"] == "high"
            messages = windows("lll")
            link.send(messages[:1])
            (started, place), watched = next_event(stream), next(watch)
            assert json.loads(follower.stdout.readline())["id"] == started["id"] == watched.id
            assert started["ongoing"] and watched.ongoing
            link.send(messages[1:]).finish()
            assert any(not e.ongoing and e.end_us - e.start_us == 2_000_000 for e in watch)
        finally:
            follower.terminate()
    with fetch(cloud, f"/api/stream?device={name}", **{"Last-Event-ID": place}) as resumed:
        assert next_event(resumed)[0] == events_of(cloud, name)[-1]


@pytest.mark.parametrize(
    ("path", "body", "headers", "status"),
    [
        ("events", None, {"Host": "rebound.example"}, 403),
        ("events", None, {"Origin": "http://other.example"}, 403),
        ("events", None, {"Origin": "http://127.0.0.1:1"}, 403),
        ("devices/a/rules/low", {}, {"Origin": "null"}, 403),
        ("events", None, {"Host": "localhost:9", "Origin": "http://localhost:9"}, 200),
        ("events?device=%27%3B%20--", None, {}, 200),
        ("events?devices=a", None, {}, 400),
        ("events?device=%00", None, {}, 400),
        ("events?label=%ff", None, {}, 200),
        ("devices/%ff/rules/%00", {}, {}, 404),
        ("events?since=noon", None, {}, 400),
        ("events?limit=1001", None, {}, 400),
        ("events?page=99999999999999999999_1", None, {}, 400),
        ("counts?zone=../etc", None, {}, 400),
        ("timeline", None, {}, 400),
        ("timeline?device=a&until=0001-01-01T00:00Z", None, {}, 200),
        ("devices/a/rules/low", {"min_seconds": -1}, {}, 400),
        ("devices/a/rules/low", {"hours": HOURS | {"start": "24:00"}}, {}, 400),
        ("devices/a/rules/low", {"hours": HOURS | {"start": "07:00"}}, {}, 400),
        ("devices/a/rules/low", {"hours": HOURS | {"zone": "Europe"}}, {}, 400),
        ("gaps", None, {}, 400),
        ("gaps?device=a&since=2199-01-01&until=2199-02-01", None, {}, 200),
        ("totals?labels=a", None, {}, 400),
        ("status?after=soon", None, {}, 400),
        ("events", None, {"Host": "rebound.example", "X-Earmuff": "1"}, 403),
        ("devices/a/rules/low", b"{", {}, 400),
        ("devices/a/rules/low", b" " * 5000, {}, 413),
        ("devices/nobody/rules/low", {}, {}, 404),
    ],
    ids=lambda value: str(value)[:40],
)
def test_requests_are_checked(cloud, path, body, headers, status):
    with fetch(cloud, f"/api/{path}", body, **headers) as response:
        assert response.status == status
        assert ("error" in json.load(response)) == (status != 200)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["events"], "holds no store"),
        (["events", "--since", "noon"], "is not a time"),
        (["events", "--device", "\udcff"], "printable"),
        (["cloud", "--tls", "--host-name", "https://a"], "--host-name"),
        (["enroll", "<script>"], "cannot be a name"),
        (["cloud", "--listen", "nowhere:port"], "HOST:PORT"),
        (["cloud", "--model", "absent"], "not a model bundle"),
        (["cloud", "--webhook", "ftp://127.0.0.1"], "--webhook takes a URL"),
        (["cloud", "--retention-days", "nan"], "--retention-days"),
    ],
)
def test_bad_options_get_one_line(tmp_path, arguments, cause):
    ports = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"] * (arguments[0] == "cloud")
    done = earmuff(arguments[0], *ports, *arguments[1:], "--data-dir", tmp_path)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, cause in line) == (1, True)


def test_nothing_is_deleted_unless_asked(tmp_path, tones):
    with CloudProcess(tmp_path, "--model", tones.path) as cloud:
        old, new = (windows("l", time.time() - days * 86400) for days in (3000, 1))
        replay(cloud, tones, "a", old + new)
        cloud.stop()
        assert len(cloud.events()) == 2
        config = tmp_path / "cloud.toml"
        config.write_text("retention_days = 2\n")
        cloud.arguments += ["--config", config]
        cloud.start()
        eventually(lambda: len(events_of(cloud, "a")) == 1)
