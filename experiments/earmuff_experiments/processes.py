"""Starts earmuff's parts as real processes, for demos. It needs nothing beyond the base install."""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from earmuff.errors import EarmuffError

_READY_SECONDS = 120
_STOP_SECONDS = 15


class Part:
    """One running `earmuff` command. Its stderr is kept in `log`."""

    def __init__(self, arguments: list[str], folder: Path) -> None:
        self.name = arguments[0]
        self._log = folder / "stderr"
        # The user's own settings, such as a real broker for alerts, must not reach a demo.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("EARMUFF_")}
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "earmuff_cli", *arguments],
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment,
                bufsize=0,
            )

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def ready(self) -> dict[str, Any]:
        """The JSON line that a service prints once it listens."""
        output = self.process.stdout
        if output is None or not select.select([output], [], [], _READY_SECONDS)[0]:
            raise EarmuffError(f"the {self.name} did not start in {_READY_SECONDS} s; try again")
        if not (line := output.readline()):
            raise self._failure()
        return json.loads(line)

    def wait(self, check: bool = True) -> str:
        """Wait for the end, and return the rest of stdout. With `check`, a failure raises."""
        output, _ = self.process.communicate()
        if check and self.process.returncode:
            raise self._failure()
        return output.decode()

    def stop(self) -> None:
        if self.process.returncode is not None:
            return
        self.process.terminate()
        try:
            self.process.communicate(timeout=_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.communicate()

    def _failure(self) -> EarmuffError:
        status, lines = self.process.wait(), self.log.splitlines()
        errors = [line.removeprefix("Error: ") for line in lines if line.startswith("Error: ")]
        reason = (errors or lines[-1:] or [f"ended with status {status}"])[0]
        return EarmuffError(f"the {self.name} failed: {reason}")


class Parts:
    """Starts parts that share a scratch `folder`. Get one from `running_parts`."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack

    def start(self, *arguments: object) -> Part:
        """Start `earmuff ARGUMENTS`."""
        part = Part(list(map(str, arguments)), Path(tempfile.mkdtemp(dir=self.folder)))
        self._stack.callback(part.stop)
        return part

    def cloud(self, *arguments: object) -> dict[str, Any]:
        """Start a cloud on free loopback ports. Returns its `listen` address and its `http` URL."""
        free = "127.0.0.1:0"
        where = ("--listen", free, "--http", free, "--data-dir", self.folder / "cloud")
        return self.start("cloud", *where, "--json", *arguments).ready()

    def device(self, address: str, name: str, *arguments: object) -> Part:
        state = tempfile.mkdtemp(dir=self.folder)
        return self.start(
            "device",
            "--cloud",
            address,
            "--name",
            name,
            "--state-dir",
            state,
            "--no-view",
            *arguments,
        )

    def events(self) -> list[dict[str, Any]]:
        """What the cloud has stored, oldest first."""
        lines = self.start("events", "--data-dir", self.folder / "cloud", "--json").wait()
        return sorted(map(json.loads, lines.splitlines()), key=lambda event: event["start"])


@contextmanager
def running_parts() -> Iterator[Parts]:
    """However the block ends, SIGTERM included, all parts stop and their files are deleted."""
    with ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP):
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="earmuff-demo-"))
        yield Parts(Path(folder), stack)
