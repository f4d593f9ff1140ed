"""Deletes old events for as long as a cloud runs."""

import asyncio
import itertools

import structlog

from earmuff_cloud.store import deletion
from earmuff_cloud.store.database import Store, StoreError
from earmuff_cloud.times import microseconds, now_us

CHECK_SECONDS = 600
REWRITE_CHECKS = 144
"""The file is rebuilt once a day, which spares a memory card."""

log = structlog.get_logger()


async def retain(store: Store, days: float) -> None:
    for check in itertools.count():
        oldest = now_us() - microseconds(days * 86400)
        steps = deletion.delete_before(store, oldest, rewrite=check % REWRITE_CHECKS == 0)
        try:
            while await asyncio.to_thread(next, steps, None) is not None:
                pass
        except StoreError as error:
            log.warning("old events stay for now", cause=str(error))
        await asyncio.sleep(CHECK_SECONDS)
