"""A real `earmuff cloud` process on loopback, for tests."""

import json
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

EARMUFF = (sys.executable, "-m", "earmuff_cli")
PATIENCE_SECONDS = 90


def earmuff(*arguments: object) -> subprocess.CompletedProcess[str]:
    command = [*EARMUFF, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS)


def eventually(check: Callable[[], Any], seconds: float = PATIENCE_SECONDS) -> Any:
    """Wait until `check` returns something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(0.1)
    return result


class CloudProcess:
    """Takes free ports when it first starts, and the same ones again after `kill` or `stop`."""

    def __init__(self, data_dir: Path, *arguments: object, database: str | None = None) -> None:
        self.data_dir, self.arguments = data_dir, list(arguments)
        self.store_options = [
            "--data-dir",
            data_dir,
            *(["--database", database] if database else []),
        ]
        self.address, self.url = "127.0.0.1:0", "http://127.0.0.1:0"
        self._log = tempfile.NamedTemporaryFile(prefix="earmuff-cloud-")  # noqa: SIM115

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.kill()
        print(self.log[-5000:], file=sys.stderr)  # pytest shows it if the test failed
        self._log.close()

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text()

    def start(self) -> Self:
        ports = "--listen", self.address, "--http", self.url.partition("://")[2]
        options = *ports, *self.store_options, "--json", *self.arguments
        self.process = subprocess.Popen(
            [*EARMUFF, "cloud", *map(str, options)], stdout=subprocess.PIPE, stderr=self._log
        )
        with self.process.stdout as output:
            line = select.select([output], [], [], PATIENCE_SECONDS)[0] and output.readline()
        if not line:
            self.kill()
            raise RuntimeError(f"the cloud did not start:\n{self.log}")
        self.started = json.loads(line)
        self.address, self.url = self.started["listen"], self.started["http"]
        return self

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> int:
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE_SECONDS)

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
