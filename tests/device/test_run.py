"""`earmuff run`: a cloud and its devices from one command."""

import json
import os
import signal
import socket
import tomllib
from pathlib import Path

import numpy as np
import pytest
from cloud_process import earmuff
from tools.tones import hiss, tone, write

from earmuff_experiments.processes import Process, wait_until

ROOT = Path(__file__).parents[2]


def child_of(run) -> Path:
    (child,) = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    return Path("/proc", child)


def has_ended(child: Path) -> bool:
    try:
        return "zombie" in (child / "status").read_text()
    except OSError:
        return True


@pytest.fixture
def box(tmp_path, tones, cameras):
    write(cameras.folder / "porch.wav", np.r_[tone(3000, 1), hiss(120)])
    with cameras:
        (tmp_path / "box.toml").write_text(f"""
            model = "{tones}"
            degrade = "none"
            state-dir = "{tmp_path / "state"}"
            [cloud]
            listen = "127.0.0.1:0"
            http = "127.0.0.1:0"
            data-dir = "{tmp_path / "cloud"}"
            [[source]]
            name = "porch"
            camera = "{cameras.url("porch")}"
        """)
        yield "--config", tmp_path / "box.toml"


def test_a_sound_is_stored_and_both_parts_stop_together(box):
    """With TLS, for which the box enrols its own source."""
    with Process("run", *box, "--tls") as run:
        run.wait_for("listening")
        cloud = child_of(run)
        event = json.loads(wait_until(lambda: earmuff("events", *box, "--json").stdout))
        assert run.stop() == 0, run.log
    assert (event["device"], event["label"]) == ("porch", "high")
    assert run.output.startswith("dashboard  http://127.0.0.1:")
    assert "over TLS" in run.log
    assert run.log.endswith("stopped\n")
    assert has_ended(cloud)


@pytest.mark.parametrize("killed", ["cloud", "devices"])
def test_neither_part_outlives_the_other(box, killed):
    with Process("run", *box) as run:
        run.wait_for("listening")
        cloud = child_of(run)
        os.kill(int(cloud.name) if killed == "cloud" else run.pid, signal.SIGKILL)
        wait_until(lambda: has_ended(cloud) and run.poll() is not None)
    assert run.returncode == (1 if killed == "cloud" else -signal.SIGKILL)
    assert ("the cloud has ended" in run.log) == (killed == "cloud")


def test_a_port_in_use_gets_one_line(box):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = earmuff("run", *box, "--listen", f"127.0.0.1:{taken.getsockname()[1]}")
    (line,) = run.stderr.splitlines()
    assert (run.returncode, "--listen" in line) == (1, True)


def test_the_image_gets_every_package():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    copied = (ROOT / ".dockerignore").read_text().split()
    assert [package for package in packages if f"!{package}" not in copied] == []
