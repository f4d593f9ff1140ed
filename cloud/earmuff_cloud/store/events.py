"""Saves, finds and counts stored events."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from peewee import SQL

from earmuff_cloud.store import tallies
from earmuff_cloud.store.database import Store
from earmuff_cloud.store.revisions import Revisions
from earmuff_cloud.store.tables import Events
from earmuff_cloud.times import iso, microseconds, now_us

PAGE_ROWS = 1000
FIELDS = ("id", "device", "label", "start", "end", "score", "ongoing")
OPEN = SQL("open_until_us IS NOT NULL")

LATE_SECONDS = 60
HEARD_SECONDS = 15
"""A late event still goes on only if it was heard so lately."""
LONGEST_OPEN_SECONDS = 65
"""No class waits longer for its next window."""


def late_before_us() -> int:
    return now_us() - microseconds(LATE_SECONDS)


class StoredEvent(NamedTuple):
    id: int
    revision: int
    device: str
    label: str
    start_us: int
    end_us: int
    score: float
    open_until_us: int | None
    """By the cloud's clock, when the event ends unless another window extends it."""

    @property
    def seconds(self) -> float:
        return (self.end_us - self.start_us) / 1e6

    @property
    def late(self) -> bool:
        return self.start_us < late_before_us()

    @property
    def ongoing(self) -> bool:
        """An old event is open too while its windows drain from a spool, but it is long over."""
        if self.open_until_us is None:
            return False
        return not self.late or self.end_us > now_us() - microseconds(HEARD_SECONDS)

    def public(self) -> dict[str, Any]:
        """The event as the command, the API and the alerts all give it."""
        return {
            "id": self.id,
            "device": self.device,
            "label": self.label,
            "start": iso(self.start_us),
            "end": iso(self.end_us),
            "score": self.score,
            "ongoing": self.ongoing,
        }


class Filter(NamedTuple):
    """Events that start from `since_us` and before `until_us`. What is left empty matches all."""

    devices: Sequence[str] = ()
    labels: Sequence[str] = ()
    since_us: int | None = None
    until_us: int | None = None

    def apply(self, query: Any) -> Any:
        if self.devices:
            query = query.where(Events.device.in_(list(self.devices)))
        if self.labels:
            query = query.where(Events.label.in_(list(self.labels)))
        if self.since_us is not None:
            query = query.where(Events.start_us >= self.since_us)
        if self.until_us is not None:
            query = query.where(Events.start_us < self.until_us)
        return query

    def matches(self, event: StoredEvent) -> bool:
        return (
            (not self.devices or event.device in self.devices)
            and (not self.labels or event.label in self.labels)
            and (self.since_us is None or event.start_us >= self.since_us)
            and (self.until_us is None or event.start_us < self.until_us)
        )


def _fetch(store: Store, query: Any) -> list[StoredEvent]:
    return list(map(StoredEvent._make, store.rows(query)))


def latest(
    store: Store, wanted: Filter, limit: int, before: tuple[int, int] | None = None
) -> list[StoredEvent]:
    """Newest first. `before` is the (start_us, id) of the previous page's last event."""
    query = wanted.apply(Events.select())
    if before:
        start, number = before
        query = query.where(
            Events.start_us <= start, (Events.start_us < start) | (Events.id < number)
        )
    return _fetch(store, query.order_by(Events.start_us.desc(), Events.id.desc()).limit(limit))


def pages(store: Store, wanted: Filter) -> Iterator[list[StoredEvent]]:
    """Oldest first, without holding a transaction or more than a page."""
    query = wanted.apply(Events.select())
    while page := _fetch(store, query.order_by(Events.start_us, Events.id).limit(PAGE_ROWS)):
        yield page
        last = page[-1]
        query = wanted._replace(since_us=last.start_us).apply(Events.select())
        query = query.where((Events.start_us > last.start_us) | (Events.id > last.id))


def started_after(store: Store, event_id: int) -> list[StoredEvent]:
    """A page of the events that appeared after this one, in that order."""
    query = Events.select().where(Events.id > event_id)
    return _fetch(store, query.order_by(Events.id).limit(PAGE_ROWS))


def changed_between(store: Store, after: int, upto: int) -> list[StoredEvent]:
    """A page of the events whose latest change has one of these revisions, in that order."""
    query = Events.select().where(Events.revision > after, Events.revision <= upto)
    return _fetch(store, query.order_by(Events.revision).limit(PAGE_ROWS))


def with_ids(store: Store, ids: Sequence[int]) -> dict[int, StoredEvent]:
    return {row[0]: StoredEvent._make(row) for row in store.matching(Events, ids)}


def ongoing(store: Store) -> list[StoredEvent]:
    return _fetch(store, Events.select().where(OPEN))


def overdue(store: Store, time_us: int) -> list[StoredEvent]:
    """Also those that were opened before the clock was set back."""
    possible = Events.open_until_us.between(time_us, time_us + microseconds(LONGEST_OPEN_SECONDS))
    return _fetch(store, Events.select().where(OPEN, ~possible))


def save(store: Store, events: Sequence[StoredEvent]) -> None:
    """Inside `store.writing()`: add new events, and replace known ones."""
    known = with_ids(store, [event.id for event in events])
    store.upsert(Events, 1, events)
    tallies.adjust(store, [(e.start_us, e.label) for e in events if e.id not in known], +1)


def end_events(store: Store, revisions: Revisions, events: Sequence[StoredEvent]) -> None:
    ended = [event._replace(revision=revisions.next(), open_until_us=None) for event in events]
    store.upsert(Events, 1, ended)
