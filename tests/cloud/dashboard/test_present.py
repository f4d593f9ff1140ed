"""What the page says of the present is true, whatever goes wrong."""

import json
import re
import sqlite3
import time
from contextlib import closing, contextmanager

import numpy as np
from cloud.dashboard.screens import ZONE, all_live, all_show, visit
from cloud.faults import frozen, full_disk
from cloud.servers import Receiver, Subscriber, mosquitto
from cloud.wire import Link, api, events_of, replay, state_of, windows
from cloud_process import CloudProcess, earmuff, eventually
from playwright.sync_api import expect
from tools.tones import hiss, tone, write

from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window


def rules_of(cloud, name):
    return next(d["rules"] for d in api(cloud, "devices")["devices"] if d["name"] == name)


def test_a_replayed_clip_reaches_the_browser_mqtt_and_a_webhook(tmp_path, tones, screens, program):
    clip = write(tmp_path / "clip.wav", np.concatenate([hiss(), tone(3000), hiss()]))
    with mosquitto(program("mosquitto"), tmp_path) as broker, Receiver() as hook:
        alerts = "--mqtt", f"mqtt://127.0.0.1:{broker.port}", "--webhook", hook.url
        with (
            Subscriber(broker.port) as heard,
            CloudProcess(tmp_path / "cloud", "--model", tones.path, *alerts) as cloud,
            visit(screens, cloud.url) as pages,
        ):
            all_show(pages, "#devices", f"earmuff device --mic --cloud {cloud.address}")
            all_show(pages, "#feed", "Nothing heard yet")
            device = "device", "--cloud", cloud.address, "--name", "hall", "--model", tones.path
            done = earmuff(*device, "--allow-leaky", "--fast", "--file", clip)
            assert done.returncode == 0, done.stderr
            for page in pages:
                expect(page.locator("#feed :is(strong, .where)")).to_have_text(["High", "hall"])
                expect(page.locator("#devices .mark")).to_have_count(1)
                expect(page.locator("#counts tbody th")).to_have_text(["High"])
                expect(page.locator("#audit .pill")).to_have_text("Not audited")
                expect(page.locator("#receivers .pill")).to_have_text(["Ready", "Ready"])
            (published,) = eventually(lambda: heard.on("earmuff/hall/event"))
            ((_, posted),) = eventually(lambda: hook.taken)
            assert json.loads(published)["label"] == json.loads(posted)["data"]["label"] == "high"

            hours = {"start": "20:00", "end": "20:01", "zone": "UTC"}
            api(cloud, "devices/hall/rules/high", {"hours": hours})
            cloud.stop()
            all_show(pages, "#problem", "cannot be reached")
            all_show(pages, "#devices .state", "Unknown")
            hook.status = 400
            replay(cloud.start(), tones, "hall", windows("l", time.time() - 7200))
            for page in pages:  # the backlog came last, but goes below
                expect(page.locator("#feed strong")).to_have_text(["High", "Low"])
                expect(page.locator("#problem")).to_be_hidden()
            all_show(pages, "#receivers", "HTTP 400. 1 alert waiting")
            hook.status = 204
            all_show(pages, "#receivers", "Last failure")
            assert all(heard.on("homeassistant/binary_sensor/earmuff_hall/high/config"))

            eventually(lambda: state_of(cloud, "hall") == "offline")
            cloud.command("forget", "hall")
            all_show(pages, "#devices", "Their past events are kept")
            eventually(lambda: heard.on("earmuff/hall/availability")[-1] == "")
            assert len(events_of(cloud, "hall")) == 2
            cloud.command("forget", "hall", "--delete-events")
            all_show(pages, "#feed", "Nothing heard yet")


@contextmanager
def locked(cloud):
    with closing(sqlite3.connect(cloud.data_dir / "earmuff.db", timeout=60)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def test_a_cloud_that_is_frozen_full_or_locked_is_not_live_and_saves_nothing(
    tmp_path, tones, screens
):
    with (
        CloudProcess(tmp_path, "--model", tones.path) as cloud,
        Link(cloud.address, tones, "hall"),
        visit(screens, cloud.url, "#/?device=hall") as pages,
    ):
        switches = [page.get_by_role("switch", name="High") for page in pages]

        def not_live(cause):
            all_show(pages, "#problem", cause)
            all_show(pages, "#link", "Not live")
            all_show(pages, "#devices .state", "Unknown, was")

        def fails(outcome, skip=None):
            for page, switch in zip(pages, switches, strict=True):
                switch.click()
                if skip:
                    expect(page.locator(".class.saving")).to_contain_text("Saving…")
                    page.clock.fast_forward(skip)
                expect(page.locator(".class .error")).to_contain_text(outcome)
                expect(page.locator(".class .error")).to_be_in_viewport()
                expect(page.locator("#problem")).to_be_in_viewport()

        all_show(pages, "#devices .state", re.compile("Online|Capture stalled"))
        with full_disk(cloud.process):
            not_live("cannot write to its store")
            fails("Not saved")
        all_live(pages)
        assert all(switch.is_checked() for switch in switches) and not rules_of(cloud, "hall")
        for page, switch in zip(pages, switches, strict=True):
            switch.click()
            expect(page.locator(".class .error, .class.saving")).to_have_count(0)
            for other in switches:
                expect(other).to_be_checked(checked=rules_of(cloud, "hall")["high"]["enabled"])

        with locked(cloud):
            not_live("cannot write to its store")
        all_live(pages)
        with frozen(cloud.process):
            for page in pages:
                eventually(
                    lambda page=page: (
                        page.clock.fast_forward(8000)
                        or "not answered for 7 s" in page.inner_text("body")
                    )
                )
            not_live("not answered")
            fails("Not confirmed", skip=11_000)
        all_live(pages)


def test_rules_are_edited_while_an_event_goes_on(cloud, tones, name, screens):
    with (
        Link(cloud.address, tones, name) as link,
        visit(screens, cloud.url, f"#/?device={name}") as pages,
    ):
        sound = iter(windows("h" * 40, last=False))
        all_show(pages, ".device.open", "does not keep its class on the device")
        for page in pages:
            api(cloud, f"devices/{name}/rules/low", {"min_seconds": 4})
            low, high = (page.locator(".class", has_text=text) for text in ("Low", "High"))
            expect(low.get_by_role("status")).to_have_text("4 s or more")
            low.get_by_role("button", name="Rule").click()
            low.get_by_label("At least").select_text()
            for key in "10":  # between the keys, all that is around the field changes
                link.send([next(sound), next(sound)])
                api(cloud, f"devices/{name}/rules/high", {"min_seconds": 1 + int(key)})
                expect(high.get_by_role("status")).to_have_text(f"{1 + int(key)} s or more")
                page.keyboard.type(key)
            page.keyboard.press("Enter")
            expect(low.get_by_role("status")).to_have_text("10 s or more")

            low.get_by_role("button", name="Rule").click()
            for typed, refusal in ("1,000", "such as 3.5"), ("3,5", "two different times"):
                low.get_by_label("At least").fill(typed)
                low.get_by_label("Only from").fill("20:00")
                low.get_by_role("button", name="Save").click()
                expect(low.get_by_role("alert")).to_contain_text(refusal)
            low.get_by_label("Until").fill("07:00")
            low.get_by_role("button", name="Save").click()
            expect(low.get_by_role("status")).to_have_text("3.5 s or more 20:00 to 07:00")
            expect(low.get_by_role("alert")).to_have_count(0)

            for _ in range(5):
                low.get_by_role("switch").press("Space")
            expect(low.get_by_role("status")).to_have_text("Off")
            hours = {"start": "20:00", "end": "07:00", "zone": ZONE.key}
            stored = rules_of(cloud, name)["low"]
            assert stored == {"enabled": False, "min_seconds": 3.5, "hours": hours}
        stall = Window(recording=bytes(16), flags=FLAG_STALLED, code=b"\0")
        link.send([*windows("llllllllll"), stall])
        all_show(pages, ".device.open .state", "Capture stalled")
        link.finish()
        assert {event["label"] for event in events_of(cloud, name)} == {"high"}
        all_show(pages, ".device.open .state", "Offline")
