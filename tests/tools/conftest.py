import json
import subprocess
from contextlib import ExitStack

import numpy as np
import pytest
from click.testing import CliRunner
from tools import tones

from earmuff_cli.main import main
from earmuff_experiments.processes import Process


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    return tones.tone_bundle(tmp_path_factory.mktemp("bundle") / "tones")


@pytest.fixture
def recording(tmp_path):
    """The low tone for 2 s, hiss for 3 s, and the high tone for 2 s."""
    audio = np.concatenate([tones.tone(500), tones.hiss(3), tones.tone(3000)])
    return tones.write(tmp_path / "tones.wav", audio)


@pytest.fixture
def run(monkeypatch):
    """Runs a command in this process. The result's `rows` are its JSON lines."""
    monkeypatch.setattr("earmuff_cli.main._BLAS_THREADS", ())

    def invoke(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        lines = result.stdout.splitlines()
        result.rows = [json.loads(line) for line in lines if line.startswith("{")]
        return result

    return invoke


@pytest.fixture
def spawn():
    """Starts a command as a process with pipes, and ends it after the test."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with ExitStack() as stack:
        yield lambda *words, **options: stack.enter_context(Process(*words, **pipes | options))
