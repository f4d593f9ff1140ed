"""How far each receiver of alerts has got, and which replica serves it."""

from earmuff_cloud.store.database import Store
from earmuff_cloud.store.tables import Deliveries, Replicas


def claim(store: Store, receiver: str, replica: str) -> int | None:
    """The id of the last event delivered, or None while another living replica serves it.

    A new receiver starts from now, so that it is not sent the whole history.
    """
    with store.writing() as revisions:
        rows = store.rows(Deliveries.select().where(Deliveries.receiver == receiver))
        _, event_id, owner = rows[0] if rows else (receiver, revisions.latest, replica)
        if owner != replica and store.rows(Replicas.select().where(Replicas.name == owner)):
            return None
        store.upsert(Deliveries, 1, [(receiver, event_id, replica)])
    return event_id


def advance(store: Store, receiver: str, replica: str, event_id: int) -> bool:
    """Note a delivery. False says that another replica has taken the receiver over."""
    mine = (Deliveries.receiver == receiver) & (Deliveries.replica == replica)
    return bool(store.run(Deliveries.update(event_id=event_id).where(mine)))
