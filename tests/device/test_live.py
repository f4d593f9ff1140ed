"""Microphones, pipes and the terminal, with real processes."""

import os
import pty
import re
import signal
import socket
import subprocess
import sys
import threading

import numpy as np
import pytest
from cloud_process import earmuff
from device.rig import LIVE, shown, stored
from tools.tones import RATE, hiss, tone, write

from earmuff_experiments.processes import wait_until
from earmuff_experiments.sound_server import NAME, SoundServer
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window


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


def test_teach_records_until_its_time_is_up(tmp_path, sound_server):
    player = sound_server.play(write(tmp_path / "tone.wav", tone(500, 60)))
    code = (
        "from earmuff_device.sources.takes import record;"
        "audio = record('kitchen', 16000, None, 1, False); print(len(audio), audio.std())"
    )
    env = os.environ | sound_server.env
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, timeout=120)
    player.kill()
    player.wait()
    samples, spread = map(float, done.stdout.split())
    assert 16000 <= samples < 24000 and spread > 0.01


def test_mics_lists_names_and_measures_the_level(tmp_path, sound_server):
    player = sound_server.play(write(tmp_path / "tone.wav", tone(500, 60)))
    listed = earmuff("mics", "KITCHEN", "--seconds", "1", env=sound_server.env)
    player.kill()
    player.wait()
    assert re.search(rf"{NAME} \(\d+ Hz, 2 ch\)", listed.stdout), listed.stderr
    assert float(re.search(r"by channel: (\S+),", listed.stdout)[1]) == pytest.approx(-17, abs=1)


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


def test_microphones_come_and_go_while_the_others_listen(
    tmp_path, device, shared_cloud, name, sound_server, patched
):
    """The hall's is missing at first, and PortAudio must restart to find it."""
    tables = [f'[[source]]\nname = "{room}"\nmic = "{room}"\n' for room in ("kitchen", "hall")]
    (tmp_path / "two.toml").write_text("".join(tables))
    env = patched("from earmuff_device import supervisor; supervisor.RESTART_SECONDS = 1")
    options = "--config", tmp_path / "two.toml", "--cloud", shared_cloud.address
    run = device(None, *options, env=env | sound_server.env)
    run.wait_for("Error: hall: no microphone matches")
    wait_until(lambda: shown(shared_cloud, "kitchen") == ("online", "tones"))
    sound_server.add("Hall")
    run.wait_for("hall: listening")
    sound_server.play(write(tmp_path / "low.wav", tone(500, 3))).wait()
    assert wait_until(lambda: labels(shared_cloud, "kitchen")) == {"low"}
    assert shown(shared_cloud, "hall") == ("online", "tones")
    assert not stored(shared_cloud, "hall")
    assert run.finish(signal.SIGTERM) == 0


def test_a_sound_server_that_portaudio_cannot_start_without(device, relay, sound_server, patched):
    """Debian's PortAudio has no PulseAudio back end, so its start is made to fail as that does."""
    env = patched("""
        import os, sounddevice
        from earmuff_device.sources import microphone
        microphone._SILENT_SECONDS = 1
        start = sounddevice._initialize
        def initialize():
            if not os.path.exists(os.environ["PULSE_SERVER"].removeprefix("unix:")):
                raise sounddevice.PortAudioError("Can't connect to server")
            start()
        sounddevice._initialize = initialize
    """)
    run = device(relay.address, "--mic", env=env | sound_server.env)
    wait_until(relay.messages, lambda: run.log)
    sound_server.unplug()
    run.wait_for("start the sound server")
    sound_server.plug_in()
    wait_until(
        lambda: len({Window.FromString(m).recording for _, m in relay.messages()} - {bytes(16)}) > 1
    )
    assert run.finish(signal.SIGTERM) == 0


def test_mics_names_a_sound_server_that_is_down(tmp_path):
    (tmp_path / "sounddevice.py").write_text(
        "class PortAudioError(Exception): pass\nraise PortAudioError('no server')"
    )
    listed = earmuff("mics", env={"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])})
    (line,) = listed.stderr.splitlines()
    assert "(no server); start the sound server" in line


def test_a_device_that_is_stopped_in_a_read_ends_cleanly(device, relay):
    run = device(relay.address, "--file", "-", "--raw", "s16le:44100")
    run.feed(hiss(6))
    wait_until(relay.messages)
    assert run.finish(signal.SIGTERM) == 0
    assert run.lines[-1] == "stopped"


def test_a_microphone_needs_no_linux_and_no_decoder(device, relay, sound_server, patched):
    """The libraries are loaded as on Linux, and then the device finds none of its calls."""
    env = patched("""
        import sys, time, socket
        import click, filelock, grpc, onnxruntime, platformdirs, sounddevice, soxr, subprocess
        sys.platform = "win32"
        del time.clock_gettime, time.CLOCK_BOOTTIME, time.CLOCK_MONOTONIC, socket.AF_UNIX
        sys.modules.update(fcntl=None, resource=None, av=None)
    """)
    run = device(relay.address, "--mic", "kitchen", env=env | sound_server.env)
    run.wait_for("listening")
    wait_until(relay.messages, lambda: run.log)
    assert run.finish(signal.SIGINT) == 0
    assert "cannot lock the memory" in run.log
