"""Counts and sums of events. Each reads an index or the tallies, and no event's row."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from peewee import SQL, CommaNodeList, NodeList, Tuple, fn

from earmuff_cloud.store import tallies
from earmuff_cloud.store.database import Store
from earmuff_cloud.store.events import Filter
from earmuff_cloud.store.tables import Events

_COUNT = fn.COUNT(SQL("*"))


class Mark(NamedTuple):
    """The events of one device and label in one step, with the first one's start."""

    device: str
    label: str
    step: int
    events: int
    first_us: int


def stored_labels(store: Store) -> list[str]:
    """Steps through the index, where DISTINCT would read every event."""
    labels = [""]
    first_after = Events.select(fn.MIN(Events.label))
    while label := store.rows(first_after.where(Events.label > labels[-1]))[0][0]:
        labels.append(label)
    return labels[1:]


def _with_labels(store: Store, wanted: Filter) -> Filter:
    """Naming every label lets a query use the indexes that have the time after it."""
    return wanted._replace(labels=wanted.labels or stored_labels(store))


def counts(store: Store, wanted: Filter, edges_us: Sequence[int]) -> dict[str, list[int]]:
    """For each label that was heard, its events between each two edges, which are midnights."""
    found: dict[str, list[int]] = {}
    labels = _with_labels(store, wanted).labels
    for column, (since, until) in enumerate(pairwise(edges_us)):
        if wanted.devices:
            query = Events.select(Events.label, _COUNT).group_by(Events.label)
            rows = store.rows(Filter(wanted.devices, labels, since, until).apply(query))
        else:
            rows = tallies.between(store, labels, since, until)
        for label, count in rows:
            found.setdefault(label, [0] * (len(edges_us) - 1))[column] = count
    return found


def totals(store: Store, wanted: Filter) -> dict[str, tuple[int, float]]:
    """For each label that was heard, its events and their seconds."""
    query: Any = Events.select(_COUNT, fn.SUM(Events.end_us - Events.start_us))
    found = {}
    for label in _with_labels(store, wanted).labels:
        ((count, duration_us),) = store.rows(wanted._replace(labels=[label]).apply(query))
        if count:
            found[label] = count, int(duration_us) / 1e6
    return found


def timeline(store: Store, wanted: Filter, step_us: int) -> list[Mark]:
    """A mark for each step from `since_us` to `until_us` that has any of these devices' events.

    It hops through the index from mark to mark, where GROUP BY would sort all their events.
    """
    labels = _with_labels(store, wanted).labels
    if not labels:
        return []
    step = f"(first_us - {wanted.since_us:d}) / {step_us:d}"
    step_end = f"{wanted.since_us:d} + ({step} + 1) * {step_us:d}"
    own = "FROM events e WHERE e.device = m.device AND e.label = m.label"
    first = f"SELECT MIN(start_us) {own} AND start_us < {wanted.until_us:d} AND start_us >="
    end = f"CASE WHEN {step_end} < {wanted.until_us:d} THEN {step_end} ELSE {wanted.until_us:d} END"
    names = [CommaNodeList([Tuple(name) for name in set(x)]) for x in (wanted.devices, labels)]
    rest = f"""),
        marks(device, label, first_us) AS (
            SELECT device, label, ({first} {wanted.since_us:d}) FROM (SELECT * FROM d, l) m
            UNION ALL
            SELECT device, label, ({first} {step_end}) FROM marks m WHERE first_us IS NOT NULL
        )
        SELECT device, label, {step},
            (SELECT COUNT(*) {own} AND start_us >= first_us AND start_us < {end}), first_us
        FROM marks m WHERE first_us IS NOT NULL ORDER BY 1, 2, 3"""
    opening = SQL("WITH RECURSIVE d(device) AS (VALUES")
    query = NodeList([opening, names[0], SQL("), l(label) AS (VALUES"), names[1], SQL(rest)])
    return list(map(Mark._make, store.rows(query)))
