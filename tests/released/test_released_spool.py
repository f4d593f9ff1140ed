"""A spool that release 0.1's `home` filled with a smoke alarm, while its cloud was away."""

import hashlib
import shutil
from pathlib import Path

from cloud.wire import Link, events_of
from cloud_process import CloudProcess, earmuff
from tools.tones import hiss, tone_bundle, write

from earmuff.retired import RETIRED, bundles_in
from earmuff_cloud.ingest.models import PastModels
from earmuff_device.clocks import WallClock
from earmuff_device.spool.outbox import Outbox
from earmuff_device.spool.queue import START

(SPOOL,) = Path(__file__).with_name("spool").iterdir()
(HOME,) = [b for b in bundles_in(RETIRED) if b.encoder_hash.startswith("3cde1bc9c93a")]


def folder_name(port: int) -> str:
    """As that release named it."""
    parts = repr(("kitchen", port, HOME.encoder_hash))
    return f"kitchen.{hashlib.sha256(parts.encode()).hexdigest()[:16]}"


def test_it_opens_whole(tmp_path):
    assert SPOOL.name == folder_name(37437)
    outbox = Outbox(shutil.copytree(SPOOL, tmp_path / "spool"), HOME, 10**6, WallClock())
    windows = [window for _, window in outbox.read(START, outbox.spool.end, 99)]
    assert [window.index for window in windows] == list(range(15))
    model = PastModels(tmp_path, []).find(HOME.encoder_hash, backlog=False)
    assert {label for window in windows for label in model.classify(window.code)} == {"alarm"}


def test_it_is_delivered_by_a_device_with_another_model(tmp_path):
    model, quiet = tone_bundle(tmp_path / "tones").path, write(tmp_path / "quiet.wav", hiss())
    with CloudProcess(tmp_path / "cloud", "--model", model) as cloud:
        shutil.copytree(SPOOL, tmp_path / "state" / folder_name(int(cloud.address.split(":")[1])))
        where = "--name", "kitchen", "--cloud", cloud.address, "--state-dir", tmp_path / "state"
        run = earmuff(
            "device", *where, "--model", model, "--allow-leaky", "--fast", "--file", quiet
        )
        assert run.returncode == 0, run.stderr
        assert [event["label"] for event in events_of(cloud, "kitchen")] == ["alarm"]
        with Link(cloud.address, HOME, "not upgraded") as link:
            assert link.accepted()
    assert not list((tmp_path / "state").iterdir())
