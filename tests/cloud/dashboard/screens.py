"""The dashboard in headless Chromium, on a desktop and on a phone at once."""

from contextlib import contextmanager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

expect.set_options(timeout=60_000)

ZONE = ZoneInfo(f"Etc/GMT{datetime.now(UTC).hour - 12 or 1:+d}")
"""Not UTC, and where it is about noon, so that no day ends during the tests."""
PHONE_WIDTH = 360
SCREENS = (
    {"viewport": {"width": 1280, "height": 800}},
    {
        "viewport": {"width": PHONE_WIDTH, "height": 740},
        "is_mobile": True,
        "has_touch": True,
        "color_scheme": "dark",
    },
)


@contextmanager
def visit(pages, url, fragment=""):
    """Fails if a page throws, breaks its policy, or asks another host for anything."""
    urls, errors = [], []
    listeners = {
        "request": lambda request: urls.append(request.url),
        "pageerror": lambda error: errors.append(error),
        "console": lambda line: "Policy" in line.text and errors.append(line.text),
    }
    try:
        for page in pages:
            for listener in listeners.items():
                page.on(*listener)
            page.goto(f"{url}/{fragment}")
        yield pages
    finally:
        for page in pages:
            page.goto("about:blank")
            page.context.clear_cookies()
            for listener in listeners.items():
                page.remove_listener(*listener)
    assert not errors
    assert {asked.split("/")[2].split(":")[0] for asked in urls} <= {"127.0.0.1", "home.localhost"}


def all_show(pages, selector, text):
    for page in pages:
        expect(page.locator(selector)).to_contain_text(text)


def all_live(pages):
    for page in pages:
        expect(page.locator("#link")).to_have_text("Live")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
