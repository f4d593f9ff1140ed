"""Counts and sums of events. Each reads an index or the tallies, and no event's row."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from peewee import SQL, fn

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
    """A mark for each step after `wanted.since_us` that has any events."""
    step = (Events.start_us - wanted.since_us) / step_us
    query = Events.select(Events.device, Events.label, step, _COUNT, fn.MIN(Events.start_us))
    query = _with_labels(store, wanted).apply(query)
    return list(
        map(Mark._make, store.rows(query.group_by(SQL("1, 2, 3")).order_by(SQL("1, 2, 3"))))
    )
