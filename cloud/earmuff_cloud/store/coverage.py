"""The stretches of time for which a device's windows have arrived, and the gaps between them.

A connection's state would not do: a spool fills an outage afterwards, and a cloud that sleeps sees
no device leave. A stretch depends on the windows' times, never on their codes.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from peewee import fn

from earmuff_cloud.store.database import Store
from earmuff_cloud.store.tables import Coverage
from earmuff_cloud.times import iso

LONGEST_US = 6 * 3600 * 10**6
"""A stretch is cut there, so that it can be found and deleted by its start."""
SHORTEST_GAP_US = 30 * 10**6
"""Well over the time for which a stretch may grow before it is stored."""


class Stretch(NamedTuple):
    device: str
    start_us: int
    state: Literal["heard", "stalled"]
    end_us: int


class Gap(NamedTuple):
    """`unknown` is the time before a device's first stretch that is still stored."""

    device: str
    state: Literal["offline", "stalled", "unknown"]
    start_us: int
    end_us: int

    def public(self) -> dict[str, Any]:
        times = {"start": iso(self.start_us), "end": iso(self.end_us)}
        return {"device": self.device, "state": self.state, **times}


def save(store: Store, stretches: Iterable[Stretch]) -> None:
    """Inside `store.writing()`. A stretch replaces the one with its start."""
    store.upsert(Coverage, 3, {stretch[:3]: stretch for stretch in stretches}.values())


def gaps(store: Store, device: str, since_us: int, until_us: int) -> list[Gap]:
    """The times in that span of which the cloud has no windows, in order."""
    own = Coverage.device == device
    ((first_us,),) = store.rows(Coverage.select(fn.MIN(Coverage.start_us)).where(own))
    near = own, Coverage.start_us.between(since_us - LONGEST_US, until_us)
    query = Coverage.select().where(*near).order_by(Coverage.start_us)
    found, reached = list[Gap](), since_us
    stalls: list[Stretch] = []
    last = Stretch(device, until_us, "heard", until_us)
    for stretch in [*map(Stretch._make, store.rows(query)), last]:
        if stretch.state == "stalled":
            stalls.append(stretch)
            continue
        if stretch.start_us - reached >= SHORTEST_GAP_US:
            silent = Gap(device, "offline", reached, stretch.start_us)
            found += _split(silent, stalls)
        reached = max(reached, stretch.end_us)
        stalls = [stall for stall in stalls if stall.end_us > reached]
    return [
        gap._replace(state="unknown")
        if gap.state == "offline" and (first_us is None or gap.start_us < first_us)
        else gap
        for gap in found
    ]


def _split(gap: Gap, stalls: Sequence[Stretch]) -> Iterator[Gap]:
    """Into the times with a stall and those without. Too short a one joins the stall beside it."""
    stalled_from = reached = gap.start_us
    for start, end in [*((s.start_us, s.end_us) for s in stalls), (gap.end_us, gap.end_us)]:
        if start - reached >= SHORTEST_GAP_US:
            if reached > stalled_from:
                yield gap._replace(state="stalled", start_us=stalled_from, end_us=reached)
            yield gap._replace(start_us=reached, end_us=start)
            stalled_from = start
        reached = max(reached, end)
    if gap.end_us > stalled_from:
        yield gap._replace(state="stalled", start_us=stalled_from)
