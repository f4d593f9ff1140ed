"""Has the running cloud send a test event to each of its receivers."""

import time
from collections.abc import Iterator
from typing import Any

from earmuff.errors import EarmuffError
from earmuff_cloud.store import deliveries
from earmuff_cloud.store.database import Store

PATIENCE_SECONDS = 45
"""Longer than any receiver is waited for."""


def send_test(store: Store) -> Iterator[dict[str, Any]]:
    """Yields each receiver's `kind`, `name` and `failure`, as the answers come."""
    waiting, deadline = deliveries.ask_for_test(store), time.monotonic() + PATIENCE_SECONDS
    if not waiting:
        raise EarmuffError(
            f"no running cloud on {store.name} has a receiver;"
            " start `earmuff cloud` with --mqtt or --webhook"
        )
    while waiting:
        time.sleep(0.1)
        for key in list(waiting):
            receiver = deliveries.find(store, key)
            if receiver is None:
                raise EarmuffError("the store was replaced meanwhile; try again")
            if receiver.test_id is None:
                waiting.remove(key)
                yield receiver.public() | {"failure": receiver.test_failure}
            elif time.monotonic() > deadline:
                deliveries.note_test(store, key, receiver.test_id, "the cloud did not send it")
