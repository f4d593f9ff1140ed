"""A real cloud whose clock, disk or database fails it."""

import json
import time
from contextlib import closing

from cloud.faults import Clock, frozen, full_disk
from cloud.servers import Receiver, Subscriber, mosquitto, pgbouncer
from cloud.wire import Link, events_of, fetch, replay, state_of, windows
from cloud_process import CloudProcess, eventually

from earmuff_cloud.store.database import open_store
from earmuff_cloud.store.tables import Replicas

LOAD_SECONDS = 10
"""What a busy machine may add to a promised time."""


def test_alerts_resume_at_once_after_a_crash_that_sets_the_clock_back(tmp_path, database, tones):
    clock = Clock(tmp_path / "clock")
    with (
        Receiver() as hook,
        CloudProcess(
            tmp_path, "--model", tones.path, "--webhook", hook.url, database=database, env=clock.env
        ) as cloud,
    ):
        with Link(cloud.address, tones, "hall") as link:
            link.send(windows("l", last=False))
            eventually(lambda: hook.events)
            cloud.kill()
        clock.set(-600)
        replay(cloud.start(), tones, "attic", windows("h", time.time() - 600))
        eventually(lambda: hook.events[-1]["label"] == "high", 8)
        assert hook.events[-1]["id"] > hook.events[0]["id"] and not hook.events[-1]["late"]
        eventually(lambda: state_of(cloud, "hall") == "offline")
        eventually(lambda: not events_of(cloud, "hall")[0]["ongoing"])
        with closing(open_store(tmp_path, database)) as store:
            ((_, seen_us),) = store.rows(Replicas.select())
        assert seen_us / 1e6 < time.time() - 590, "the clock was not set"


def test_a_cloud_that_cannot_store_says_so_and_still_stops(
    tmp_path, database, tones, program, request
):
    """SQLite's disk fills, and PostgreSQL freezes."""

    def fault():
        return frozen(request.getfixturevalue("postgres").process) if database else full_disk(run)

    def says(status, word):
        return (
            heard.on("earmuff/status")[-1:] == [word] and fetch(cloud, "/healthz").status == status
        )

    with (
        mosquitto(program("mosquitto"), tmp_path) as broker,
        Subscriber(broker.port) as heard,
        CloudProcess(
            tmp_path, "--model", tones.path, "--mqtt", broker.url, database=database
        ) as cloud,
        Link(cloud.address, tones, "hall") as link,
    ):
        run = cloud.process
        eventually(lambda: link.accepted() and says(200, "online"))
        with fault():
            eventually(lambda: says(503, "offline"), 15 + LOAD_SECONDS)
            assert b"earmuff_store_up 0" in fetch(cloud, "/metrics").read()
            link.send(windows("h"))
            assert says(503, "offline") and not heard.on("earmuff/hall/event")
        (event,) = eventually(lambda: heard.on("earmuff/hall/event"))
        eventually(lambda: says(200, "online"))
        assert [json.loads(event)["id"]] == [e["id"] for e in events_of(cloud, "hall")]
        with fault():
            run.terminate()
            assert run.wait(15 + LOAD_SECONDS) == 0
        assert ("no answer in" if database else "disk") in cloud.log
        assert "Traceback" not in cloud.log


def test_postgresql_may_stand_behind_pgbouncer(tmp_path, postgres, tones, program):
    with pgbouncer(program("pgbouncer"), postgres) as pooler, Receiver() as hook:
        url = postgres.new_database().replace(f":{postgres.port}/", f":{pooler.port}/")
        options = "--model", tones.path, "--webhook", hook.url
        with CloudProcess(tmp_path, *options, database=url) as cloud:
            for _ in range(7):  # psycopg would prepare a statement on its sixth use
                replay(cloud, tones, "hall", windows("l"))
            eventually(lambda: len(hook.events) == 7)
            assert len(cloud.events()) == 7
            assert "store failed" not in cloud.log
