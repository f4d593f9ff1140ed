"""Copies one store into another, between any two kinds of database."""

from collections.abc import Iterator
from typing import Any

from peewee import Tuple

from earmuff_cloud.store import credentials, devices
from earmuff_cloud.store.database import Store
from earmuff_cloud.store.tables import (
    Alerts,
    Coverage,
    Credentials,
    Deliveries,
    Devices,
    Events,
    Recordings,
    Tallies,
)

PAGE_ROWS = 5000
_REPLACED = (Events, 1), (Tallies, 2), (Recordings, 2), (Deliveries, 1), (Alerts, 2), (Coverage, 3)
"""Each with how many columns its key has."""


def copy_store(source: Store, target: Store) -> int:
    """Replace the target's events in one transaction, and return how many it has now.

    What the target knows of enrolments and devices is kept where the source has no word on them,
    and what it has revoked stays revoked.
    """
    target.expect_bulk()
    with source.snapshot(), target.writing() as revisions:
        revisions.latest = max(revisions.latest, source.revision())
        count = 0
        for table, keys in _REPLACED:
            target.empty(table)
            for page in _pages(source, table, keys):
                target.upsert(table, keys, page)
                count += len(page) * (table is Events)
        revoked = credentials.revoked_digests(target)
        enrolled = [
            found._replace(revoked=bool(found.revoked) or found.digest in revoked)
            for found in credentials.all_credentials(source)
        ]
        target.upsert(Credentials, 1, enrolled)
        for page in _pages(source, Devices, 1):
            target.upsert(Devices, 1, page)
        devices.disconnect_all(target, revisions)
    return count


def _pages(store: Store, table: Any, keys: int) -> Iterator[list[Any]]:
    key = [getattr(table, name) for name in table._columns[:keys]]
    query = ordered = table.select().order_by(*key).limit(PAGE_ROWS)
    while page := store.rows(query):
        yield page
        query = ordered.where(Tuple(*key) > Tuple(*page[-1][:keys]))
