"""How long each view of the dashboard takes to draw in Chromium, on a million synthetic events."""

import argparse
import os
import shutil
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from cloud_queries import fill
from playwright.sync_api import Browser, sync_playwright

from earmuff.bundle import load_bundle
from earmuff.text.tables import table
from earmuff_cloud.store.database import open_store
from earmuff_experiments.processes import start_cloud

REPEATS = 5
FIRST_VISIT = "overview, with an empty cache"
STORES = {"home": (4, 365), "fleet": (3000, 14), "din": (4, 14)}
"""Devices and days."""

# From the start of the navigation to the frame after the last answer has been drawn.
DRAWN = """window.drawn = new Promise((resolve) => new MutationObserver(() => {
  if (document.querySelector('#view[aria-busy="false"]'))
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { subtree: true, attributes: true }))"""


def views() -> dict[str, str]:
    common, week = load_bundle().labels[1], date.today() - timedelta(6)
    return {
        FIRST_VISIT: "#/",
        "overview": "#/",
        "overview, 7 days": "#/?hours=168",
        "a device's classes, 7 days": "#/?hours=168&device=device-1",
        "history of all": "#/history",
        "history of the commonest class": f"#/history?label={common}",
        "history of a device, 7 days": f"#/history?device=device-1&from={week}",
    }


def cpu_ms(pid: int) -> float:
    """Of a process and all below it, on Linux."""
    spent = 0.0
    for task in Path(f"/proc/{pid}/task").glob("*"):
        with suppress(OSError):
            spent += int((task / "schedstat").read_text().split()[0]) / 1e6
            spent += sum(cpu_ms(int(child)) for child in (task / "children").read_text().split())
    return spent


def measure(browser: Browser, url: str) -> Iterator[tuple[str, str]]:
    """Each time, the whole page is loaded anew."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.add_init_script(DRAWN)
    tools = page.context.new_cdp_session(page)
    page.goto(url)
    page.wait_for_timeout(5000)  # a browser that has just started is busy with itself
    for name, fragment in views().items():
        times, spent = [], []
        for repeat in range(REPEATS):
            if name == FIRST_VISIT:
                tools.send("Network.clearBrowserCache")
            before = cpu_ms(os.getpid())
            page.goto(f"{url}/?{name}{repeat}{fragment}", wait_until="commit")
            times.append(page.evaluate("window.drawn"))
            spent.append(cpu_ms(os.getpid()) - before)
        if page.locator(".event").count() == 0:
            raise SystemExit(f"{name} shows no event")
        yield name, f"{statistics.median(times):.0f} ({statistics.median(spent):.0f})"
    page.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10**6)
    parser.add_argument("--store", choices=STORES, action="append", help="by default all")
    options = parser.parse_args()
    rows = {name: {"ms to draw (ms of CPU)": name} for name in views()}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        for kind in options.store or STORES:
            count, days = STORES[kind]
            with tempfile.TemporaryDirectory() as folder:
                store = open_store(Path(folder))
                fill(store, options.events, count, days)
                store.close()
                with start_cloud(Path(folder)) as cloud:
                    for name, ms in measure(browser, cloud.ready()["http"]):
                        rows[name][f"{count} devices, {days} days"] = ms
    print(f"{options.events} events\n{table(list(rows.values()))}")


if __name__ == "__main__":
    main()
