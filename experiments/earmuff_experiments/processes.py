"""Starts `earmuff` commands as real processes, for demos, benchmarks and tests."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from earmuff.errors import EarmuffError

PATIENCE_SECONDS = 300
_STOP_SECONDS = 15
_ENDINGS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


def wait_until(condition: Callable[[], Any], describe: Callable[[], str] = str) -> Any:
    """Wait until `condition` returns something true, and return that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up after {PATIENCE_SECONDS} s: {describe()}")
        time.sleep(0.05)
    return result


class Process(subprocess.Popen[bytes]):
    """`earmuff ARGUMENTS`, under the program `before`, with `env` added to the environment.

    Its stdout gathers in `output` and its stderr in `log`, unless `options` for Popen name them.
    """

    def __init__(
        self,
        *arguments: object,
        env: Mapping[str, str] | None = None,
        before: Sequence[object] = (),
        **options: Any,
    ) -> None:
        self.name = arguments[0]
        command = (*before, sys.executable, "-P", "-m", "earmuff_cli", *arguments)
        # The user's own settings, such as a real broker for alerts, must not reach a demo.
        ours = {k: v for k, v in os.environ.items() if not k.startswith("EARMUFF_")}
        pipes = [name for name in ("stdout", "stderr") if name not in options]
        options |= dict.fromkeys(pipes, subprocess.PIPE)
        super().__init__(list(map(str, command)), env={**ours, **(env or {})}, **options)
        self._lines: dict[str, list[str]] = {"stdout": [], "stderr": []}
        self._readers = [threading.Thread(target=self._read, args=[p], daemon=True) for p in pipes]
        for reader in self._readers:
            reader.start()

    @property
    def output(self) -> str:
        return "".join(self._lines["stdout"])

    @property
    def log(self) -> str:
        return "".join(self._lines["stderr"])

    def ready(self) -> dict[str, Any]:
        """The JSON line that a service prints once it listens."""
        self._expect(lambda: bool(self.output))
        return json.loads(self._lines["stdout"][0])

    def wait_for(self, text: str, times: int = 1) -> None:
        self._expect(lambda: self.log.count(text) >= times)

    def result(self, check: bool = True, timeout: float | None = None) -> str:
        """Wait for the end, and return `output`. With `check`, a failure raises."""
        self.wait(timeout)
        for reader in self._readers:
            reader.join()
        if check and self.returncode:
            raise self._failure()
        return self.output

    def stop(self) -> int:
        """Ask it to end, and kill it if it does not. Returns the exit status."""
        self.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.wait(_STOP_SECONDS)
        self.kill()
        self.result(check=False)
        return self.returncode

    def __exit__(self, *error: Any) -> None:
        self.stop()
        super().__exit__(*error)

    def _read(self, name: str) -> None:
        with getattr(self, name) as pipe:
            for line in pipe:
                self._lines[name].append(line.decode(errors="replace"))

    def _expect(self, condition: Callable[[], bool]) -> None:
        wait_until(lambda: condition() or self.poll() is not None, lambda: self.log)
        if not condition():
            self.result(check=False)
        if not condition():
            raise self._failure()

    def _failure(self) -> EarmuffError:
        reason = self.log.split("Error: ", 1)[-1].strip() or f"ended with status {self.returncode}"
        return EarmuffError(f"the {self.name} failed: {reason}")


def start_cloud(data_dir: Path, *arguments: object, **options: Any) -> Process:
    """On free loopback ports. Its `ready` gives the `listen` address and the `http` URL."""
    ports = "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"
    return Process("cloud", *ports, "--data-dir", data_dir, "--json", *arguments, **options)


class Processes(ExitStack):
    """Processes that share a scratch `folder`. Get one from `running_processes`."""

    folder: Path

    def start(self, *arguments: object, **options: Any) -> Process:
        return self.enter_context(Process(*arguments, **options))

    def cloud(self, *arguments: object) -> dict[str, Any]:
        return self.enter_context(start_cloud(self.folder / "cloud", *arguments)).ready()

    def device(self, address: str, name: str, *arguments: object, **options: Any) -> Process:
        own = "--name", name, "--state-dir", tempfile.mkdtemp(dir=self.folder), "--no-view"
        return self.start("device", "--cloud", address, *own, *arguments, **options)

    def events(self) -> list[dict[str, Any]]:
        """What the cloud has stored, oldest first."""
        lines = self.start("events", "--data-dir", self.folder / "cloud", "--json").result()
        return sorted(map(json.loads, lines.splitlines()), key=lambda event: event["start"])


@contextmanager
def running_processes() -> Iterator[Processes]:
    """However the block ends, SIGTERM included, all of them stop and their files are deleted."""
    with Processes() as group:
        for number in _ENDINGS:
            group.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        group.folder = Path(group.enter_context(tempfile.TemporaryDirectory(prefix="earmuff-")))
        yield group
