"""Fixtures for all tests. No test, nor a process that it starts, touches the real home folder."""

import os
import shutil
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("earmuff", deadline=None, derandomize=True, database=None)
settings.load_profile("earmuff")

_CORPUS = os.environ.get("EARMUFF_CORPUS")
_YAMNET = os.environ.get("EARMUFF_YAMNET")


def pytest_configure(config: pytest.Config) -> None:
    """Runs before collection, because libraries look for their caches when they are imported."""
    home = tempfile.TemporaryDirectory(prefix="earmuff-home-", ignore_cleanup_errors=True)
    patch = pytest.MonkeyPatch()
    config.add_cleanup(home.cleanup)
    config.add_cleanup(patch.undo)
    for name in list(os.environ):
        if name.startswith(("XDG_", "EARMUFF_")) or name in ("HF_HOME", "MPLCONFIGDIR"):
            patch.delenv(name)
    patch.setenv("HOME", home.name)
    patch.setenv("OMP_NUM_THREADS", "1")  # tests run side by side, and waiting threads spin
    # The install compiles nothing, and without a cache each process would compile PyTorch anew.
    patch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    patch.setattr("sys.dont_write_bytecode", False)
    # A shell's background job ignores Ctrl-C, and so would every process that the tests start.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for name, path in (("EARMUFF_CORPUS", _CORPUS), ("EARMUFF_YAMNET", _YAMNET)):
        if path:
            patch.setenv(name, str(Path(path).resolve()))


@pytest.fixture(scope="session")
def corpus_dir() -> Path:
    """The folder of real recordings that EARMUFF_CORPUS names."""
    if not _CORPUS:
        pytest.skip("set EARMUFF_CORPUS to a folder with events.csv and speech.csv")
    return Path(os.environ["EARMUFF_CORPUS"])


@pytest.fixture(scope="session")
def yamnet() -> Path:
    if not _YAMNET:
        pytest.skip("set EARMUFF_YAMNET to YAMNet's .tflite file")
    return Path(_YAMNET)


@pytest.fixture(scope="session")
def corpus(corpus_dir: Path):
    from earmuff_data.datasets.corpus import load_corpus

    return load_corpus([corpus_dir])


@pytest.fixture(scope="session")
def program() -> Callable[[str], str]:
    """Finds a system program. Without it the test is skipped, or in CI fails."""

    def find(name: str) -> str:
        path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find
