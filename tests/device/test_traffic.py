"""What a wiretap and a log reader see of speech, events and silence: only the codes differ."""

import re
import threading
from types import SimpleNamespace

import numpy as np
import pytest
from device.rig import LIVE, Relay, fill_spool, stored
from tools.tones import RATE, beeps, hiss, write

from earmuff.audio.files import read_audio
from earmuff.bundle import load_bundle
from earmuff_device.clocks import TICK_SECONDS
from earmuff_device.link.call import BATCH_WINDOWS
from earmuff_device.link.connection import choose_link
from earmuff_device.settings import Settings
from earmuff_device.sources import live
from earmuff_device.sources.reader import Block
from earmuff_protos.v1.ingest_pb2 import Window

SECONDS = 6


@pytest.fixture
def speech(request):
    """Real speech where there is a corpus, else a buzz with a voice's pitch and syllables."""
    try:
        folder = request.getfixturevalue("corpus_dir") / "librispeech"
    except pytest.skip.Exception:
        t = np.arange(SECONDS * RATE) / RATE
        return 0.2 * ((120 * t + 3 * np.sin(5 * t)) % 1 - 0.5) * np.sin(12 * t) ** 2
    return read_audio(min(path for path in folder.rglob("*") if path.is_file()), RATE)


def test_speech_events_and_silence_look_alike(tmp_path, device, shared_cloud, speech):
    sounds = {"talking": speech, "beeping": beeps(6)[2 * RATE :], "nothing": np.zeros(1)}
    relays, runs = {name: Relay(shared_cloud.address) for name in sounds}, {}
    for name, relay in relays.items():
        options = ["--model", "home", "--allow-leaky", "--degrade", "shuffle", "--name", name]
        raw = tmp_path / f"{name}.raw"
        (np.resize(sounds[name], SECONDS * RATE) * 32767).astype("<i2").tofile(raw)
        with raw.open() as stdin:
            runs[name] = device(relay.address, *options, *LIVE, stdin=stdin)
    for run in runs.values():
        run.finish()

    seen, codes = {}, {}
    for name, relay in relays.items():
        relay.close()
        assert runs[name].returncode == 0, runs[name].log
        moments, messages = zip(*relay.messages(), strict=True)
        windows = list(map(Window.FromString, messages))
        codes[name] = [window.code for window in windows]
        # A busy machine delays a message, but none may leave before the end of its window.
        assert all(t >= w.start_us / 1e6 + 1 for t, w in zip(moments, windows, strict=True))
        seen[name] = {
            "sizes": [len(message) for message in messages],
            "reply sizes": {len(reply) for _, reply in relay.messages(from_device=False)},
            "fields": [(w.index, w.start_us - windows[0].start_us, w.flags) for w in windows],
            "log": re.sub(rf"{name}(\.\w+)?|{relay.address}", "", runs[name].log),
            "output": runs[name].output,
        }
    assert seen["talking"] == seen["beeping"] == seen["nothing"]
    assert len(set(seen["talking"]["sizes"])) == len(seen["talking"]["reply sizes"]) == 1
    assert [start_us for _, start_us, _ in seen["talking"]["fields"]] == [
        500_000 * index for index in range(2 * SECONDS - 1)
    ]
    assert codes["beeping"] != codes["nothing"]
    assert not list((tmp_path / "state").iterdir())


def test_an_alarm_is_still_heard_while_someone_talks(tmp_path, device, shared_cloud, name, speech):
    alarm = beeps(12)
    both = write(tmp_path / "both.wav", alarm + np.resize(speech, len(alarm)))
    run = device(shared_cloud.address, "--model", "home", "--allow-leaky", "--fast", "--file", both)
    assert run.finish() == 0, run.log
    assert "alarm" in [event[0] for event in stored(shared_cloud, name)]


def test_a_backlog_leaves_alike_whatever_it_holds(tmp_path, device, shared_cloud, tones):
    count, raw = 4 * BATCH_WINDOWS + 9, tmp_path / "hiss.raw"
    (hiss(3) * 32767).astype("<i2").tofile(raw)
    spooled = {"busy": [1, 0, 0, 0, 0, 2, 2] * count, "idle": [0] * count}
    relays, runs, seen = {name: Relay(shared_cloud.address) for name in spooled}, {}, {}
    for name, relay in relays.items():
        fill_spool(tmp_path / "state", relay.address, name, tones, spooled[name][:count])
        with raw.open() as stdin:
            runs[name] = device(relay.address, "--name", name, *LIVE, stdin=stdin)
    for name, relay in relays.items():
        assert runs[name].finish() == 0, runs[name].log
        relay.close()
        fresh, backlog = relay.messages(connection=0), relay.messages(connection=1)
        windows = [Window.FromString(message) for _, message in fresh + backlog]
        assert [window.code[0] for window in windows[len(fresh) :]] == spooled[name][:count]
        assert all(t >= Window.FromString(m).start_us / 1e6 + 1 for t, m in fresh)
        opened = min(moment for moment, *_, connection in relay.traffic if connection == 1)
        for number, (moment, _) in enumerate(backlog):  # none leaves before its tick
            assert moment >= opened + (number // BATCH_WINDOWS - 0.5) * TICK_SECONDS
        seen[name] = (
            {len(message) for _, message in fresh + backlog},
            {len(reply) for number in (0, 1) for _, reply in relay.messages(False, number)},
            [(window.index, window.flags) for window in windows],
        )
    assert seen["busy"] == seen["idle"]
    assert len(seen["busy"][0]) == len(seen["busy"][1]) == 1


def test_the_time_at_which_a_window_is_due_depends_only_on_when_audio_came(
    tmp_path, monkeypatch, tones, speech
):
    def timetable(audio):
        pieces, dues = np.resize(audio, (60, RATE // 10)).astype("f4"), []
        blocks = [Block(piece, number / 10) for number, piece in enumerate(pieces, 1)]
        monkeypatch.setattr(live, "pipe_blocks", lambda *_: iter(blocks))
        outbox = SimpleNamespace(stalled=False, put=lambda _, due: dues.append(due))
        link, bundle = choose_link(None, "hall", None), load_bundle(tones)
        settings = Settings(link=link, bundle=bundle, state_dir=tmp_path, files=("-",))
        live.Live(settings, outbox, threading.Event(), None).run()
        return dues

    assert timetable(speech) == timetable(beeps()) == timetable(np.zeros(1))
    assert np.diff(timetable(speech)) == pytest.approx([0.5] * 10)
