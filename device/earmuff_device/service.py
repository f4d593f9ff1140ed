"""The process's dealings with the system: signals, the log and systemd's watchdog."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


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


def notify(state: str) -> None:
    """Tell systemd, if it started this process: see sd_notify(3)."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            name = "\0" + address[1:] if address.startswith("@") else address
            sender.sendto(state.encode(), socket.MSG_DONTWAIT, name)
