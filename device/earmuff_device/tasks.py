"""Threads that keep their error, and that may be abandoned in a read that never returns."""

import contextvars
import os
import sys
import threading
from collections.abc import Callable
from typing import Generic, NoReturn, TypeVar

T = TypeVar("T")


class Task(threading.Thread, Generic[T]):
    """Starts at once, logs under its maker's name, and sets `ended` when it is `done`."""

    def __init__(self, work: Callable[[], T], ended: threading.Event | None = None) -> None:
        super().__init__(daemon=True)
        self._work, self._ended = work, ended
        self._variables = contextvars.copy_context()
        self.result: T | None = None
        self.error: Exception | None = None
        self.done = False
        self.start()

    def run(self) -> None:
        try:
            self.result = self._variables.run(self._work)
        except Exception as error:
            self.error = error
        self.done = True
        if self._ended:
            self._ended.set()


def leave(status: int) -> NoReturn:
    """Exit. Python would never free what an abandoned task holds, and soxr calls that a leak."""
    if any(isinstance(thread, Task) for thread in threading.enumerate()):
        os._exit(status)  # all output is flushed line by line
    sys.exit(status)
