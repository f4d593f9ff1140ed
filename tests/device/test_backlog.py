"""What waited in a spool arrives once, and holds up no live window."""

import json
import shutil
import signal
import threading

import numpy as np
import pytest
from cloud_process import CloudProcess
from device.rig import LIVE, fill_spool, shown, stored
from tools.tones import hiss, tone

from earmuff.bundle import load_bundle
from earmuff_device.clocks import WallClock
from earmuff_device.link.backlog import Backlog
from earmuff_device.link.connection import choose_link
from earmuff_device.link.uplink import Uplink
from earmuff_device.spool.only import keep_only
from earmuff_device.spool.outbox import RECENT_WINDOWS, Outbox, Stamped
from earmuff_experiments.processes import wait_until

DAY = 172_800


def labels(cloud, name):
    return [event[0] for event in stored(cloud, name)]


def test_a_live_sound_overtakes_a_days_spool(
    tmp_path, device, shared_cloud, name, tones, quick_stalls
):
    """The day takes 84 s to leave, and ends with a sound that must not have come yet."""
    fill_spool(tmp_path / "state", shared_cloud.address, name, tones, [1, *[0] * DAY, 1])
    run = device(shared_cloud.address, *LIVE, env=quick_stalls)
    run.wait_for("listening")
    threading.Thread(target=run.feed, args=[np.r_[tone(3000, 1), hiss(1)]]).start()
    wait_until(lambda: "high" in labels(shared_cloud, name))
    wait_until(lambda: "low" in labels(shared_cloud, name))
    assert labels(shared_cloud, name) == ["low", "high"]
    wait_until(lambda: shown(shared_cloud, name)[0] == "stalled")
    assert run.finish(signal.SIGTERM) == 0
    assert "windows stay in the spool" in run.lines[-1]


def test_a_recording_that_outlasts_a_long_outage_goes_newest_first(
    tmp_path, shared_cloud, name, tones
):
    codes = [0] * 3000
    codes[10], codes[-RECENT_WINDOWS - 10], codes[-10] = 1, 1, 2
    outbox = Outbox(tmp_path, load_bundle(tones), 10**7, WallClock())
    link = choose_link(shared_cloud.address, name, None)

    def put(first, codes):
        numbered = enumerate(codes, first)
        start_us = 1_700_000_000 * 10**6
        outbox.put(
            [
                Stamped(b"r" * 16, i, start_us + i * 500_000, 0, bytes([c]), False)
                for i, c in numbered
            ],
            due=0,
        )

    put(0, codes)
    sending = threading.Thread(target=Uplink(link, outbox, live=True).run, daemon=True)
    sending.start()
    assert wait_until(lambda: labels(shared_cloud, name)) == ["high"]
    put(3000, [2])
    outbox.finish()
    wait_until(lambda: not sending.is_alive())
    backlog = Backlog(link, [outbox])
    wait_until(lambda: backlog.watch(True, threading.Event()) or not len(outbox))
    assert labels(shared_cloud, name) == ["low", "low", "high", "high"]


def test_the_spool_of_a_model_that_both_ends_have_dropped_is_delivered(
    tmp_path, device, name, tones
):
    old = shutil.copytree(tones, tmp_path / "old")
    manifest = json.loads((old / "model.json").read_text())
    (old / "model.json").write_text(json.dumps(manifest | {"rules": {"low": {"threshold": 0.9}}}))
    with CloudProcess(tmp_path / "cloud", "--model", old) as cloud:
        cloud.stop()
        fill_spool(tmp_path / "state", cloud.address, name, old, [1, 0, 0, 0, 0, 2])
        shutil.rmtree(old)
        cloud.arguments = ["--model", tones]
        run = device(cloud.start().address, *LIVE, "--only", "High")
        assert wait_until(lambda: labels(cloud, name)) == ["high"]
        assert shown(cloud, name)[1] == "tones"
        wait_until(lambda: not list(tmp_path.glob("state/*/*.codes")))
        run.feed(np.r_[tone(500, 1), hiss(0.5)])
        assert run.finish() == 0, run.log
        assert labels(cloud, name) == ["high"]
    assert not list((tmp_path / "state").iterdir())


@pytest.mark.parametrize("has_table", [True, False])
def test_a_spool_of_an_unknown_model_brings_its_table_or_else_stays_and_stops_nothing(
    tmp_path, device, shared_cloud, name, tones, scene_file, has_table
):
    old = shutil.copytree(tones, tmp_path / "old")
    manifest = json.loads((old / "model.json").read_text())
    (old / "model.json").write_text(json.dumps(manifest | {"rules": {"low": {"threshold": 0.8}}}))
    fill_spool(tmp_path / "state", shared_cloud.address, name, old, [2])
    shutil.rmtree(old)
    if not has_table:
        next(tmp_path.glob("state/*/table.json")).unlink()
    run = device(shared_cloud.address, "--fast", "--file", scene_file)
    assert run.finish() == 0, run.log
    assert labels(shared_cloud, name) == ["high"] * has_table + ["low", "high", "low"]
    assert ("1 windows stay in" in run.log) != has_table
    assert bool(list(tmp_path.glob("state/*/*.codes"))) != has_table


@pytest.mark.parametrize(
    ("version", "sent", "kept"), [(1, [0, 1, 2], [0, 0, 2]), (2, [1, 2, 3], [0, 2, 2])]
)
def test_only_reaches_codes_that_are_already_spooled(tmp_path, tones, version, sent, kept):
    model = shutil.copytree(tones, tmp_path / "model")
    manifest = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(manifest | {"format_version": version}))
    keep, size = keep_only(load_bundle(model), ["HIGH"]), 1 if version == 1 else 4
    assert [keep(c.to_bytes(size, "little")) for c in sent] == [
        c.to_bytes(size, "little") for c in kept
    ]
