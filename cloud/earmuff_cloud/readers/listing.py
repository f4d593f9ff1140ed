"""The pages that `earmuff events` prints."""

import sys
import time
from collections.abc import Iterator

from earmuff_cloud.store import events
from earmuff_cloud.store.database import Store, StoreError
from earmuff_cloud.store.events import Filter, StoredEvent

POLL_SECONDS = 0.2


def list_events(
    store: Store, wanted: Filter, limit: int | None, follow: bool
) -> Iterator[list[StoredEvent]]:
    """What is stored, oldest first; then, with `follow`, each later event once and for ever."""
    seen = store.revision()
    past = (
        events.pages(store, wanted)
        if limit is None
        else [events.latest(store, wanted, limit)[::-1]]
    )
    for page in past:
        if shown := [event for event in page if not follow or event.id <= seen]:
            yield shown
    down = False
    while follow:
        try:
            page, down = events.started_after(store, seen), False
        except StoreError as error:
            if not down:
                print(f"Waiting: {error}", file=sys.stderr)
            page, down = [], True
        if page:
            seen = page[-1].id
            yield list(filter(wanted.matches, page))
        else:
            time.sleep(POLL_SECONDS)
