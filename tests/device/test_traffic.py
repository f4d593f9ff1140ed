"""What a wiretap and a log reader see of speech, events and silence: only the codes differ."""

import re

import numpy as np
import pytest
from device.rig import Relay, stored
from tools.tones import RATE, beeps, write

from earmuff.audio.files import read_audio
from earmuff_protos.v1.ingest_pb2 import Window

SECONDS = 6
LIVE = ("--file", "-", "--raw", "s16le:16000")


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
    sounds = {"talking": speech, "beeping": beeps(), "nothing": np.zeros(1)}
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
    both = write(tmp_path / "both.wav", beeps() + np.resize(speech, len(beeps())))
    run = device(shared_cloud.address, "--model", "home", "--allow-leaky", "--fast", "--file", both)
    assert run.finish() == 0, run.log
    assert "alarm" in [event[0] for event in stored(shared_cloud, name)]
