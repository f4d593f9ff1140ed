"""An event loop, and a process, that spend little on each of many small messages."""

import asyncio
import gc
import os
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVarTuple

_Ts = TypeVarTuple("_Ts")
_COLLECT_AFTER_OBJECTS = 100_000
_MOST_WAKE_UPS = 4096


class EventLoop(asyncio.SelectorEventLoop):
    """The MQTT client can use neither uvloop nor the loop that is the default on Windows.

    gRPC wakes the loop with a byte for each finished call. It then takes all that have finished but
    only one byte, so each further byte would cost an idle turn of the loop.
    """

    def add_reader(self, fd: Any, callback: Callable[[*_Ts], object], *args: *_Ts) -> None:
        def drained() -> None:
            with suppress(BlockingIOError):
                if spare := len(fd.recv(_MOST_WAKE_UPS, socket.MSG_PEEK)) - 1:
                    fd.recv(spare)
            callback(*args)

        if "PollerCompletionQueue._handle_events" in repr(callback):
            super().add_reader(fd, drained)
        else:
            super().add_reader(fd, callback, *args)


def prepare_process() -> None:
    """Before any thread starts."""
    # Each waiting read outlives Python's usual 700, and a whole collection stops all streams.
    gc.set_threshold(_COLLECT_AFTER_OBJECTS)
    if sys.platform != "win32":
        import resource

        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):  # each stream has a socket
            resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    if sys.platform == "linux":
        with suppress(OSError):  # so that gRPC's threads do not interrupt each other at each packet
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
