import pytest
from cloud.dashboard.screens import SCREENS, ZONE
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def screens(program):
    """Not for the session, since Playwright keeps an event loop running in this thread."""
    path = program("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
    shared = {"locale": "en-GB", "timezone_id": ZONE.key, "ignore_https_errors": True}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=quiet)
        pages = [browser.new_page(**shared, **screen) for screen in SCREENS]
        for page in pages:
            page.set_default_timeout(60_000)
            page.clock.install()  # it runs on, and a test may skip a time-out
        yield pages
