"""Several streams under one name."""

import signal
import threading
import time
from contextlib import ExitStack

import pytest
from cloud.conftest import postgres  # noqa: F401
from cloud.wire import Link, windows
from cloud_process import CloudProcess
from device.rig import LIVE, shown, stored
from grpc import StatusCode

from earmuff.bundle import load_bundle
from earmuff_experiments.processes import wait_until


def test_a_second_live_device_is_refused_and_a_replay_changes_nothing(
    tmp_path, device, shared_cloud, name, scene_file, quick_stalls
):
    first = device(shared_cloud.address, *LIVE, env=quick_stalls)
    wait_until(lambda: shown(shared_cloud, name) == ("stalled", "tones"))
    other = ["--model", "undefended", "--allow-leaky", "--state-dir", tmp_path / "elsewhere"]
    twin = device(shared_cloud.address, *LIVE, *other)
    twin.wait_for("another live device is already connected")
    assert twin.finish() == 1
    replay = device(shared_cloud.address, *other, "--fast", "--file", scene_file)
    seen = set()
    wait_until(lambda: seen.add(shown(shared_cloud, name)) or replay.poll() is not None)
    assert replay.finish() == 0, replay.log
    assert seen == {("stalled", "tones")}
    assert first.finish(signal.SIGTERM) == 0
    assert "another live" not in first.log


def test_a_device_takes_its_name_back_from_a_stream_that_was_left_open(shared_cloud, name, tones):
    bundle = load_bundle(tones)
    with Link(shared_cloud.address, bundle, name, kind="live") as abandoned:
        assert abandoned.accepted()
        with Link(shared_cloud.address, bundle, name, kind="live") as restarted:
            assert restarted.send(windows("h")).finish()[0] == StatusCode.OK
        assert abandoned.finish()[0] == StatusCode.UNAVAILABLE
    assert len(stored(shared_cloud, name)) == 1


def test_a_replay_does_not_stand_in_for_a_live_device_that_has_left(shared_cloud, name, tones):
    with Link(shared_cloud.address, load_bundle("undefended"), name, kind="replay") as replay:
        assert replay.accepted()
        wait_until(lambda: shown(shared_cloud, name) == ("online", "undefended"))
        with Link(shared_cloud.address, load_bundle(tones), name, kind="live"):
            wait_until(lambda: shown(shared_cloud, name) == ("online", "tones"))
        wait_until(lambda: shown(shared_cloud, name) == ("offline", "tones"))


@pytest.mark.usefixtures("postgres")
def test_one_of_two_live_devices_is_refused_across_replicas(tmp_path, request, tones):
    url, bundle = request.getfixturevalue("postgres").new_database(), load_bundle(tones)
    with ExitStack() as stack:
        a, b = (
            stack.enter_context(CloudProcess(tmp_path / n, "--model", tones, database=url))
            for n in "ab"
        )
        links, stop = (
            [stack.enter_context(Link(a.address, bundle, "hall", kind="live"))],
            threading.Event(),
        )
        stack.callback(stop.set)

        def beat():
            while not stop.is_set():
                for link in links:
                    link.send(windows(".", last=False))
                time.sleep(0.5)

        threading.Thread(target=beat).start()
        wait_until(lambda: shown(b, "hall") == ("online", "tones"))
        with Link(b.address, load_bundle("undefended"), "hall", kind="replay") as replay:
            assert replay.finish()[0] == StatusCode.OK
        assert shown(b, "hall") == ("online", "tones")
        links.append(stack.enter_context(Link(b.address, bundle, "hall", kind="live")))
        wait_until(lambda: "another live device" in a.log + b.log)
        ended = links["another live device" in b.log]
        assert ended.finish()[0] == StatusCode.ALREADY_EXISTS
        assert shown(a, "hall") == ("online", "tones")
