"""Each receiver's queue: the events that it has yet to take."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from peewee import SQL, fn

from earmuff_cloud.store import events
from earmuff_cloud.store.database import Store
from earmuff_cloud.store.deliveries import Receiver
from earmuff_cloud.store.events import StoredEvent
from earmuff_cloud.store.tables import Alerts, Deliveries, Events

DUE_ROWS = 100
QUEUED_ROWS = 5000


class Alert(NamedTuple):
    event: StoredEvent
    refusals: int = 0
    due_us: int = 0
    """When to try again, on the steady clock of the replica that serves it. 0 until it is tried."""
    test: bool = False

    def public(self) -> dict[str, Any]:
        return self.event.public() | {"late": self.event.late, "test": self.test}


def enqueue(store: Store, receiver: Receiver) -> Receiver:
    """Queue the events that have begun since the last call."""
    new = Events.select(Events.id, Events.start_us).where(Events.id > receiver.event_id)
    if not store.rows(new.limit(1)):
        return receiver
    with store.writing():
        found = store.rows(new.order_by(Events.id).limit(QUEUED_ROWS))
        last = found[-1][0] if found else receiver.event_id
        unmoved = Deliveries.receiver == receiver.key, Deliveries.event_id == receiver.event_id
        if store.run(Deliveries.update(event_id=last).where(*unmoved)):
            store.upsert(Alerts, 2, [(number, receiver.key, at, 0, 0) for number, at in found])
            return receiver._replace(event_id=last)
    return receiver


def due(store: Store, key: str, steady_us: int, skip: Collection[int]) -> list[Alert]:
    """The newest live alerts in their order, and then the late ones that have waited longest."""
    own = Alerts.receiver == key, Alerts.due_us <= steady_us, Alerts.event_id.not_in(list(skip))
    query = Alerts.select(Alerts.event_id, Alerts.refusals, Alerts.due_us).where(*own)
    edge = events.late_before_us()
    live = query.where(Alerts.start_us >= edge).order_by(Alerts.event_id.desc())
    late = query.where(Alerts.start_us < edge).order_by(Alerts.due_us, Alerts.event_id)
    rows = [*store.rows(live.limit(DUE_ROWS))[::-1], *store.rows(late.limit(DUE_ROWS))]
    found = events.with_ids(store, [number for number, *_ in rows]) if rows else {}
    return [Alert(found[number], *tried) for number, *tried in rows if number in found]


def settle(store: Store, key: str, done: Sequence[int], again: Sequence[Alert]) -> None:
    with store.writing():
        store.run(Alerts.delete().where(Alerts.receiver == key, Alerts.event_id.in_(done)))
        for alert in again:
            later = Alerts.update(refusals=alert.refusals, due_us=alert.due_us)
            store.run(later.where(Alerts.receiver == key, Alerts.event_id == alert.event.id))


def any_failed(store: Store, key: str) -> bool:
    return bool(
        store.rows(Alerts.select().where(Alerts.receiver == key, Alerts.due_us > 0).limit(1))
    )


def waiting(store: Store) -> dict[str, int]:
    query = Alerts.select(Alerts.receiver, fn.COUNT(SQL("*"))).group_by(Alerts.receiver)
    return dict(store.rows(query))


def announced(store: Store, receiver: Receiver) -> list[StoredEvent]:
    """The events that go on now, and that the receiver has been told of."""
    query = Events.select().where(events.OPEN)
    queued = Alerts.select().where(Alerts.event_id == Events.id, Alerts.receiver == receiver.key)
    found = map(StoredEvent._make, store.rows(query.where(~fn.EXISTS(queued))))
    return [event for event in found if event.ongoing and event.id <= receiver.event_id]
