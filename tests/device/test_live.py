"""Microphones, pipes and the terminal, with real processes."""

import os
import pty
import re
import shlex
import signal
import socket
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest
from cloud_process import earmuff
from device.camera import start_camera
from device.rig import LIVE, stored
from tools.tones import RATE, hiss, tone, write

from earmuff_experiments.processes import wait_until
from earmuff_experiments.sound_server import NAME, SoundServer
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window

ROOT = Path(__file__).parents[2]


@pytest.fixture
def sound_server(program):
    program("pulseaudio"), program("paplay")
    server = SoundServer()
    server.plug_in()
    yield server
    server.close()


def stall_reports(relay) -> list[bytes]:
    return [m for _, m in relay.messages() if Window.FromString(m).flags & FLAG_STALLED]


def labels(cloud, name) -> set[str]:
    return {event[0] for event in stored(cloud, name)}


def test_a_microphone_is_heard_lost_and_found_again_under_another_number(
    tmp_path, device, relay, shared_cloud, name, sound_server
):
    # The left channel is a decoy, and would drown the right one in a mix.
    low = write(tmp_path / "low.wav", np.c_[4 * tone(3000), tone(500)])
    high = write(tmp_path / "high.wav", np.c_[4 * tone(500), tone(3000)])
    run = device(relay.address, "--mic", "kitchen", "--channel", 2, env=sound_server.env)
    wait_until(relay.messages, lambda: run.log)
    assert not stall_reports(relay), "digital silence is not a stall"
    sound_server.play(low).wait()
    assert wait_until(lambda: labels(shared_cloud, name)) == {"low"}

    sound_server.unplug()
    run.wait_for("capture has stalled")
    wait_until(lambda: stall_reports(relay))
    sound_server.plug_in(behind=("Hall",))
    run.wait_for("capture has recovered")
    sound_server.play(high).wait()
    wait_until(lambda: "high" in labels(shared_cloud, name))
    assert run.finish(signal.SIGTERM) == 0
    assert run.lines[-1] == "stopped"
    assert len({len(message) for _, message in relay.messages()}) == 1


def test_mics_lists_names_and_measures_the_level(tmp_path, sound_server):
    player = sound_server.play(write(tmp_path / "tone.wav", tone(500, 60)))
    shown = earmuff("mics", "KITCHEN", "--seconds", "1", env=sound_server.env)
    player.kill()
    player.wait()
    assert re.search(rf"{NAME} \(\d+ Hz, 2 ch\)", shown.stdout), shown.stderr
    assert float(re.search(r"by channel: (\S+),", shown.stdout)[1]) == pytest.approx(-17, abs=1)


def test_a_pipe_that_stalls_is_reported_and_systemd_is_told(tmp_path, device, relay):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0earmuff-test-{os.getpid()}")
        systemd.settimeout(60)
        env = {"NOTIFY_SOCKET": f"@earmuff-test-{os.getpid()}"}
        run = device(relay.address, "--file", "-", "--raw", "s16le:16000", env=env)
        assert [systemd.recv(99), systemd.recv(99)] == [b"READY=1", b"WATCHDOG=1"]
    wait_until(lambda: stall_reports(relay))
    run.feed(np.zeros(RATE))
    run.wait_for("capture has recovered")
    assert run.finish(signal.SIGINT) == 0
    assert "audit passed: hears only tones" in run.lines
    assert any("degradation: none" in line for line in run.lines)


def test_a_source_of_zeros_is_named_on_the_device_and_not_on_the_wire(device, relay, patched):
    env = patched("from earmuff_device.sources import live; live.ZEROS_SECONDS = 0.5")
    run = device(relay.address, *LIVE, env=env)
    run.feed(np.r_[np.zeros(RATE), hiss(0.2), np.zeros(RATE)])
    assert run.finish() == 0
    assert run.log.count("standard input gives only zeros") == 1
    assert not stall_reports(relay)


def test_the_terminal_shows_level_scores_link_and_events(device, shared_cloud):
    ours, theirs = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "100", "LINES": "40"}
    run = device(
        shared_cloud.address, "--file", "-", "--raw", "s16le:16000", stderr=theirs, env=env
    )
    os.close(theirs)
    threading.Thread(target=run.feed, args=[tone(500, 3) + hiss(3)]).start()
    screen = ""
    while not re.search(r"events +low \d", screen):
        screen += os.read(ours, 1 << 16).decode()
    assert run.finish(signal.SIGINT) == 0
    os.close(ours)
    assert re.search(r"level +#+\.+ +-17 dBFS", screen)
    assert re.search(r"low +#+\|#+\.* [01]\.\d\d  needs 0.50", screen)
    assert re.search(r"link +connected to 127", screen)


def test_the_documented_ffmpeg_line_brings_a_cameras_sound(program, device, shared_cloud, name):
    line = re.search(
        r"^ffmpeg -nostdin.*?(?=\|)", (ROOT / "docs/device.md").read_text(), re.M | re.S
    )
    url = start_camera(np.r_[hiss(0.5), tone(3000, 1), hiss(0.5)])
    _, *arguments = shlex.split(re.sub(r"rtsp://[^\s']+", url, line[0].replace("\\\n", "")))
    with subprocess.Popen([program("ffmpeg"), *arguments], stdout=subprocess.PIPE) as ffmpeg:
        run = device(shared_cloud.address, "--file", "-", stdin=ffmpeg.stdout)
        assert run.finish() == 0, run.log
    assert labels(shared_cloud, name) == {"high"}
