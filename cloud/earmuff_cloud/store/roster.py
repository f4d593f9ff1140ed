"""Which devices there are, from their states, enrolments and events together."""

from peewee import JOIN, fn

from earmuff_cloud.store.database import Store
from earmuff_cloud.store.tables import Credentials, Devices, Events

_VALID = (Credentials.role == "device") & ~Credentials.revoked


def revoked(store: Store) -> list[str]:
    """The listed devices that may no longer connect."""
    listed = Devices.select(Devices.name).where(Devices.state != "forgotten")
    valid = Credentials.select(Credentials.name).where(_VALID)
    once = Credentials.select(Credentials.name).distinct().order_by(Credentials.name)
    once = once.where(Credentials.role == "device", Credentials.revoked)
    query = once.where(Credentials.name.in_(listed), Credentials.name.not_in(valid))
    return [name for (name,) in store.rows(query)]


def awaited(store: Store) -> list[str]:
    """Those that have not connected since they were enrolled, and are not listed."""
    query = Credentials.select(Credentials.name).order_by(Credentials.name)
    query = query.join(Devices, JOIN.LEFT_OUTER, on=Devices.name == Credentials.name)
    anew = (Devices.state == "forgotten") & (Devices.since_us < Credentials.created_us)
    return [name for (name,) in store.rows(query.where(_VALID, Devices.name.is_null() | anew))]


def with_history(store: Store) -> list[str]:
    """The listed devices, and the forgotten ones whose events have stayed."""
    heard = fn.EXISTS(Events.select(Events.id).where(Events.device == Devices.name))
    query = Devices.select(Devices.name).where((Devices.state != "forgotten") | heard)
    return [name for (name,) in store.rows(query.order_by(Devices.name))]


def latest_changes(store: Store) -> tuple[int, int]:
    """The revision of the last change to a device, and the id of the newest event."""
    queries = Devices.select(fn.MAX(Devices.revision)), Events.select(fn.MAX(Events.id))
    device, event = (store.rows(query)[0][0] or 0 for query in queries)
    return device, event
