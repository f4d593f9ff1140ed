"""Options from flags, the environment and a file, and the choices made from them."""

import builtins
import logging
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from earmuff.bundle import load_bundle
from earmuff.errors import EarmuffError
from earmuff_cli.main import main
from earmuff_device import service, supervisor, tasks
from earmuff_device.clocks import WallClock, now
from earmuff_device.link.connection import choose_link
from earmuff_device.settings import Settings, check_sources
from earmuff_device.sources import live
from earmuff_device.sources.camera import camera_name
from earmuff_device.sources.microphone_names import Microphone, choose_microphone, list_microphones
from earmuff_device.sources.reader import Block
from earmuff_device.spool.outbox import Outbox
from earmuff_device.spool.queue import START

UNIT = Path(__file__).parents[2] / "device/earmuff-device.service"


@pytest.fixture
def settle(tmp_path, monkeypatch, tones):
    """Returns the settings that a command line comes to, or else its error."""
    settled = []
    monkeypatch.setattr(supervisor, "run_sources", lambda sources, *_: settled.extend(sources))
    monkeypatch.setattr(tasks, "leave", lambda status: None)
    monkeypatch.setattr(service, "start_logging", lambda level: None)

    def run(toml: str, *arguments: str, **env: str):
        (tmp_path / "device.toml").write_text(toml, encoding="utf-8-sig", newline="\r\n")
        options = ["--config", str(tmp_path / "device.toml"), "--model", str(tones)]
        result = CliRunner().invoke(main, ["device", *options, *arguments], env=env)
        found, settled[:] = list(settled), []
        return found[0] if len(found) == 1 else found or result.stderr

    return run


def test_flags_beat_the_environment_which_beats_the_file(settle):
    toml = 'name = "Küche"\nmic = "USB"\nAllow_Leaky = true\nspool-mb = 5\nchannel = 2\n'
    filed = settle(toml)
    assert (filed.link.name, filed.mic, filed.allow_leaky) == ("Küche", "USB", True)
    assert (filed.spool_mb, filed.channel) == (5, 2)
    assert settle(f"[device]\n{toml}", EARMUFF_DEVICE_NAME="hall").link.name == "hall"
    flagged = settle(toml, "--name", "porch", "--file", "a", "b", EARMUFF_DEVICE_NAME="hall")
    assert (flagged.link.name, flagged.mic, flagged.files) == ("porch", None, ("a", "b"))
    assert settle("mic = true").mic == "default"
    assert settle('file = "~/a.wav"').files == (str(Path.home() / "a.wav"),)
    assert settle('file = "a b.wav"').files == ("a b.wav",)
    assert settle('allow-leaky = "false"', "--mic").allow_leaky is False


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ('nmae = "x"', "no setting 'nmae'; use name"),
        ("name = kitchen", "line 1"),
        ('channel = "left"', "channel: 'left' is not"),
        ("name = true", "name: expected a name or a number, but got true"),
        ("name = [1]", "single value"),
        ('mic = "a"\nfile = ["b"]', "not both"),
        ('mic = "a"\nspool-mb = nan', "--spool-mb"),
        ('camera = "rtsp://admin:12/34@camera/"', "%2F"),
        ('camera = "file:///etc/passwd"', "takes rtsp://"),
        ('file = "rtsp://camera/"', "give it to --camera"),
        ("mic = true\nonly = []", "at least one class"),
        ("[source]\nmic = true", "double brackets"),
        ("[[source]]\nmic = true\n[[source]]\nmik = true", "source 2: no setting 'mik'; use mic"),
        ('[[source]]\nname = "a"', "one of --mic"),
        ("mic = true\n[[source]]\nmic = true", "move mic into one"),
        ("[[source]]\n" * 65, "has 65 sources"),
        ("", "nothing to listen to"),
    ],
)
def test_a_bad_setting_gets_one_line(settle, toml, cause):
    (line,) = settle(toml).splitlines()
    assert cause in line


def test_a_source_has_its_own_settings_over_the_files_and_under_the_flags(settle):
    toml = """
        spool-mb = 5
        only = "low"
        [[source]]
        name = "hall"
        mic = true
        [[source]]
        Name = "porch"
        camera = " rtsp://admin:p@ss@camera:554/a "
        only = ["low", "high"]
        spool_mb = 7
    """
    hall, porch = settle(toml)
    assert (hall.link.name, hall.mic, hall.only, hall.spool_mb) == ("hall", "default", ["low"], 5)
    assert (porch.link.name, porch.mic, porch.only, porch.spool_mb) == (
        "porch",
        None,
        ["low", "high"],
        7,
    )
    assert hall.bundle is porch.bundle
    assert (camera_name(porch.camera), "p@ss" in repr(porch)) == ("rtsp://camera:554", False)
    assert [source.only for source in settle(toml, "--only", "high")] == [["high"], ["high"]]
    assert settle(toml, "--mic", "USB").mic == "USB"
    for sources, cause in [
        ([hall, hall], "2 sources are named 'hall'"),
        ([hall, replace(porch, only=["cat"])], "porch: --only names cat"),
        ([hall, replace(porch, camera=None, files=("a.wav",))], "porch: one of several"),
    ]:
        with pytest.raises(EarmuffError, match=cause):
            check_sources(sources)


def test_a_microphone_is_chosen_by_name_whatever_its_card_number():
    names = ["USB Mic: Audio (hw:2,0)", "USB Mic Pro: Audio (hw:3,0)", "pulse"]
    found = [Microphone(i, name, 48000, 1, name == "pulse") for i, name in enumerate(names)]
    for wanted, index in [("usb mic: audio", 0), ("PRO", 1), ("hw:2", 0), ("default", 2)]:
        assert choose_microphone(wanted, found).index == index
    with pytest.raises(EarmuffError, match=r"several microphones match 'usb'.*Pro"):
        choose_microphone("usb", found)
    with pytest.raises(EarmuffError, match=r"no microphone matches.*pulse"):
        choose_microphone("attic", found)


def test_without_portaudio_the_remedy_is_named(monkeypatch):
    def refuse(name, *rest, real=builtins.__import__):
        if name == "sounddevice":
            raise OSError("PortAudio library not found")
        return real(name, *rest)

    monkeypatch.setattr(builtins, "__import__", refuse)
    with pytest.raises(EarmuffError, match="apt install libportaudio2"):
        list_microphones()


def test_overflows_are_counted_and_a_long_one_shifts_no_time(tmp_path, monkeypatch, tones, caplog):
    start, piece = now() - 100, np.zeros(1600, np.float32)
    arrivals = [start + n / 10 + (7 if n >= 40 else 0) for n in range(60)]
    blocks = [Block(piece, arrival, n in (20, 40)) for n, arrival in enumerate(arrivals)]
    monkeypatch.setattr(live, "pipe_blocks", lambda *_: iter(blocks))
    link, bundle = choose_link(None, "kitchen", None), load_bundle(tones)
    outbox = Outbox(tmp_path, bundle, 10**6, WallClock())
    settings = Settings(link=link, bundle=bundle, state_dir=tmp_path, files=("-",))
    source = live.Live(settings, outbox, threading.Event(), None)
    with caplog.at_level(logging.WARNING):
        source.run()
    firsts = [w.start_us for _, w in outbox.read(START, outbox.spool.end, 99) if w.index == 0]
    assert source.gaps == 2
    assert caplog.text.count("capture lost samples") == 1
    assert np.diff(firsts) / 1e6 == pytest.approx([11])


def test_systemd_accepts_the_unit(program, tmp_path):
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/earmuff/bin/earmuff", sys.executable))
    command = [program("systemd-analyze"), "verify", "--man=no", "--generators=no", unit]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr
    assert UNIT.name not in checked.stderr
