"""Each device's state and rules, and which replica speaks for it."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from peewee import chunked

from earmuff_cloud.store.database import CHUNK_ROWS, Revisions, Store
from earmuff_cloud.store.tables import Devices, Replicas
from earmuff_cloud.times import iso, microseconds, now_us

REPLICA_TIMEOUT_SECONDS = 10

State = Literal["online", "stalled", "offline"]


class ClassRule(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    enabled: bool = True
    min_seconds: Annotated[float, msgspec.Meta(ge=0, le=3600)] = 0


Rules = Mapping[str, ClassRule]


class Device(msgspec.Struct):
    name: str
    revision: int
    state: State
    since_us: int
    replica: str | None
    model: str
    labels: list[str]
    rules: dict[str, ClassRule]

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


_labels = msgspec.json.Decoder(list[str])
_rules = msgspec.json.Decoder(dict[str, ClassRule])


def _fetch(store: Store, query: Any) -> list[Device]:
    return [
        Device(*columns, _labels.decode(labels), _rules.decode(rules))  # type: ignore[call-arg]
        for *columns, labels, rules in store.rows(query)
    ]


def _save(store: Store, revisions: Revisions, devices: Iterable[Device]) -> None:
    rows = []
    for device in devices:
        device.revision = revisions.next()
        *columns, labels, rules = msgspec.structs.astuple(device)
        rows.append((*columns, *(msgspec.json.encode(x).decode() for x in (labels, rules))))
    store.upsert(Devices, 1, rows)


def all_devices(store: Store) -> list[Device]:
    return _fetch(store, Devices.select().order_by(Devices.name))


def find_devices(store: Store, names: Iterable[str]) -> dict[str, Device]:
    return {
        device.name: device
        for chunk in chunked(names, CHUNK_ROWS)
        for device in _fetch(store, Devices.select().where(Devices.name.in_(chunk)))
    }


def changed_between(store: Store, after: int, upto: int) -> list[Device]:
    return _fetch(store, Devices.select().where(Devices.revision > after, Devices.revision <= upto))


def states_at(store: Store, replica: str) -> dict[str, State]:
    query = Devices.select(Devices.name, Devices.state).where(Devices.replica == replica)
    return dict(store.rows(query))


def report(store: Store, revisions: Revisions, replica: str, reports: list[Report]) -> list[str]:
    """Save states, and return who went offline.

    A device belongs to the replica that it connected to last, so the end of a stream that it
    abandoned elsewhere does not show it as offline.
    """
    known = find_devices(store, [new.name for new in reports])
    changed = []
    for new in reports:
        old = known.get(new.name)
        owner = None if new.state == "offline" else replica
        if (
            old is None
            or new.connected
            or (old.replica in (None, replica) and (old.state, old.replica) != (new.state, owner))
        ):
            rules = old.rules if old else {}
            changed.append(
                Device(new.name, 0, new.state, now_us(), owner, new.model, new.labels, rules)
            )
    _save(store, revisions, changed)
    return [device.name for device in changed if device.state == "offline"]


def heartbeat(store: Store, revisions: Revisions, replica: str, leaving: bool = False) -> None:
    """Say that this replica lives, and show the devices of those that died as offline."""
    store.upsert(Replicas, 1, [(replica, 0 if leaving else now_us())])
    dead = Replicas.seen_us < now_us() - microseconds(REPLICA_TIMEOUT_SECONDS)
    store.run(Replicas.delete().where(dead))
    living = Replicas.select(Replicas.name)
    orphans = _fetch(
        store,
        Devices.select().where(Devices.replica.is_null(False), Devices.replica.not_in(living)),
    )
    for device in orphans:
        device.state, device.replica, device.since_us = "offline", None, now_us()
    _save(store, revisions, orphans)


def set_rule(store: Store, name: str, label: str, rule: ClassRule) -> Device | None:
    """Return the changed device, or None if there is no such device or it has no such class."""
    with store.writing() as revisions:
        device = find_devices(store, [name]).get(name)
        if device is None or label not in device.labels:
            return None
        device.rules[label] = rule
        _save(store, revisions, [device])
    return device
