"""The page, in headless Chromium."""

import json
from contextlib import contextmanager

import msgspec
import numpy as np
from cloud.servers import Receiver, Subscriber, mosquitto
from cloud.wire import Link, api, events_of, replay, state_of, windows
from cloud_process import CloudProcess, earmuff, eventually
from playwright.sync_api import expect
from tools.tones import hiss, tone, write

from earmuff.bundle import AUDIT, CLASSIFIER, ENCODER, save_bundle
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window

expect.set_options(timeout=60_000)


@contextmanager
def visit(browser, cloud, fragment="", **options):
    """Fails if the page throws, or asks another host for anything."""
    with browser.new_context(**options) as context:
        page, urls, errors = context.new_page(), [], []
        page.on("request", lambda request: urls.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(f"{cloud.url}/{fragment}")
        expect(page.locator("#link")).to_have_text("Live")
        yield page
    assert not errors
    assert all(url.startswith(f"{cloud.url}/") for url in urls)


def test_a_replayed_clip_reaches_the_browser_mqtt_and_a_webhook(tmp_path, tones, browser, program):
    clip = write(tmp_path / "clip.wav", np.concatenate([hiss(), tone(3000), hiss()]))
    with mosquitto(program("mosquitto"), tmp_path) as broker, Receiver() as hook:
        alerts = "--mqtt", f"mqtt://127.0.0.1:{broker.port}", "--webhook", hook.url
        with (
            Subscriber(broker.port) as heard,
            CloudProcess(tmp_path / "cloud", "--model", tones.path, *alerts) as cloud,
            visit(browser, cloud) as page,
        ):
            expect(page.locator("#devices")).to_contain_text("earmuff device --mic")
            expect(page.locator("#feed")).to_contain_text("Nothing heard yet")
            device = "device", "--cloud", cloud.address, "--name", "hall", "--model", tones.path
            done = earmuff(*device, "--allow-leaky", "--fast", "--file", clip)
            assert done.returncode == 0, done.stderr

            expect(page.locator("#feed .event .who > *")).to_have_text(["High", "hall"])
            expect(page.locator("#devices .track b")).to_have_count(1)
            expect(page.locator("#counts tbody th")).to_have_text(["High"])
            expect(page.locator("#audit")).to_contain_text("Not audited")
            (published,) = eventually(lambda: heard.on("earmuff/hall/event"))
            ((_, posted),) = eventually(lambda: hook.taken)
            assert json.loads(published)["label"] == json.loads(posted)["data"]["label"] == "high"

            cloud.stop()
            expect(page.locator("#problem")).to_contain_text("does not answer")
            hook.status = 400
            replay(cloud.start(), tones, "hall", windows("l"))
            expect(page.locator("#feed .event")).to_have_count(2)
            expect(page.locator("#problem")).to_be_hidden()

            eventually(lambda: "HTTP 400" in str(api(cloud, "receivers")))
            page.get_by_role("link", name="hall").click()
            expect(page.locator("#receivers")).to_contain_text("(HTTP 400); 1 waiting")
            eventually(lambda: state_of(cloud, "hall") == "offline")
            cloud.command("forget", "hall")
            expect(page.locator("#devices")).to_contain_text("No device has connected")
            expect(page.locator("#feed-card .scope")).to_have_text("")
            eventually(lambda: heard.on("earmuff/hall/availability")[-1] == "")
            assert len(events_of(cloud, "hall")) == 2
            cloud.command("forget", "hall", "--delete-events")
            expect(page.locator("#feed")).to_contain_text("Nothing heard yet")


def test_a_class_is_switched_off_or_given_a_minimum(cloud, tones, name, browser):
    def rules():
        return next(d["rules"] for d in api(cloud, "devices")["devices"] if d["name"] == name)

    stall = Window(recording=bytes(16), flags=FLAG_STALLED, code=b"\0")
    with Link(cloud.address, tones, name) as link, visit(browser, cloud, f"#{name}") as page:
        state = page.locator(".device.open .state")
        expect(state).to_have_text("Online")
        expect(page.locator(".device.open")).to_contain_text("not keep its class on the device")
        page.get_by_role("switch", name="High").uncheck()
        page.get_by_label("Shortest Low").fill("2")
        page.keyboard.press("Enter")
        eventually(lambda: len(rules()) == 2)
        link.send([*windows("hhhh....ll....lll"), stall])
        expect(page.locator("#feed .event .when .muted")).to_have_text(["2 s"])
        assert [event["label"] for event in events_of(cloud, name)] == ["low"]
        expect(state).to_have_text("Capture stalled")
        link.finish()
        page.reload()
        expect(state).to_have_text("Offline")
        expect(page.get_by_role("switch", name="High")).not_to_be_checked()


def test_a_bundles_words_stay_text_and_fit_a_phone_in_the_dark(tmp_path, tones, browser):
    markup, device = "<img src=x onerror=alert(1)>/#", "Baby's room " + "W" * 50
    manifest = msgspec.structs.replace(tones.manifest, labels=("other", markup, "high"))
    files = {name: (tones.path / name).read_bytes() for name in (ENCODER, CLASSIFIER)}
    bundle = save_bundle(tmp_path / "<b>", manifest, files)
    audit = {"encoder_hash": bundle.encoder_hash, "passed": True, "headline": markup}
    (bundle.path / AUDIT).write_text(json.dumps(audit))
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    with CloudProcess(tmp_path / "cloud", "--model", bundle.path) as cloud:
        replay(cloud, bundle, device, windows("l"))
        with visit(browser, cloud, **phone) as page:
            page.get_by_role("link", name=device).click()
            for part in ("#devices", "#feed", "#counts", "#audit"):
                expect(page.locator(part)).to_contain_text(markup)
            expect(page.locator("#audit .pill")).to_have_text("Passed")
            page.get_by_role("switch", name=markup).uncheck()
            eventually(lambda: markup in api(cloud, "devices")["devices"][0]["rules"])
            assert page.locator("main img").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            expect(page.locator("body")).to_have_css("background-color", "rgb(15, 19, 18)")
