"""What can go wrong around a process that a test has started."""

import os
import resource
import signal
import struct
from contextlib import contextmanager, suppress
from pathlib import Path

_SHIFTED = """
import mmap, os, struct, time
with open(os.path.join(os.path.dirname(__file__), "offset"), "rb") as file:
    offset, true_ns = mmap.mmap(file.fileno(), 8, access=mmap.ACCESS_READ), time.time_ns
time.time_ns = lambda: true_ns() + struct.unpack("q", offset)[0]
time.time = lambda: time.time_ns() / 1e9
"""


class Clock:
    """The time of day of the Python processes that are given `env`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "sitecustomize.py").write_text(_SHIFTED)
        self._offset = folder / "offset"
        self._offset.write_bytes(bytes(8))
        paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
        self.env = {"PYTHONPATH": os.pathsep.join(paths)}

    def set(self, seconds_ahead: float) -> None:
        with self._offset.open("r+b") as file:
            file.write(struct.pack("q", round(seconds_ahead * 1e9)))


@contextmanager
def frozen(process):
    """Stops a process and its children, whose sockets stay open."""
    process.send_signal(signal.SIGSTOP)
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()

    def signal_children(number):
        for child in children:
            with suppress(ProcessLookupError):
                os.kill(int(child), number)

    signal_children(signal.SIGSTOP)
    try:
        yield
    finally:
        signal_children(signal.SIGCONT)
        process.send_signal(signal.SIGCONT)


@contextmanager
def full_disk(process):
    """Every write to a file fails. Unlike a small file system, this needs no privilege."""
    before = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, before[1]))
    try:
        yield
    finally:
        if process.poll() is None:
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, before)
