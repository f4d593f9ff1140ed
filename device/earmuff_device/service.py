"""The process's dealings with the system: signals, the log, memory and systemd's watchdog."""

import ctypes
import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_M_ARENA_MAX = -8


class _Stderr(logging.Handler):
    """Looks sys.stderr up each time, because the live view replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = {logging.WARNING: "Warning: ", logging.ERROR: "Error: "}.get(record.levelno, "")
        with suppress(OSError):  # a log on a full disk must not stop the stream
            sys.stderr.write(f"{prefix}{record.getMessage()}\n")


def start_logging(level: str) -> None:
    # sounddevice points descriptor 2 at /dev/null while it looks for a lost microphone.
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    logger = logging.getLogger("earmuff_device")
    logger.handlers, logger.propagate = [_Stderr()], False
    logger.setLevel(level.upper())


@contextmanager
def catch_signals() -> Iterator[list[int]]:
    """Yield a list that the first SIGINT or SIGTERM is put in. A second one kills."""
    caught: list[int] = []

    def catch(number: int, frame: FrameType | None) -> None:
        caught.append(number)
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, catch) for number in _SIGNALS}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def without_openssl() -> Iterator[None]:
    """Import under this to save 5 MB. gRPC brings its own TLS, and hashlib has its own SHA-256."""
    has_own = find_spec("_sha2") or find_spec("_sha256")  # some distributions leave it out
    hidden = {"ssl", "_hashlib"} - set(sys.modules) if has_own else set()
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]


def save_memory() -> None:
    """Have glibc return what loading the model used, and keep one heap for all threads."""
    with suppress(AttributeError):
        libc = ctypes.CDLL(None)
        libc.malloc_trim(0)
        libc.mallopt(_M_ARENA_MAX, 1)


def notify(state: str) -> None:
    """Tell systemd, if it started this process: see sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            name = "\0" + address[1:] if address.startswith("@") else address
            sender.sendto(state.encode(), socket.MSG_DONTWAIT, name)
