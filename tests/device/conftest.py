import json
import os
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest
from cloud_process import CloudProcess
from device.rig import DeviceProcess, Relay, scene
from tools.tones import tone_bundle, write

from earmuff_experiments.cameras import Cameras


@pytest.fixture(scope="session")
def tones(tmp_path_factory):
    """The folder of a bundle that hears tones, with an audit that the device accepts."""
    bundle = tone_bundle(tmp_path_factory.mktemp("models") / "tones")
    audit = {"encoder_hash": bundle.encoder_hash, "passed": True, "headline": "hears only tones"}
    (bundle.path / "audit.json").write_text(json.dumps(audit))
    return bundle.path


@pytest.fixture(scope="session")
def scene_file(tmp_path_factory):
    return write(tmp_path_factory.mktemp("audio") / "scene.wav", scene())


@pytest.fixture(scope="session")
def shared_cloud(tmp_path_factory, tones):
    """Tests that leave it running tell their events apart by the device's name."""
    with CloudProcess(tmp_path_factory.mktemp("cloud"), "--model", tones) as cloud:
        yield cloud


@pytest.fixture
def name(request):
    return request.node.name[5:].replace("[", "-").replace("]", "")[-60:].strip("_-")


@pytest.fixture
def cameras(tmp_path):
    """Not started: write the WAV files into its `folder` first."""
    if not (
        os.environ.get("CI") or any(Path("/usr/lib").glob("*/girepository-1.0/GstRtspServer*"))
    ):
        pytest.skip("gir1.2-gst-rtsp-server-1.0 is not installed")
    return Cameras(tmp_path / "cameras")


@pytest.fixture
def patched(tmp_path):
    """Code -> the environment of a process that runs it first."""

    def environment(code: str) -> dict[str, str]:
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        (folder / "sitecustomize.py").write_text(textwrap.dedent(code))
        return {"PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}

    return environment


@pytest.fixture
def quick_stalls(patched):
    return patched("from earmuff_device.sources import live; live.STALL_SECONDS = 1")


@pytest.fixture
def relay(shared_cloud):
    relay = Relay(shared_cloud.address)
    yield relay
    relay.close()


@pytest.fixture
def device(tmp_path, tones, name):
    """Starts devices. A later option overrides these defaults."""
    started = []

    def start(cloud, *arguments, **options):
        defaults = ["--model", tones, "--degrade", "none", "--state-dir", tmp_path / "state"]
        link = ["--cloud", cloud, "--name", name] if cloud else []
        started.append(DeviceProcess(*defaults, *link, *arguments, **options))
        return started[-1]

    yield start
    for one in started:
        one.kill()
        one.finish()
