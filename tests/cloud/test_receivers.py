"""Late events, and receivers that refuse, hang or go away, with real cloud processes."""

import json
import threading
import time
from email.utils import formatdate

import pytest
from cloud.servers import Receiver, Subscriber, mosquitto
from cloud.wire import Link, api, events_of, fetch, replay, windows
from cloud_process import CloudProcess, earmuff, eventually

from earmuff_cloud.alerts.webhook import _seconds

DAY = 86400


def failing(cloud):
    with fetch(cloud, "/healthz") as response:
        assert response.status == 200
        return json.load(response)["failing_receivers"]


def test_an_old_event_is_marked_late_and_turns_no_sensor_on(tmp_path, tones, program):
    with (
        mosquitto(program("mosquitto"), tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Receiver() as hook,
        CloudProcess(
            tmp_path, "--model", tones.path, "--mqtt", broker.url, "--webhook", hook.url
        ) as cloud,
        Link(cloud.address, tones, "hall") as link,
    ):
        link.send(windows("hhh", time.time() - DAY, last=False))
        eventually(lambda: hook.events and heard.on("earmuff/hall/event"))
        link.send(windows("l"))
        eventually(lambda: heard.on("earmuff/hall/low/state")[-2:] == ["ON", "OFF"])
        assert heard.on("earmuff/hall/high/state") == ["OFF"]
        for told in (
            eventually(lambda: hook.events),
            map(json.loads, heard.on("earmuff/hall/event")),
        ):
            flags = [(e["label"], e["late"], e["ongoing"], e["test"]) for e in told]
            assert flags == [("high", True, False, False), ("low", False, False, False)]

        link.send(windows("h" * 240, time.time() - 120, last=False))  # and it still sounds
        eventually(lambda: "ON" in heard.on("earmuff/hall/high/state"))
        assert eventually(lambda: hook.events[2:])[0]["late"]


def test_no_event_holds_up_a_newer_one(tmp_path, database, tones):
    mended = threading.Event()

    def unless_low(answer):
        return lambda event: answer() if event["label"] == "low" and not mended.is_set() else 204

    with (
        Receiver(unless_low(lambda: 400)) as refusing,
        Receiver(unless_low(lambda: mended.wait() and 204)) as hanging,
        Receiver(unless_low(lambda: (429, {"Retry-After": "3600"}))) as busy,
        Receiver(unless_low(lambda: 410)) as gone,
    ):
        hooks = refusing, hanging, busy, gone
        options = [f"--webhook={hook.url}" for hook in hooks]
        with CloudProcess(tmp_path, "--model", tones.path, *options, database=database) as cloud:
            replay(cloud, tones, "hall", windows("l"))
            eventually(lambda: failing(cloud) == 3 and hanging.tried)
            replay(cloud, tones, "hall", windows("l...." * 50, time.time() - DAY))
            replay(cloud, tones, "hall", windows("h"))
            eventually(lambda: refusing.events and hanging.events and busy.events, 25)
            assert {hook.events[0]["label"] for hook in hooks[:3]} == {"high"}
            eventually(lambda: len(refusing.tried) > 55)
            assert (len(busy.tried), len(gone.tried)) == (2, 1)

            found = {r["name"].partition("#")[0]: r for r in api(cloud, "receivers")["receivers"]}
            told = [found[hook.url.partition("/hook")[0]] for hook in (refusing, busy, gone)]
            assert [(r["failure"][:8], r["waiting"]) for r in told] == [
                ("HTTP 400", 51),
                ("HTTP 429", 51),
                ("HTTP 410", 52),
            ]
            metrics = fetch(cloud, "/metrics").read().decode()
            assert f'up{{kind="webhook",receiver="{told[0]["name"]}"}} 0.0' in metrics
            assert "secret-path" not in metrics + json.dumps(found) + cloud.log

            mended.set()
            cloud.command("alert-test")  # which ends a 410 and a Retry-After
            stored = {event["id"] for event in events_of(cloud, "hall")}
            eventually(lambda: all(stored < {e["id"] for e in hook.events} for hook in hooks))
            eventually(lambda: failing(cloud) == 0)


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("120", 120), (formatdate(2**31), 2**31), ("Mon, 1 Jan 2001 00:00:00 GMT", 0), ("-1", 0)],
)
def test_retry_after_is_seconds_or_a_date(header, seconds):
    wanted = seconds - time.time() if seconds > DAY else seconds
    assert _seconds(header.replace("-0000", "GMT")) == pytest.approx(
        wanted, abs=5 * (seconds > DAY)
    )


def test_a_test_event_reaches_every_receiver_and_is_not_stored(tmp_path, program):
    with (
        mosquitto(program("mosquitto"), tmp_path) as broker,
        Subscriber(broker.port) as heard,
        Receiver() as hook,
        CloudProcess(tmp_path, "--mqtt", broker.url, "--webhook", hook.url) as cloud,
    ):
        assert cloud.command("alert-test").count(": delivered\n") == 2
        (published,) = eventually(lambda: heard.on("earmuff/test/event"))
        assert json.loads(hook.taken[0][1])["type"] == "event.test"
        for event in json.loads(published), *hook.events:
            assert (event["test"], event["label"], event["late"]) == (True, "test", False)
        assert api(cloud, "events")["events"] == []

        broker.stop()
        hook.status = 404
        done = earmuff("alert-test", "--json", *cloud.store_options)
        failures = {r["kind"]: r["failure"] for r in map(json.loads, done.stdout.splitlines())}
        assert (done.returncode, failures["webhook"]) == (1, "HTTP 404")
        assert "onnection" in failures["mqtt"]
        cloud.stop()
        assert "no running cloud" in earmuff("alert-test", *cloud.store_options).stderr
