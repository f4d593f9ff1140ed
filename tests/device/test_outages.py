"""No event is lost or doubled, whatever dies."""

import shutil
import signal
import socket
import threading
import time

import numpy as np
import pytest
from cloud.faults import Clock
from cloud_process import CloudProcess
from device.rig import LIVE, classified, scene, shifted, stored
from tools.tones import hiss, tone, write

from earmuff.bundle import load_bundle
from earmuff_device.clocks import WallClock
from earmuff_device.link import call, uplink
from earmuff_device.link.connection import choose_link
from earmuff_device.spool.outbox import Outbox, Stamped
from earmuff_experiments.processes import wait_until


@pytest.fixture
def expected(scene_file, tones):
    events = shifted(classified(scene_file, tones))
    assert len(events) == 3
    return events


@pytest.fixture
def quiet_file(tmp_path):
    return write(tmp_path / "quiet.wav", hiss())


def spooled_bytes(tmp_path) -> int:
    return sum(path.stat().st_size for path in tmp_path.glob("state/*/*.codes"))


def test_the_cloud_is_killed_in_mid_stream(tmp_path, device, name, tones, scene_file, expected):
    with CloudProcess(tmp_path / "cloud", "--model", tones) as cloud:
        run = device(cloud.address, "--file", scene_file)
        wait_until(lambda: stored(cloud, name))
        cloud.kill()
        run.wait_for("spooling, and trying again")
        cloud.start()
        assert run.finish() == 0, run.log
        assert shifted(stored(cloud, name)) == expected


def test_the_link_is_cut_for_a_while(device, relay, shared_cloud, name, scene_file, expected):
    run = device(relay.address, "--file", scene_file)
    wait_until(lambda: stored(shared_cloud, name))
    relay.cut, sent = True, len(relay.messages())
    wait_until(lambda: len(relay.messages()) >= min(sent + 5, 11))
    relay.hang_up()
    relay.cut = False
    assert run.finish() == 0, run.log
    assert "connected to the cloud" in run.log
    assert shifted(stored(shared_cloud, name)) == expected


def test_the_device_is_killed_during_an_outage(
    tmp_path, device, relay, shared_cloud, name, expected, quiet_file, tones
):
    run = device(relay.address, *LIVE)
    threading.Thread(target=run.feed, args=[scene(8)]).start()
    wait_until(lambda: stored(shared_cloud, name))
    relay.cut = True
    wait_until(lambda: len(relay.messages()) >= 12)
    twin = device(relay.address, *LIVE)
    assert twin.finish() == 1
    assert "already running" in twin.log
    assert run.finish(signal.SIGKILL) == -signal.SIGKILL
    relay.hang_up()
    relay.cut = False
    before = stored(shared_cloud, name)
    assert len(before) < 3

    replay = ["--fast", "--file", quiet_file]
    strangers = [
        device(relay.address, *replay, "--name", "neighbour"),
        device(shared_cloud.address, *replay),
    ]
    for stranger in strangers:
        assert stranger.finish() == 0, stranger.log
        assert "left from an earlier run" not in stranger.log
    assert not stored(shared_cloud, "neighbour")

    again = device(relay.address, *replay)
    assert again.finish() == 0, again.log
    assert "left from an earlier run" in again.log
    ours = [event for event in stored(shared_cloud, name) if event[0] in ("low", "high")]
    assert shifted(ours) == expected
    assert not spooled_bytes(tmp_path)


def test_a_live_device_outlasts_a_cloud_that_is_not_there(tmp_path, device):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        run = device(address, *LIVE, "--patience", 0.1, "--spool-mb", 0.001)
        threading.Thread(target=run.feed, args=[hiss(3)]).start()
        wait_until(lambda: spooled_bytes(tmp_path) > 200)
        assert run.finish(signal.SIGTERM) == 0
    assert run.log.count("cannot reach the cloud") == 1
    assert "windows stay in the spool" in run.lines[-1]


def test_a_full_disk_is_reported_and_streaming_goes_on(
    program, device, shared_cloud, name, scene_file, expected
):
    full = [program("prlimit"), "--fsize=0"]
    run = device(shared_cloud.address, "--fast", "--file", scene_file, before=full)
    assert run.finish() == 0, run.log
    assert run.log.count("cannot write the spool") == 1
    assert shifted(stored(shared_cloud, name)) == expected


def test_a_damaged_spool_is_reported_and_streaming_goes_on(
    tmp_path, device, relay, shared_cloud, name, scene_file, expected
):
    first = device(relay.address, *LIVE, "--fast")
    first.wait_for("spool: ")
    relay.cut = True
    first.feed(hiss(20))
    wait_until(lambda: spooled_bytes(tmp_path) > 2000)
    first.finish(signal.SIGKILL)
    relay.cut = False
    (path,) = tmp_path.glob("state/*/*.codes")
    shutil.copy(scene_file, path.with_stem("000000000007"))
    path.write_bytes(path.read_bytes()[:500] + bytes(200) + path.read_bytes()[700:-9])
    (path.parent / "clocks.json").write_bytes(b"\xff{")
    run = device(relay.address, "--fast", "--file", scene_file)
    assert run.finish() == 0, run.log
    assert "the spool is damaged" in run.log
    assert shifted(stored(shared_cloud, name)) == expected
    assert not spooled_bytes(tmp_path)


def test_a_call_that_goes_silent_is_made_again(tmp_path, monkeypatch, relay, name, tones):
    outbox = Outbox(tmp_path, load_bundle(tones), 10**6, WallClock())
    link = choose_link(relay.address, name, None)
    sender = uplink.Uplink(link, outbox, live=True)
    thread = threading.Thread(target=sender.run, daemon=True)
    thread.start()
    wait_until(lambda: sender.connected)
    relay.cut = True
    outbox.put([Stamped(b"r" * 16, 0, 10**15, 0, b"\0", live=False)], due=0)
    wait_until(relay.messages)
    monkeypatch.setattr(call, "SILENCE_SECONDS", 0)
    sender.watch()
    relay.cut = False
    outbox.finish()
    wait_until(lambda: not thread.is_alive())
    assert not len(outbox)


def test_times_are_right_after_both_clocks_are_set(tmp_path, monkeypatch, device, name, tones):
    clock = Clock(tmp_path / "clock")
    clock.set(-86400)
    monkeypatch.setenv("PYTHONPATH", clock.env["PYTHONPATH"])
    with CloudProcess(tmp_path / "cloud", "--model", tones) as cloud:
        run = device(cloud.address, *LIVE)
        run.feed(np.r_[tone(500, 1), hiss(1)])
        ((_, before, *_),) = wait_until(lambda: stored(cloud, name))
        clock.set(0)
        run.feed(np.r_[hiss(3), tone(3000, 1), hiss(0.5)])
        assert run.finish() == 0, run.log
        after = stored(cloud, name)[-1][1]
    assert [time.time() - before, time.time() - after] == pytest.approx([86400, 0], abs=60)
    assert "trying again" not in run.log
