"""A real `earmuff cloud` process on loopback, for tests."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from earmuff_experiments.processes import PATIENCE_SECONDS, Process, start_cloud


def earmuff(*arguments: object, **options) -> subprocess.CompletedProcess[str]:
    with Process(*arguments, **options) as run:
        output = run.result(check=False, timeout=PATIENCE_SECONDS)
    return subprocess.CompletedProcess(arguments, run.returncode, output, run.log)


def eventually(check: Callable[[], Any], seconds: float = PATIENCE_SECONDS) -> Any:
    """Wait until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.1)
    return result


class CloudProcess:
    """Takes free ports when it first starts, and the same ones again after `kill` or `stop`."""

    def __init__(
        self, data_dir: Path, *arguments: object, database: str | None = None, **options
    ) -> None:
        self._options = options
        self.data_dir, self.arguments = data_dir, list(arguments)
        self.store_options = [
            "--data-dir",
            data_dir,
            *(["--database", database] if database else []),
        ]
        self.address, self.url = "127.0.0.1:0", "http://127.0.0.1:0"
        self._runs: list[Process] = []

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        print(self.log[-5000:], file=sys.stderr)  # pytest shows it if the test failed

    @property
    def log(self) -> str:
        return "".join(run.log for run in self._runs)

    def start(self) -> Self:
        ports = "--listen", self.address, "--http", self.url.partition("://")[2]
        self.process = start_cloud(
            self.data_dir, *ports, *self.store_options, *self.arguments, **self._options
        )
        self._runs.append(self.process)
        self.started = self.process.ready()
        self.address, self.url = self.started["listen"], self.started["http"]
        return self

    def kill(self) -> None:
        self.process.kill()
        self.process.result(check=False)

    def stop(self) -> int:
        """SIGTERM. Returns the exit status."""
        return self.process.stop()

    def command(self, *arguments: object) -> str:
        """Run `events`, `enroll` or `revoke` on this cloud's store, and return its stdout."""
        done = earmuff(*arguments, *self.store_options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def events(self, *filters: object) -> list[dict[str, Any]]:
        return [
            json.loads(line) for line in self.command("events", "--json", *filters).splitlines()
        ]

    def enroll(self, name: str) -> str:
        """The enrolment line. Start the cloud first, with --tls, so that its port is known."""
        return self.command("enroll", name, "--cloud", self.address).strip()

    def revoke(self, name: str) -> None:
        self.command("revoke", name)
