"""Deletes events a page at a time, so that no alert waits, and wipes them from the files."""

import time
from collections.abc import Iterator
from typing import Any

from earmuff_cloud.store import tallies
from earmuff_cloud.store.database import Store, StoreError
from earmuff_cloud.store.events import PAGE_ROWS
from earmuff_cloud.store.tables import Alerts, Coverage, Events, Recordings

READER_SECONDS = 60


def delete_before(store: Store, time_us: int, rewrite: bool = True) -> Iterator[int]:
    """The events that ended before then. Yields how many each step took."""
    store.run(Coverage.delete().where(Coverage.start_us < time_us))
    old = (Events.start_us < time_us) & (Events.end_us < time_us)
    yield from _delete(store, old, Recordings.last_us < time_us, rewrite)


def delete_of(store: Store, device: str) -> Iterator[int]:
    """The events that a device has now. Yields how many each step took."""
    with store.writing() as revisions:
        store.run(Recordings.delete().where(Recordings.device == device))
        store.run(Coverage.delete().where(Coverage.device == device))
    # The sum keeps SQLite from reading by the ids' index, through all other devices' events.
    return _delete(store, (Events.device == device) & (Events.id + 0 <= revisions.latest))


def _delete(
    store: Store, events: Any, recordings: Any = None, rewrite: bool = True
) -> Iterator[int]:
    query = Events.select(Events.id, Events.start_us, Events.label).where(events)
    query = query.order_by(Events.start_us).limit(PAGE_ROWS)
    while store.rows(query.limit(1)):
        with store.writing():
            began, page = time.monotonic(), store.rows(query)
            ids = [number for number, *_ in page]
            store.run(Events.delete().where(Events.id.in_(ids)))
            store.run(Alerts.delete().where(Alerts.event_id.in_(ids)))
            tallies.adjust(store, [(start_us, label) for _, start_us, label in page], -1)
        # SQLite's writers do not queue, but look now and then whether the lock is free.
        time.sleep(min(time.monotonic() - began, 1))
        yield len(page)
    if recordings is not None:
        with store.writing():
            store.run(Recordings.delete().where(recordings))
    if rewrite:
        store.rewrite()
    deadline = time.monotonic() + READER_SECONDS
    while not store.empty_log():
        if time.monotonic() > deadline:
            raise StoreError(
                f"another program keeps reading {store.name}, so deleted events are still in its"
                " log; end that program, and delete again"
            )
        time.sleep(0.5)
        yield 0
