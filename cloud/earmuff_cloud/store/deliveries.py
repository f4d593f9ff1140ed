"""The receivers of alerts: which replica serves each, and how it fares."""

from typing import Any, NamedTuple

from earmuff_cloud.store.database import Store
from earmuff_cloud.store.devices import living_replicas
from earmuff_cloud.store.tables import Alerts, Deliveries
from earmuff_cloud.times import now_us


class Receiver(NamedTuple):
    key: str
    event_id: int
    """The last event that was put in its queue."""
    replica: str
    name: str | None
    failure: str | None
    test_id: int | None
    """The id of a test event that it is yet to be sent."""
    test_failure: str | None
    last_failure: str | None = None
    failed_us: int | None = None
    """When the last failure began. Both stay once it is over."""

    def public(self) -> dict[str, Any]:
        return {"kind": self.key.partition(":")[0], "name": self.name, "failure": self.failure}


def find(store: Store, key: str) -> Receiver | None:
    rows = store.rows(Deliveries.select().where(Deliveries.receiver == key))
    return Receiver(*rows[0]) if rows else None


def served(store: Store) -> list[Receiver]:
    """The receivers that a running cloud has."""
    query = Deliveries.select().where(Deliveries.replica.in_(living_replicas()))
    return list(map(Receiver._make, store.rows(query.order_by(Deliveries.name))))


def claim(store: Store, key: str, name: str, replica: str, after: int | None = None) -> Receiver:
    """Take a receiver over, and make all that it waits for due.

    An unknown one starts `after` an event, or else from now, so that it is not sent the history.
    """
    with store.writing() as revisions:
        first = revisions.latest if after is None else after
        known = find(store, key) or Receiver(key, first, replica, name, None, None, None)
        claimed = known._replace(replica=replica, name=name)
        store.upsert(Deliveries, 1, [claimed])
        store.run(Alerts.update(due_us=1).where(Alerts.receiver == key, Alerts.due_us > 1))
    return claimed


def note_failure(store: Store, key: str, failure: str | None) -> None:
    last = {"last_failure": failure, "failed_us": now_us()} if failure else {}
    store.run(Deliveries.update(failure=failure, **last).where(Deliveries.receiver == key))


def ask_for_test(store: Store) -> list[str]:
    """Return the keys of the receivers that will be sent a test event."""
    with store.writing() as revisions:
        keys = [receiver.key for receiver in served(store)]
        asked = Deliveries.update(test_id=revisions.next(), test_failure=None)
        store.run(asked.where(Deliveries.receiver.in_(keys)))
    return keys


def note_test(store: Store, key: str, test_id: int | None, failure: str | None) -> None:
    """Also calls off a test that nobody waits for any more."""
    done = Deliveries.update(test_id=None, test_failure=failure)
    store.run(done.where(Deliveries.receiver == key, Deliveries.test_id == test_id))
