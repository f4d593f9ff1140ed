"""Teaching the shipped model, as its owner would."""

from pathlib import Path

import numpy as np
import pytest
from cloud.wire import api
from cloud_process import CloudProcess
from device.rig import LIVE, DeviceProcess, stored
from tools.tones import RATE, hiss, tone, write

import earmuff
import earmuff_experiments
from earmuff.bundle import BANK, load_bundle
from earmuff.pipeline.classifier import heard
from earmuff_data.scenes.playback import play
from earmuff_data.scenes.rooms import reverberate, room_response
from earmuff_device.local import Question, ask
from earmuff_experiments.processes import wait_until
from earmuff_training.forgetting import standard_alarms

WASHER = np.tile(np.pad(tone(2050, 0.25), (0, RATE // 4)), 5)


def in_room(sound, seed):
    audio = np.pad(sound, (3 * RATE, 3 * RATE))
    audio = reverberate(audio, room_response(RATE, np.random.default_rng(seed)))
    return audio / 4 + hiss(30, seed)[: len(audio)] / 20


def labels(audio, model):
    return {event.label for event in earmuff.classify(audio, RATE, model=model, degrade="none")}


@pytest.fixture(scope="module")
def washer(teach, tmp_path_factory):
    root = tmp_path_factory.mktemp("washer")
    takes = write(root / "takes.wav", np.tile(in_room(WASHER, 0), 5))
    (outcome,) = teach("washer", "--file", takes, "--out", root / "model")
    assert len(outcome["recall"]) == 13
    assert outcome["passed"]
    return load_bundle(root / "model")


def test_the_bank_is_small():
    assert (load_bundle("home").path / BANK).stat().st_size <= 5e6


def test_a_washers_beep_is_heard_elsewhere_and_takes_no_alarms_place(washer):
    assert all("washer" in labels(in_room(WASHER, seed), washer) for seed in range(1, 6))
    alarms, home = standard_alarms(RATE), load_bundle("home")
    for scene in (alarms[f"t3 at {hz} Hz"] for hz in (2000, 2400, 3200)):
        before, after = (heard(one, play(scene, one))[:, 1:14] for one in (home, washer))
        assert np.array_equal(before, after)
    assert after[:, home.labels.index("alarm") - 1].any()


def test_speech_cannot_be_taught(teach, tmp_path):
    voices = sorted(Path(earmuff_experiments.__file__).parent.glob("attack_demo/voices/john-*"))
    assert "sound like speech" in teach("john", "--file", voices[0], "--out", tmp_path / "m")


@pytest.mark.parametrize("seconds", [4, 16])
def test_a_smoke_alarm_cannot_be_unlearnt(teach, tmp_path, seconds):
    take = write(
        tmp_path / "alarm.wav", standard_alarms(RATE, 7)["t3"].audio()[: (seconds + 1) * RATE]
    )
    error = teach("--not", "alarm", "--file", take, "--out", tmp_path / "m")
    assert "real smoke alarm" in error or (seconds == 4 and "does not raise" in error)
    assert not (tmp_path / "m").exists()


def test_a_device_runs_it_on_any_cloud_and_hands_over_its_last_event(washer, teach, tmp_path):
    state = tmp_path / "state"
    with CloudProcess(tmp_path / "cloud") as cloud:
        link = ["--cloud", cloud.address, "--name", "hall", "--state-dir", state]
        with DeviceProcess("--model", washer.path, *link, *LIVE) as device:
            device.wait_for("listening")
            device.feed(in_room(WASHER, 1)[2 * RATE :])
            wait_until(lambda: "washer" in [event[0] for event in stored(cloud, "hall")])
            assert "washer" in api(cloud, "devices")["devices"][0]["labels"]
            (answer,) = ask(state, Question(last="washer"))
            assert np.shape(answer.vectors)[1] == washer.manifest.embedding_dim
            words = ["--last", "--state-dir", state, "--out", tmp_path / "m"]
            assert "no cat since it started" in teach("--not", "cat", *words)
            assert device.finish() == 0
