"""Starts the cloud that a benchmark measures."""

import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

EARMUFF = (sys.executable, "-m", "earmuff_cli")


@contextmanager
def running_cloud(data_dir: Path, *arguments: str) -> Iterator[dict[str, Any]]:
    """On free loopback ports. Yields its `listen`, `http` and `pid`."""
    where = "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--data-dir", str(data_dir)
    command = [*EARMUFF, "cloud", *where, "--json", "--log-level", "error", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield json.loads(process.stdout.readline()) | {"pid": process.pid}
        finally:
            process.terminate()
