"""Alerts, with a real Mosquitto and a real HTTP receiver."""

import asyncio
import itertools
import json
import re
import select
import socket
import subprocess
from contextlib import closing

import aiomqtt
import pytest
from cloud.servers import Receiver, Subscriber, mosquitto
from cloud.wire import Link, api, events_of, fetch, replay, windows
from cloud_process import CloudProcess, eventually
from hypothesis import given
from hypothesis import strategies as st
from peewee import SQL
from standardwebhooks import Webhook, WebhookVerificationError
from yarl import URL

from earmuff_cloud.access.certificates import server_identity
from earmuff_cloud.access.enrollment import forget
from earmuff_cloud.alerts import sensors
from earmuff_cloud.alerts.discovery import slug
from earmuff_cloud.alerts.mqtt import Mqtt, _Client
from earmuff_cloud.state import Cloud
from earmuff_cloud.store import devices
from earmuff_cloud.store.database import open_store
from earmuff_cloud.store.devices import Report
from earmuff_cloud.store.recordings import ClassifiedWindow, record
from earmuff_cloud.times import now_us

CONFIG = "homeassistant/binary_sensor/earmuff_hall/{}/config"
PUBACK = b"\x40\x02"


@given(st.text() | st.sampled_from(["a/#", "+", "$SYS", "<script>", "a b", "a_b"]))
def test_a_name_is_one_plain_level_of_a_topic(name):
    level = slug(name)
    assert re.fullmatch(r"[a-zA-Z0-9_-]+", level)
    assert level == name or slug(level) != level, "another device could take this topic"


def test_home_assistant_finds_and_follows_a_device(tmp_path, tones, program):
    with mosquitto(program("mosquitto"), tmp_path) as broker:
        options = "--model", tones.path, "--mqtt", f"127.0.0.1:{broker.port}"
        with CloudProcess(tmp_path / "cloud", *options) as cloud:
            with Subscriber(broker.port) as heard, Link(cloud.address, tones, "hall") as link:
                config = json.loads(eventually(lambda: heard.on(CONFIG.format("low")))[0])
                assert (config["name"], config["device"]["name"]) == ("Low", "hall")
                cloud_status, availability = (entry["topic"] for entry in config["availability"])
                eventually(lambda: heard.on(availability) == heard.on(cloud_status) == ["online"])

                link.send(windows("ll", last=False))
                eventually(lambda: heard.on(config["state_topic"]) == ["OFF", "ON", "OFF"])
                assert [json.loads(e)["ongoing"] for e in heard.on("earmuff/hall/event")] == [True]

                api(cloud, "devices/hall/rules/high", {"enabled": False})
                eventually(lambda: heard.on(CONFIG.format("high"))[-1] == "")
                heard.client.publish("homeassistant/status", "online")
                eventually(lambda: len(heard.on(CONFIG.format("low"))) == 2)
                link.finish()
                eventually(lambda: heard.on(availability)[-1] == "offline")

            broker.stop()  # and it forgets what it had retained
            replay(cloud, tones, "hall", windows("l"))
            assert cloud.stop() == 0
            with Subscriber(broker.start().port) as heard:
                cloud.start()
                missed = eventually(lambda: heard.on("earmuff/hall/event"))
                assert events_of(cloud, "hall")[-1].items() < json.loads(missed[-1]).items()

            broker.stop()
            with Subscriber(broker.start().port) as heard:
                eventually(lambda: heard.on(cloud_status) == ["online"])
                assert heard.on(CONFIG.format("low"))
                cloud.kill()
                eventually(lambda: heard.on(cloud_status)[-1] == "offline")
            assert "Traceback" not in cloud.log


def store_an_event_of_a_device_that_left(store, tones):
    with store.writing() as revisions:
        devices.report(store, revisions, "r", [Report("hall", "offline", "m", ["low", "high"])])
        return record(
            store,
            revisions,
            [ClassifiedWindow("hall", "r", tones, 0, now_us(), {"low": 0.9}, True)],
        )[0]


def sensor_states(heard, label):
    """What Home Assistant makes of the messages: the successive states of a sensor of `hall`."""
    last, states = {}, []
    for topic, payload in list(heard.messages):
        last[topic] = payload
        available = last.get("earmuff/status") == last.get("earmuff/hall/availability") == "online"
        states.append(last.get(f"earmuff/hall/{label}/state") if available else "unavailable")
    return [state for state, _ in itertools.groupby(states)]


def test_a_sensor_shows_a_missed_event_and_never_a_stale_one(tmp_path, tones, program):
    with (
        mosquitto(program("mosquitto"), tmp_path) as broker,
        Subscriber(broker.port) as heard,
        closing(open_store(tmp_path)) as store,
    ):
        for topic, left_by_a_crash in ("availability", "online"), ("high/state", "ON"):
            heard.client.publish(f"earmuff/hall/{topic}", left_by_a_crash, 1, retain=True)
        url = f"mqtt://127.0.0.1:{broker.port}"
        Mqtt(Cloud(store, {}, 1), URL(url))  # a receiver that was known before the event
        store_an_event_of_a_device_that_left(store, tones)

        with CloudProcess(tmp_path, "--mqtt", url):
            pulse = ["unavailable", "OFF", "ON", "OFF", "unavailable"]
            eventually(lambda: sensor_states(heard, "low") == pulse)
            assert "ON" not in sensor_states(heard, "high")

            store.run(SQL("DROP TABLE events"))
            heard.client.publish("homeassistant/status", "online")
            eventually(lambda: heard.on("earmuff/status")[-1] == "offline")


def test_a_short_event_stays_on_for_a_subscriber_that_is_late(
    tmp_path, tones, program, monkeypatch
):
    monkeypatch.setattr(sensors, "HOLD_SECONDS", 3600)
    with closing(open_store(tmp_path)) as store:
        event = store_an_event_of_a_device_that_left(store, tones)
        known = devices.all_devices(store)

    async def announce(port):
        async with aiomqtt.Client("127.0.0.1", port) as client:
            shown = sensors.Sensors(client)
            await shown.begin(event)
            await shown.update(known, ongoing=[])

    with mosquitto(program("mosquitto"), tmp_path) as broker:
        asyncio.run(announce(broker.port))
        with Subscriber(broker.port) as late:
            assert eventually(lambda: late.on("earmuff/hall/low/state")) == ["ON"]
            assert eventually(lambda: late.on("earmuff/hall/availability")) == ["online"]


def test_a_broker_keeps_nothing_of_a_lost_class_or_a_forgotten_device(tmp_path, store, program):
    def connect(name, labels):
        with store.writing() as revisions:
            devices.report(store, revisions, "r", [Report(name, "offline", "m", labels, True)])

    async def publish(port):
        async with aiomqtt.Client("127.0.0.1", port) as client:
            changed = devices.changed_between(store, 0, store.revision())
            await sensors.Sensors(client).update(changed, ongoing=[])

    with mosquitto(program("mosquitto"), tmp_path) as broker:
        connect("hall", ["low", "high"])
        connect("Old room", ["low", "high"])
        asyncio.run(publish(broker.port))
        connect("hall", ["low"])
        connect("Old room", ["low"])
        forget(store, "Old room", delete_events=False)
        asyncio.run(publish(broker.port))
        with Subscriber(broker.port) as late:
            late.client.publish("end", "of what is retained", qos=1)
            eventually(lambda: late.on("end"))
    kept = {CONFIG.format("low"), "earmuff/hall/low/state", "earmuff/hall/availability", "end"}
    assert {topic for topic, _ in late.messages} == kept


def test_home_assistant_may_start_while_a_publish_is_being_answered(tmp_path, program):
    """Its greeting comes 0 to 5 packets before the broker's answer, and must never be missed."""

    def status(word):
        body = b"\0\x14homeassistant/status" + word
        return bytes([0x30, len(body)]) + body

    greetings = [status(b"online") + status(b"offline") * gap for gap in range(6)]
    with (
        mosquitto(program("mosquitto"), tmp_path) as broker,
        Subscriber(broker.port) as heard,
        socket.create_server(("127.0.0.1", 0)) as relay,
        CloudProcess(tmp_path, "--mqtt", f"127.0.0.1:{relay.getsockname()[1]}"),
        relay.accept()[0] as near,
        socket.create_connection(("127.0.0.1", broker.port)) as far,
    ):

        def relay_until_quiet():
            while ready := select.select([near, far], [], [], 0.2)[0]:
                data = ready[0].recv(4096)
                assert data, "the cloud gave up the connection"
                if ready[0] is far and PUBACK in data and greetings:
                    data = data.replace(PUBACK, greetings.pop() + PUBACK)
                (far if ready[0] is near else near).sendall(data)

        eventually(lambda: relay_until_quiet() or heard.on("earmuff/status") == ["online"] * 7)


def test_a_connection_may_be_lost_right_behind_a_publish(tmp_path, program):
    async def faults(port):
        found = []
        asyncio.get_running_loop().set_exception_handler(lambda _, fault: found.append(fault))
        async with _Client("127.0.0.1", port) as client:
            paho = client._client
            paho.socket().shutdown(socket.SHUT_RDWR)
            paho.publish("topic", "payload")
            paho.loop_read()
            await asyncio.sleep(0)
            with pytest.raises(aiomqtt.MqttError):
                await anext(client.messages)
        return found

    with mosquitto(program("mosquitto"), tmp_path) as broker:
        assert asyncio.run(faults(broker.port)) == []


def test_a_broker_with_tls_and_a_password(tmp_path, tones, program, monkeypatch):
    key, certificate = server_identity(tmp_path, [])
    users = tmp_path / "users"
    subprocess.run([program("mosquitto_passwd"), "-c", "-b", users, "me", "p@ss/word"], check=True)
    secured = f"certfile {certificate}\nkeyfile {key}\npassword_file {users}"
    with mosquitto(program("mosquitto"), tmp_path, secured) as broker:
        url = f"mqtts://me:p%40ss%2Fword@localhost:{broker.port}"
        with CloudProcess(tmp_path, "--model", tones.path, "--mqtt", url) as cloud:
            replay(cloud, tones, "hall", windows("l"))
            eventually(lambda: "certificate verify failed" in cloud.log)
            cloud.stop()
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "tls/authority.pem"))
            delivered = b'earmuff_alerts_total{kind="mqtt",result="delivered"} 1'
            cloud.start()
            eventually(lambda: delivered in fetch(cloud, "/metrics").read())
            assert "word" not in cloud.log


def test_webhooks_are_signed_and_outlast_a_dead_receiver_and_a_crash(tmp_path, tones):
    with Receiver() as dead, Receiver() as alive:
        dead.status = 500
        options = "--model", tones.path, "--webhook", dead.url, "--webhook", alive.url
        with CloudProcess(tmp_path, *options) as cloud:
            replay(cloud, tones, "hall", windows("l"))
            eventually(lambda: "HTTP 500" in cloud.log)
            dead.answering.clear()
            replay(cloud, tones, "hall", windows("h....l"))
            eventually(lambda: [e["label"] for e in alive.events] == ["low", "high", "low"])
            cloud.kill()
            dead.status = 204
            dead.answering.set()
            cloud.start()
            eventually(lambda: len(dead.taken) == 3)
            stored, log = events_of(cloud, "hall"), cloud.log

    verifier = Webhook((tmp_path / "webhook-secret").read_text().strip())
    taken = sorted(dead.taken, key=lambda post: post[0]["webhook-id"])
    posted = [verifier.verify(body, headers)["data"] for headers, body in taken]
    assert all(a.items() < b.items() for a, b in zip(stored, posted, strict=True))
    headers, body = taken[0]
    assert headers["webhook-id"] == dead.tried[0][0]["webhook-id"]
    with pytest.raises(WebhookVerificationError):
        verifier.verify(body.replace(b"low", b"high"), headers)
    assert "secret-path" not in log
