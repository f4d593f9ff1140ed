"""How fast the dashboard's API and `earmuff events` answer on a million synthetic events."""

import argparse
import os
import random
import statistics
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from subprocess import DEVNULL

from peewee import SQL

from earmuff.bundle import load_bundle
from earmuff.text.tables import table
from earmuff_cloud.store import coverage, devices
from earmuff_cloud.store.database import Store, open_store
from earmuff_cloud.store.events import StoredEvent, save
from earmuff_cloud.times import now_us
from earmuff_experiments.processes import Process, start_cloud

REPEATS = 7


def fill(store: Store, events: int, count: int, days: int) -> None:
    labels, rng = list(load_bundle().labels[1:]), random.Random(0)
    names = [f"device-{i}" for i in range(count)]
    step = days * 86400 * 10**6 // events
    starts = range(now_us() - events * step, now_us(), step)[:events]
    heard = rng.choices(labels, [0.6**i for i in range(len(labels))], k=events)
    with store.writing() as revisions:
        reports = [devices.Report(name, "offline", "home", labels) for name in names]
        devices.report(store, revisions, "benchmark", reports)
        rows = (
            StoredEvent(
                n := revisions.next(), n, rng.choice(names), label, at, at + 10**6, 0.9, None
            )
            for at, label in zip(starts, heard, strict=True)
        )
        while batch := list(islice(rows, 20_000)):
            save(store, batch)
        step = coverage.LONGEST_US
        for name in names:
            quarters = range(starts[0], now_us(), step)
            coverage.save(store, [coverage.Stretch(name, t, "heard", t + step) for t in quarters])


def timed(name: str, work, repeats: int = REPEATS) -> dict[str, str]:
    """The median time, and for a command also the CPU time, which a busy machine changes less."""
    times, before = [], sum(os.times()[2:4])
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) * 1000)
    cpu = (sum(os.times()[2:4]) - before) / repeats * 1000
    shown = {"ms": f"{statistics.median(times):.0f}", "ms of CPU": f"{cpu:.0f}" if cpu else ""}
    return {"query": name[:80], **shown}


def measure(folder: Path, database: list[str], count: int) -> Iterator[dict[str, str]]:
    rare = load_bundle().labels[-1]
    shown = "&".join(f"device=device-{i}" for i in range(min(count, 12)))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with start_cloud(folder, *database) as cloud:
        for path in [
            "devices",
            "events?limit=60",
            f"events?device=device-1&label={rare}",
            "counts?days=14",
            "counts?days=14&device=device-1",
            f"timeline?since=24h&steps=168&{shown}",
            f"timeline?since=7d&steps=168&{shown}",
        ]:
            url = f"{cloud.ready()['http']}/api/{path}"
            yield timed(f"GET /api/{path}", lambda url=url: opener.open(url).read())

    def events(*options: str) -> None:
        Process("events", "--data-dir", folder, *database, *options, stdout=DEVNULL).result()

    for options in ["", "--json --since 1h", f"--csv --device device-1 --label {rare} --since 30d"]:
        yield timed(f"earmuff events {options}", lambda options=options: events(*options.split()))
    yield timed("earmuff events --json, which prints them all", lambda: events("--json"), repeats=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10**6)
    parser.add_argument("--devices", type=int, default=3000)
    parser.add_argument("--days", type=int, default=14, help="14 puts all in the dashboard's view")
    parser.add_argument("--database", help="the URL of an empty PostgreSQL database")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        store = open_store(Path(name), options.database)
        if store.revision():
            parser.error("--database is in use; give an empty one, as it gets synthetic events")
        fill(store, options.events, options.devices, options.days)
        if options.database:  # or autovacuum would do it at some point during the timings
            store.run(SQL("VACUUM ANALYZE"))
        store.close()
        print(f"{options.events} events of {options.devices} devices in {options.days} days")
        database = ["--database", options.database] if options.database else []
        print(table(list(measure(Path(name), database, options.devices))))


if __name__ == "__main__":
    main()
