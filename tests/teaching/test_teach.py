"""The command, on a bundle that hears tones."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from attacker.toys import WORDS, voice
from tools.tones import RATE, hiss, tone, write

import earmuff
from earmuff.bundle import BANK, load_bundle
from earmuff.embedder import Embedder
from earmuff.pipeline.heads import Head
from earmuff.table import decode_table, encode_table
from earmuff.verdict import offered_levels, read_verdict
from earmuff_device.history import History
from earmuff_device.link.connection import choose_link
from earmuff_device.local import answering
from earmuff_device.settings import Settings
from earmuff_training.teaching.course import read_course
from earmuff_training.teaching.outcome import conclude

BELL = np.r_[tone(1700, 0.7), tone(5000, 0.7)]


def among_hiss(sound, times=1):
    audio = np.tile(np.pad(sound, (3 * RATE, 2 * RATE)), times)
    return audio + hiss(len(audio) / RATE + 1)[: len(audio)] / 3


def heard(sound, model):
    return {e.label for e in earmuff.classify(among_hiss(sound), RATE, model=model, degrade="none")}


@pytest.fixture(scope="module")
def taught(toy, teach, tmp_path_factory):
    root = tmp_path_factory.mktemp("taught")
    takes = [write(root / f"{times}.wav", among_hiss(BELL, times)) for times in (2, 3)]
    (outcome,) = teach("Door Bell", "--file", *takes, "--model", toy.path, "--out", root / "out")
    return load_bundle(root / "out"), outcome


def test_a_taught_class_fires_beside_the_old_ones_and_is_audited(toy, taught, teach):
    bundle, outcome = taught
    assert heard(BELL / 4, bundle) == {"door_bell"}
    assert heard(np.r_[BELL, tone(3000)], bundle) == {"door_bell", "high"}
    assert heard(voice(150, 1300, 3), bundle) == heard(voice(150, 1300, 3), toy)
    assert all(row["before"] == row["after"] > 0.5 for row in outcome["recall"].values())
    assert list(outcome["recall"]) == ["low", "high"]
    assert read_verdict(bundle).status == "passed"
    assert offered_levels(bundle) == {"low": ["high", "door_bell"], "high": ["door_bell"]}
    assert decode_table(encode_table(bundle)).rows[-1].label == "door_bell"
    assert [(row["label"], row["takes"]) for row in teach("--list", "--model", bundle.path)] == [
        ("door_bell", 5)
    ]


def test_forgetting_gives_back_the_bundle_that_it_was(toy, taught, teach, tmp_path):
    folder = shutil.copytree(taught[0].path, tmp_path / "copy")
    assert "has lessons for: door_bell" in teach("--forget", "kettle", "--model", folder)
    teach("--forget", "door bell", "--model", folder)
    files = [{path.name: path.read_bytes() for path in f.iterdir()} for f in (folder, toy.path)]
    assert files[0] == files[1]


def test_an_edited_base_does_not_pass_by_being_taught(taught, tmp_path):
    folder = shutil.copytree(taught[0].path, tmp_path / "copy")
    manifest = json.loads((folder / "model.json").read_text())
    manifest["rules"]["low"] = {"threshold": 0.1}
    (folder / "model.json").write_text(json.dumps(manifest))
    course = read_course(load_bundle(folder))
    assert not conclude(course, course, folder).passed


def test_the_audit_refuses_a_head_that_speech_sets_off(taught, tmp_path):
    course = read_course(taught[0])
    (bell,) = course.learnt
    eager = course.having([bell._replace(head=Head(bell.head.templates, np.float32(99)))])
    with pytest.raises(earmuff.EarmuffError, match="speech sets it off"):
        conclude(course, eager, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_word_is_refused(toy, teach, tmp_path):
    take = write(tmp_path / "yes.wav", among_hiss(voice(130, WORDS["yes"], 3), 3))
    assert "sound like speech" in teach(
        "yes", "--file", take, "--model", toy.path, "--out", tmp_path / "m"
    )


def test_a_corrected_sound_stops_raising_its_class(toy, teach, tmp_path):
    squeak = tone(500) + 2 * tone(5500)
    words = ["--model", toy.path, "--out", tmp_path / "m", "--file"]
    assert heard(squeak, toy) == {"low"}
    take = write(tmp_path / "squeak.wav", among_hiss(squeak))
    assert "does not raise high" in teach("--not", "high", *words, take)
    assert "too like a real low" in teach(
        "--not", "low", *words, write(tmp_path / "low.wav", tone(500))
    )
    (outcome,) = teach("--not", "low", *words, take)
    assert (heard(squeak / 3, tmp_path / "m"), heard(tone(500), tmp_path / "m")) == (set(), {"low"})
    assert outcome["passed"] and outcome["recall"]["low"]["after"] > 0.5


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["High", "--mic"], "is built in"),
        (["?!", "--mic"], "1 to 64 letters"),
        (["door", "bell", "--mic"], "quote a name's spaces"),
        (["bell"], "takes --mic or --file"),
        (["bell", "--last"], "takes --mic or --file"),
        (["--list", "--forget", "bell"], "give one of"),
        (["--not", "wolf", "--mic"], "classes are low, high"),
        (["--not", "low", "--last"], "no device is running"),
        (["bell", "--file", "gone.wav"], "gone.wav: No such file"),
        (["bell", "--mic", "--model", "undefended"], "cannot be taught"),
        (["bell", "--mic", "--out", Path(__file__).parent], "is not empty"),
    ],
)
def test_a_mistake_is_named(toy, teach, tmp_path, words, message):
    assert message in teach("--model", toy.path, "--out", tmp_path / "m", *words)


@pytest.mark.parametrize(("content", "message"), [(None, "earmuff bank"), (b"PK\3\4", "damaged")])
def test_a_bundle_needs_its_bank(toy, teach, tmp_path, content, message):
    folder = shutil.copytree(toy.path, tmp_path / "copy", ignore=shutil.ignore_patterns(BANK))
    if content:
        (folder / BANK).write_bytes(content)
    assert message in teach("bell", "--mic", "--model", folder)


def test_the_last_event_of_a_running_device_is_corrected(toy, teach, tmp_path):
    squeak, state = tone(500) + 2 * tone(5500), tmp_path / "state"
    link = choose_link(None, "hall", None)
    history = History(toy)
    for sound in (tone(500), squeak):
        history.add(Embedder(toy, "none").hear(among_hiss(sound), last=True))
    with answering(Settings(link=link, bundle=toy, state_dir=state), history):
        words = ["--last", "--state-dir", state, "--out", tmp_path / "m"]
        assert "no high since it started" in teach("--not", "high", *words)
        assert teach("--not", "Low", *words)[0]["passed"]
    assert (heard(squeak / 3, tmp_path / "m"), heard(tone(500), tmp_path / "m")) == (set(), {"low"})
