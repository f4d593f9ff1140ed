"""Finished runs, kept on disk so that an interrupted reproduction goes on where it stopped.

They are JSON: `joblib.Memory` would unpickle, and so run, whatever a shared results folder holds.
"""

import hashlib
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import msgspec

FORMAT_VERSION = 1
T = TypeVar("T")


class Journal:
    """A run is filed under everything that decides its result, so other settings never reuse it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.cpu_seconds = 0.0
        """What the runs asked for so far have cost, whenever they were made."""

    def path(self, name: str, settings: object) -> Path:
        """Where a run keeps its files: a name without a suffix."""
        key = msgspec.json.encode([FORMAT_VERSION, name, settings], order="sorted")
        return self._folder / f"{name}-{hashlib.sha256(key).hexdigest()[:16]}"

    def once(self, name: str, settings: object, kind: type[T], run: Callable[[], T]) -> T:
        """The stored result of this run, or else that of `run()`, which is then stored."""
        path = self.path(name, settings).with_suffix(".json")
        try:
            entry = msgspec.json.decode(path.read_bytes())
        except (FileNotFoundError, msgspec.DecodeError):  # never made, or cut short by a crash
            start = time.process_time()
            result = msgspec.to_builtins(run())
            spent = time.process_time() - start
            entry = {"settings": settings, "result": result, "cpu_seconds": spent}
            self._folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(msgspec.json.encode(entry))
            print(f"finished {path.stem} in {spent:.1f} s of CPU", file=sys.stderr, flush=True)
        self.cpu_seconds += entry["cpu_seconds"]
        return msgspec.convert(entry["result"], kind)
