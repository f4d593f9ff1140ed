"""Each device's state and rules, and which replica speaks for it."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import msgspec

from earmuff.errors import EarmuffError
from earmuff_cloud.store.database import Store
from earmuff_cloud.store.revisions import Revisions
from earmuff_cloud.store.rules import ClassRule
from earmuff_cloud.store.tables import Devices, Replicas
from earmuff_cloud.times import iso, microseconds, now_us

REPLICA_TIMEOUT_SECONDS = 10
_MOST_PAST = 512  # a device chooses its own labels

State = Literal["online", "stalled", "offline", "forgotten"]
"""A forgotten device keeps its row, which tells open pages and the broker to drop it."""


class StillConnected(EarmuffError):
    pass


class Device(msgspec.Struct):
    name: str
    revision: int
    state: State
    since_us: int
    replica: str | None
    model: str
    labels: list[str]
    rules: dict[str, ClassRule]
    past_labels: list[str]
    """The classes that it no longer has, and whose sensors a broker may still hold."""

    def relabel(self, labels: list[str]) -> None:
        self.past_labels = sorted({*self.past_labels, *self.labels} - set(labels))[:_MOST_PAST]
        self.labels = labels

    def public(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "state": self.state,
            "since": iso(self.since_us),
            "model": self.model,
            "labels": self.labels,
            "rules": self.rules,
        }


class Report(NamedTuple):
    """What a replica knows of a device. `connected` says that it has just opened a stream here."""

    name: str
    state: State
    model: str
    labels: list[str]
    connected: bool = False
    replay: bool = False


_labels = msgspec.json.Decoder(list[str])
_rules = msgspec.json.Decoder(dict[str, ClassRule])


def _devices(rows: Iterable[Any]) -> list[Device]:
    return [
        Device(  # type: ignore[call-arg]
            *columns, _labels.decode(labels), _rules.decode(rules), _labels.decode(past_labels)
        )
        for *columns, labels, rules, past_labels in rows
    ]


def _save(store: Store, revisions: Revisions, devices: Iterable[Device]) -> None:
    rows = []
    for device in devices:
        device.revision = revisions.next()
        *columns, labels, rules, past_labels = msgspec.structs.astuple(device)
        as_json = (msgspec.json.encode(x).decode() for x in (labels, rules, past_labels))
        rows.append((*columns, *as_json))
    store.upsert(Devices, 1, rows)


def all_devices(store: Store) -> list[Device]:
    query = Devices.select().where(Devices.state != "forgotten")
    return _devices(store.rows(query.order_by(Devices.name)))


def find_devices(store: Store, names: Iterable[str]) -> dict[str, Device]:
    return {device.name: device for device in _devices(store.matching(Devices, names))}


def changed_between(store: Store, after: int, upto: int) -> list[Device]:
    return _devices(
        store.rows(Devices.select().where(Devices.revision > after, Devices.revision <= upto))
    )


def states_at(store: Store, replica: str) -> dict[str, State]:
    query = Devices.select(Devices.name, Devices.state).where(Devices.replica == replica)
    return dict(store.rows(query))


def report(store: Store, revisions: Revisions, replica: str, reports: list[Report]) -> list[str]:
    """Save states, and return who went offline.

    A device belongs to the replica that it connected to last, so the end of a stream that it
    abandoned elsewhere does not show it as offline. A replay takes no device from another replica.
    """
    known = find_devices(store, [new.name for new in reports])
    changed = []
    for new in reports:
        old = known.get(new.name)
        owner = None if new.state == "offline" else replica
        elsewhere = old and old.replica not in (None, replica)
        if old and (not new.connected or (new.replay and elsewhere)):
            retired = old.state == "forgotten" and new.state != "online"
            if elsewhere or retired or (old.state, old.replica) == (new.state, owner):
                continue
        device = old or Device(new.name, 0, new.state, 0, None, "", [], {}, [])
        device.state, device.replica, device.since_us = new.state, owner, now_us()
        device.model = new.model
        device.relabel(new.labels)
        changed.append(device)
    _save(store, revisions, changed)
    return [device.name for device in changed if device.state == "offline"]


def heartbeat(store: Store, revisions: Revisions, replica: str, leaving: bool = False) -> None:
    """Say that this replica lives, and show the devices of those that died as offline."""
    store.upsert(Replicas, 1, [(replica, 0 if leaving else now_us())])
    _bury_dead_replicas(store, revisions)


def living_replicas() -> Any:
    """A query for their names. A heartbeat from the future came before the clock was set back."""
    now, timeout = now_us(), microseconds(REPLICA_TIMEOUT_SECONDS)
    recent = Replicas.seen_us.between(now - timeout, now + timeout)
    return Replicas.select(Replicas.name).where(recent)


def _bury_dead_replicas(store: Store, revisions: Revisions) -> None:
    living = living_replicas()
    store.run(Replicas.delete().where(Replicas.name.not_in(living)))
    orphaned = Devices.replica.is_null(False), Devices.replica.not_in(living)
    _disconnect(store, revisions, _devices(store.rows(Devices.select().where(*orphaned))))


def disconnect_all(store: Store, revisions: Revisions) -> None:
    """Each also gets a new revision. A running cloud soon says which of them are connected."""
    _disconnect(store, revisions, _devices(store.rows(Devices.select())))


def _disconnect(store: Store, revisions: Revisions, devices: list[Device]) -> None:
    for device in devices:
        if device.replica is not None:
            device.state, device.replica, device.since_us = "offline", None, now_us()
    _save(store, revisions, devices)


def forget(store: Store, revisions: Revisions, name: str) -> None:
    """Inside `store.writing()`: drop a device and its rules, until it connects again."""
    _bury_dead_replicas(store, revisions)  # after a crash, no cloud may be there to do it
    device = find_devices(store, [name]).get(name)
    if device is None:
        raise EarmuffError(f"no device '{name}' has connected; write it as the dashboard does")
    if device.replica is not None:
        raise StillConnected(
            f"'{name}' is still connected; stop it or `earmuff revoke` it, and try again"
        )
    device.state, device.since_us, device.rules = "forgotten", now_us(), {}
    device.relabel([])
    _save(store, revisions, [device])


def set_rule(store: Store, name: str, label: str, rule: ClassRule) -> Device | None:
    """Return the changed device, or None if there is no such device or it has no such class."""
    with store.writing() as revisions:
        device = find_devices(store, [name]).get(name)
        if device is None or label not in device.labels:
            return None
        device.rules[label] = rule
        _save(store, revisions, [device])
    return device
