"""Events per label and quarter of an hour, so that counting a fleet's days reads no events.

Every time zone's midnight falls on a quarter of an hour.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

from peewee import fn

from earmuff_cloud.store.database import Store
from earmuff_cloud.store.tables import Tallies

QUARTER_US = 15 * 60 * 10**6


def adjust(store: Store, events: Iterable[tuple[int, str]], sign: int) -> None:
    """Inside `store.writing()`: count events, given as (start_us, label), in or out."""
    changes = Counter((start - start % QUARTER_US, label) for start, label in events)
    known = store.matching(Tallies, {quarter for quarter, _ in changes})
    before = {(quarter, label): count for quarter, label, count in known}
    store.upsert(Tallies, 2, [(*key, before.get(key, 0) + sign * n) for key, n in changes.items()])
    if sign < 0 and changes:
        touched = Tallies.quarter_us.in_({quarter for quarter, _ in changes})
        store.run(Tallies.delete().where(touched, Tallies.events == 0))


def between(
    store: Store, labels: Sequence[str], since_us: int, until_us: int
) -> list[tuple[str, int]]:
    query = Tallies.select(Tallies.label, fn.SUM(Tallies.events)).group_by(Tallies.label)
    query = query.where(Tallies.quarter_us >= since_us, Tallies.quarter_us < until_us)
    return [(label, int(n)) for label, n in store.rows(query) if label in labels]
