"""Runs a job on asyncio's own event loop, in a thread beside the cloud's uvloop.

When a socket is reset, uvloop calls its reader only once more. The MQTT client reads one packet a
call, so it would not learn of the reset, and alerts would wait until it timed out.
"""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any


async def run_on_stock_loop(job: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Cancelling this cancels the job, and waits for it to clean up."""
    wanted: Future[None] = Future()

    async def main() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        task, unwanted = asyncio.create_task(job()), asyncio.wrap_future(wanted)
        unwanted.add_done_callback(lambda _: task.cancel())
        try:
            with suppress(asyncio.CancelledError):
                await task
        finally:
            unwanted.cancel()

    with ThreadPoolExecutor(1) as thread:
        finished = asyncio.wrap_future(thread.submit(asyncio.run, main()))
        try:
            await asyncio.shield(finished)
        finally:
            wanted.cancel()
            await finished
