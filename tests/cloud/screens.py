"""The dashboard in headless Chromium, on a desktop and on a phone at once."""

from contextlib import ExitStack, contextmanager

from playwright.sync_api import expect

expect.set_options(timeout=60_000)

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
def screens(browser, url, fragment="", **options):
    """Yields both pages. Fails if one throws, breaks its policy, or asks another host."""
    pages, urls, errors = [], [], []
    with ExitStack() as stack:
        for screen in SCREENS:
            context = browser.new_context(
                locale="en-GB", ignore_https_errors=True, **screen, **options
            )
            stack.enter_context(context).set_default_timeout(60_000)
            context.clock.install()  # it runs on, and a test may skip a time-out
            pages.append(page := context.new_page())
            page.on("request", lambda request: urls.append(request.url))
            page.on("pageerror", lambda error: errors.append(error))
            page.on("console", lambda line: "Policy" in line.text and errors.append(line.text))
            page.goto(f"{url}/{fragment}")
        yield pages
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
