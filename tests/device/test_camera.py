"""Cameras: a real RTSP server and an HTTP one, on loopback."""

import os
import signal
import socket
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from device.rig import shown, stored
from hypothesis import given
from hypothesis import strategies as st
from tools.tones import RATE, hiss, tone, write

from earmuff_device.sources.camera import JitterBuffer
from earmuff_experiments.processes import wait_until
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window

OUTAGE_SECONDS = float(os.environ.get("CAMERA_OUTAGE_SECONDS", 0))
"""How long the server stays dead after its stall shows."""


def labels(cloud, name):
    return [event[0] for event in stored(cloud, name)]


def test_a_camera_that_dies_is_a_stall_and_is_heard_again(
    device, shared_cloud, name, cameras, quick_stalls
):
    write(cameras.folder / "porch.wav", np.r_[tone(500, 1.5), hiss(120)])
    with cameras:
        run = device(shared_cloud.address, "--camera", cameras.url("porch"), env=quick_stalls)
        assert wait_until(lambda: labels(shared_cloud, name), lambda: run.log) == ["low"]
        listed = Path(f"/proc/{run.pid}/cmdline").read_text()
        cameras.kill()
        wait_until(lambda: shown(shared_cloud, name)[0] == "stalled")
        time.sleep(OUTAGE_SECONDS)
        assert shown(shared_cloud, name)[0] == "stalled"
        write(cameras.folder / "porch.wav", np.r_[tone(3000, 1.5), hiss(120)])
        cameras.start()
        wait_until(lambda: labels(shared_cloud, name) == ["low", "high"], lambda: run.log)
        assert shown(shared_cloud, name)[0] == "online"
        assert run.finish(signal.SIGTERM) == 0
    assert "--camera" in listed
    assert "s3cr" not in listed + run.log


def test_a_camera_that_suppresses_silence_shows_no_gap_on_the_wire(
    device, relay, shared_cloud, name, cameras
):
    quiet = np.zeros(5 * RATE)  # longer than a stall takes
    write(cameras.folder / "hall.wav", np.r_[tone(500, 1), quiet, tone(3000, 1), *[quiet] * 9, 1])
    with cameras:
        run = device(relay.address, "--camera", cameras.url("hall"))
        wait_until(lambda: labels(shared_cloud, name) == ["low", "high"], lambda: run.log)
        windows = [Window.FromString(message) for _, message in relay.messages()]
    while windows[0].flags & FLAG_STALLED:  # a busy machine may be slow to connect
        del windows[0]
    assert {(w.recording, w.flags) for w in windows} == {(windows[0].recording, 0)}
    assert [w.start_us - windows[0].start_us for w in windows] == [
        500_000 * w.index for w in windows
    ]


def test_one_source_that_fails_leaves_the_others_running(tmp_path, device, shared_cloud, cameras):
    write(cameras.folder / "yard.wav", np.r_[tone(500, 1), tone(3000, 1), hiss(120)])
    files = partial(SimpleHTTPRequestHandler, directory=cameras.folder)
    with cameras, ThreadingHTTPServer(("127.0.0.1", 0), files) as web, socket.socket() as proxy:
        threading.Thread(target=web.serve_forever, daemon=True).start()
        proxy.bind(("127.0.0.1", 0))  # which refuses, if the camera's sound is sent through it
        (tmp_path / "three.toml").write_text(f"""
            cloud = "{shared_cloud.address}"
            [[source]]
            name = "locked out"
            camera = "{cameras.url("yard", password="s3cr-wrong")}"
            [[source]]
            name = "yard rtsp"
            camera = "{cameras.url("yard")}"
            only = "low"
            [[source]]
            name = "yard http"
            camera = "http://127.0.0.1:{web.server_port}/yard.wav?password=s3cr"
            only = "high"
        """)
        env = {"http_proxy": f"http://127.0.0.1:{proxy.getsockname()[1]}", "no_proxy": ""}
        run = device(None, "--config", tmp_path / "three.toml", env=env)
        wait_until(
            lambda: shown(shared_cloud, "locked out") == ("stalled", "tones"), lambda: run.log
        )
        for name, label in [("yard http", "high"), ("yard rtsp", "low")]:
            assert wait_until(partial(labels, shared_cloud, name), lambda: run.log) == [label]
        assert run.finish(signal.SIGTERM) == 0
        web.shutdown()
    assert f"Warning: locked out: the camera rtsp://127.0.0.1:{cameras.port} cannot" in run.log
    assert "401" in run.log
    assert "s3cr" not in run.log


@given(st.lists(st.integers(0, 3000), max_size=40))
def test_however_audio_comes_all_of_it_is_played_in_order_and_no_delay_stays(arrivals):
    buffer, played, count = JitterBuffer(400), [], 0
    for size in [*arrivals, *[200] * (sum(arrivals) // 100 + 30)]:
        buffer.put(np.arange(count + 1, count + size + 1, dtype="f4"))
        count += size
        played.append(buffer.take())
    sound = np.trim_zeros(np.concatenate(played))
    assert {len(block) for block in played} <= {200, 400}
    assert sound[sound > 0].tolist() == list(range(1, count - round(buffer.seconds * 400) + 1))
    assert buffer.seconds <= 0.9


@given(st.lists(st.booleans(), max_size=200))
def test_the_beat_is_the_same_whenever_the_camera_sends(talking):
    buffer = JitterBuffer(400)
    for sends in talking:
        buffer.put(np.ones(200 * sends, "f4"))
        assert len(buffer.take()) == 200


@given(st.floats(0, 0.5), st.lists(st.floats(0, 0.14), min_size=50, max_size=50))
def test_jitter_cuts_no_hole_in_a_sound(phase, delays):
    """Blocks of 0.1 s, against ticks at any phase."""
    buffer, played = JitterBuffer(400), []
    arrivals = np.maximum.accumulate(np.arange(50) / 10 + delays)
    for count in np.diff(np.searchsorted(arrivals, phase + np.arange(15) / 2), prepend=0):
        buffer.put(np.ones(40 * count, "f4"))
        played.append(buffer.take())
    assert np.trim_zeros(np.concatenate(played)).all()
