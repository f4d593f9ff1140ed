"""Looking back, and reading audits, in a home that has run for two weeks."""

import csv
import re
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from cloud.dashboard.screens import PHONE_WIDTH, ZONE, all_show, fits, visit
from cloud_process import CloudProcess
from msgspec.structs import replace
from playwright.sync_api import expect
from tools.audits import audited, released_audit

from earmuff_cloud.store import coverage, devices, events
from earmuff_cloud.store.database import open_store
from earmuff_cloud.store.rules import ClassRule
from earmuff_cloud.times import from_datetime, now_us

MARKUP = "<img src=x onerror=alert(1)>/#"
LONG = [f"Baby's room {'W' * 45} {end}" for end in ("left", "right")]
TODAY = datetime.now(ZONE).replace(hour=0, minute=0, second=0, microsecond=0)


def at(**since_midnight):
    return from_datetime(TODAY + timedelta(**since_midnight))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    old = released_audit()
    quick = replace(old, passed=False, quick=True, failures=[MARKUP])
    bundle = audited(folder / "<b>", quick)
    heard = [
        ("hall", "dog_bark", at(minutes=3), 116),
        ("hall", "alarm", at(minutes=4), 2),
        ("hall", "running_water", at(hours=9), 7080),
        (LONG[0], MARKUP, at(hours=10), 1),
        *(("hall", "cough", at(days=-13, minutes=n), 1) for n in range(250)),
    ]
    hours = [(name, hour) for name in ("hall", *LONG) for hour in range(-14 * 24, 20)]
    states = {("hall", 2): None, ("hall", 3): None, ("hall", 5): "stalled"}
    with closing(open_store(folder)) as store:
        with store.writing() as revisions:
            models = {"hall": "home", LONG[0]: bundle.name, LONG[1]: "undefended"}
            reports = [devices.Report(n, "offline", m, ["cat", MARKUP]) for n, m in models.items()]
            devices.report(store, revisions, "r", reports)
            rows = [
                events.StoredEvent(n := revisions.next(), n, *who, t, t + s * 10**6, 0.9, None)
                for *who, t, s in heard
            ]
            events.save(store, rows)
            stretches = [
                coverage.Stretch(name, at(hours=hour), state, at(hours=hour + 1))
                for name, hour in hours
                if (state := states.get((name, hour), "heard"))
            ]
            coverage.save(store, stretches)
        devices.set_rule(store, "hall", "cat", ClassRule(enabled=False))
    assert at(hours=11) < now_us() < at(hours=20)
    with CloudProcess(folder, "--model", bundle.path) as cloud:
        yield cloud


@pytest.fixture(scope="module")
def pages(screens, home):
    with visit(screens, home.url) as opened:
        yield opened


@pytest.fixture(params=["desktop", "phone"])
def page(pages, home, request):
    chosen = pages[request.param_index]
    chosen.goto(f"{home.url}/#/")
    return chosen


def test_last_night_has_its_events_and_its_gaps(page):
    night = page.locator("#night")
    expect(night.locator(".chip")).to_have_text([re.compile(r"Alarm\s+\D1 2 s"), re.compile("Dog")])
    expect(night).to_contain_text("Nothing came from hall for 3 h")
    expect(night).to_contain_text("Offline: 02:00 to 04:00. Capture stalled: 05:00 to 06:00.")
    expect(night).to_contain_text("The other 2 devices were listening throughout")
    expect(page.locator(".track .gap.offline")).to_have_attribute("title", re.compile("02:00 to"))
    expect(page.locator(".track .gap.stalled")).to_have_count(1)
    night.get_by_role("link", name="Dog bark").click()
    expect(page.locator("#total")).to_have_text("1 event, 1 min 56 s in all")
    page.goto(page.url.replace("dog_bark", "cat"))
    expect(page.locator("#results")).to_contain_text("Cat is now off, or has a rule, at hall")


def test_marks_share_a_step_give_their_own_times_and_open_from_near_by(page):
    mark = page.locator(".device", has_text="hall").locator(".mark").first
    expect(mark).to_have_attribute("title", "Alarm: 00:04:00\nDog bark: 00:03:00")
    mark.scroll_into_view_if_needed()
    alarm, bark = (part.bounding_box() for part in mark.locator("b").all())
    assert alarm["y"] + alarm["height"] <= bark["y"]
    page.mouse.click(alarm["x"] - 10, alarm["y"])
    expect(page.locator("#events time")).to_have_text(["00:04:00", "00:03:00"])
    expect(page.get_by_label("To time")).to_have_value("00:15")

    page.go_back()
    page.get_by_role("link", name="7 d").click()
    day = page.locator(".axis span", has_text=f"{TODAY - timedelta(1):%a}").bounding_box()
    begins, ends = (
        t.bounding_box()["x"] for t in page.locator(".track").first.locator("i").all()[-2:]
    )
    assert day["x"] + day["width"] / 2 == pytest.approx((begins + ends) / 2, abs=2)


def test_the_oldest_count_opens_its_events_page_by_page(page):
    count = page.locator("#counts td").get_by_role("link", name="250")
    expect(count).to_be_attached()
    page.locator(".scroller").evaluate("scroller => scroller.scrollBy(-1000, 0)")
    count.click()
    expect(page.locator("#total")).to_have_text("250 events, 4 min 10 s in all")
    for shown in "101 to 200", "201 to 250":
        page.get_by_role("link", name="Older").click()
        expect(page.locator(".pager")).to_contain_text(shown)
    page.reload()
    expect(page.locator("#events time")).to_have_count(50)
    expect(page.locator("#events time").last).to_have_text("00:00:00")
    page.get_by_role("link", name="Newer").click()
    expect(page.locator("#events time").first).to_have_text("02:29:00")


def test_filters_narrow_the_list_and_the_file(page, home):
    page.get_by_role("link", name="History", exact=True).click()
    expect(page.locator("#total")).to_contain_text("254 events")
    page.get_by_label("Device").select_option("hall")
    expect(page.locator("#total")).to_contain_text("253 events")
    page.get_by_label("From date").press_sequentially(f"{TODAY:%m%d%Y}", delay=20)
    expect(page.locator("#total")).to_contain_text("3 events")
    expect(page.get_by_label("From date")).to_have_value(f"{TODAY:%Y-%m-%d}")
    page.get_by_label("Class").select_option("running_water")
    expect(page.locator("#events .lasted")).to_have_text(["1 h 58 min"])
    assert fits(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text().splitlines())
    assert (row["label"], row["seconds"]) == ("running_water", "7080.0")

    for fragment, shown in {
        "history?from=soon": "dates cannot be read",
        "history?from=2027-02-01&to=2027-01-01": "ends before it begins",
        "history?page=%": "address cannot be read",
        "%": "Last night",
    }.items():
        page.goto(f"{home.url}/#{fragment}")
        expect(page.locator("main")).to_contain_text(shown)
        expect(page.locator("#link")).to_have_text("Live")


def test_names_are_whole_and_stay_text(page):
    page.get_by_role("link", name=LONG[0]).click()
    for part in ("#devices", "#feed", "#counts"):
        all_show([page], part, MARKUP)
    for name in page.locator(".who strong, .where").all():
        assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
    page.get_by_role("switch", name=MARKUP).click()
    expect(page.locator(".class.saving, .class .error")).to_have_count(0)
    assert page.locator("main img").count() == 0 and fits(page)
    dark = page.viewport_size["width"] == PHONE_WIDTH
    background = "rgb(15, 19, 18)" if dark else "rgb(244, 245, 243)"
    expect(page.locator("body")).to_have_css("background-color", background)


def test_a_leaky_device_is_marked_and_each_report_opens(page):
    expect(page.locator(".who .pill")).to_have_text(["Privacy not shown", "May leak speech"])
    expect(page.locator("#audit .pill")).to_have_text(["Inconclusive", "Passed", "Failed"])
    for index, verdict in enumerate(["<b> is inconclusive", "home passed"]):
        page.get_by_role("link", name="Read the report").nth(index).click()
        expect(page.locator("h1")).to_contain_text(verdict)
        cell = page.locator(".limits td.kept").first
        cell.evaluate("cell => scrollTo(0, cell.getBoundingClientRect().y)")
        expect(cell).to_be_in_viewport(ratio=0.9)
        assert page.locator("img").count() == 0 and fits(page)
        page.emulate_media(media="print")
        expect(page.locator(".limits tr").last).to_have_css("break-inside", "avoid")
        page.emulate_media(media="screen")
        page.go_back()
