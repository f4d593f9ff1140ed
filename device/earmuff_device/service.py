"""The process and the system: signals, the log, memory, cores and systemd's watchdog."""

import ctypes
import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import FrameType

log = logging.getLogger(__name__)

SPEAKER = ContextVar("speaker", default="")
"""What a log line begins with, where a process has several sources."""

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4


class _Stderr(logging.Handler):
    """Looks sys.stderr up each time, because the live view replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        with suppress(OSError):  # a log on a full disk must not stop the stream
            sys.stderr.write(f"{prefix}{SPEAKER.get()}{record.getMessage()}\n")


def start_logging(level: str) -> None:
    # sounddevice points descriptor 2 at /dev/null while it looks for a lost microphone.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    for logger in map(logging.getLogger, ("earmuff", "earmuff_device")):
        logger.handlers, logger.propagate = [_Stderr()], False
        logger.setLevel(level.upper())


@contextmanager
def catch_signals(caught: list[int]) -> Iterator[None]:
    """Put the first SIGINT or SIGTERM in the list. A second one kills."""

    def catch(number: int, frame: FrameType | None) -> None:
        caught.append(number)
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, catch) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def lock_memory() -> None:
    """Keep audio off the disk: no page of this process may be swapped out or dumped."""
    problem = "earmuff does that only on Linux; encrypt the swap file"
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        # Under a finite limit the lock could succeed, and a later allocation fail. At 0 it is
        # refused now, unless the process has CAP_IPC_LOCK, to which no limit applies.
        _, most = resource.getrlimit(resource.RLIMIT_MEMLOCK)
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (most * (most == resource.RLIM_INFINITY), most))
        if not ctypes.CDLL(None).mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT):
            return
        problem = "turn swap off, or lift `ulimit -l` as the systemd unit does"
    log.warning("cannot lock the memory, so audio may reach swap; %s", problem)


def keep_to_one_core() -> None:
    """Before threads start. They take turns anyway, and across cores each turn costs more."""
    if sys.platform == "linux":
        cores = sorted(os.sched_getaffinity(0))
        with suppress(OSError):
            os.sched_setaffinity(0, [cores[os.getpid() % len(cores)]])


def notify(state: str) -> None:
    """Tell systemd, if it started this process: see sd_notify(3)."""
    if sys.platform == "linux" and (address := os.environ.get("NOTIFY_SOCKET")):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            name = "\0" + address[1:] if address.startswith("@") else address
            sender.sendto(state.encode(), socket.MSG_DONTWAIT, name)
