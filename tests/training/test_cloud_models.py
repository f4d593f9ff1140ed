"""`open`, `earmuff tokens` and `train --classifier-only`, through a real device and cloud."""

import json
import shutil

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from cloud.wire import Link, windows
from cloud_process import CloudProcess, earmuff
from msgspec.structs import replace
from tools import tones

from earmuff.bundle import CLASSIFIER, ENCODER, load_bundle, save_bundle
from earmuff.pipeline.classifier import code_names, heard
from earmuff.verdict import read_verdict
from earmuff_cli.main import main
from earmuff_training.cloud_models.classifier import fit_classifier
from earmuff_training.cloud_models.examples import Example

TIME = np.arange(3 * 16000) / 16000


def run(*words):
    return CliRunner().invoke(main, list(map(str, words)))


def sound(name, seed):
    rng = np.random.default_rng(seed)
    if name == "tune":
        hz = rng.uniform(400, 440) * 2 ** (np.array([0, 4, 7, 12, 7, 4])[np.int_(TIME * 2)] / 12)
        return 0.2 * np.sin(2 * np.pi * hz * TIME) * np.exp(-6 * (TIME % 0.5))
    return 0.3 * rng.normal(size=len(TIME)) * np.exp(-90 * (TIME % rng.uniform(0.18, 0.22)))


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    for name in ("tune", "taps"):
        (folder / name).mkdir()
        for seed in range(4):
            soundfile.write(folder / name / f"{name}{seed}.wav", sound(name, seed), 16000)
    return folder


def test_the_cloud_learns_new_classes_and_the_device_stays(sounds, tmp_path):
    trained = run(
        "train", sounds, "--classifier-only", "--model", "open", "--out", tmp_path / "new"
    )
    assert trained.exit_code == 0, trained.stderr
    assert "alarm" in trained.stderr
    new, old = load_bundle(tmp_path / "new"), load_bundle("open")
    assert new.labels == ("other", "taps", "tune")
    assert (new.encoder_hash, read_verdict(new)) == (old.encoder_hash, read_verdict(old))
    quiet = tones.hiss(6)
    scene = np.concatenate([quiet, sound("tune", 9), quiet, sound("taps", 9), quiet])
    soundfile.write(file := tmp_path / "scene.wav", scene, 16000)
    played = "--file", file, "--fast", "--allow-leaky", "--degrade", "none"
    with CloudProcess(tmp_path / "cloud", "--model", new.path) as cloud:
        done = earmuff("device", "--cloud", cloud.address, "--model", "open", *played)
        assert done.returncode == 0, done.stderr
        stored = sorted(cloud.events(), key=lambda event: event["start"])
    local = run("classify", file, "--model", new.path, "--degrade", "none", "--json").stdout
    events = [json.loads(line) for line in local.splitlines()]
    assert [(e["label"], e["score"]) for e in stored] == [(e["label"], e["score"]) for e in events]
    assert [event["label"] for event in events] == ["tune", "taps"]


def test_keep_leaves_the_smoke_alarm_heard(sounds, tmp_path):
    assert run("train", sounds, "--classifier-only", "--keep", "--out", tmp_path).exit_code == 0
    assert load_bundle(tmp_path).labels == (*load_bundle("open").labels, "taps", "tune")
    time = np.arange(12 * 16000) / 16000
    pulses = 0.2 * np.sin(2 * np.pi * 3100 * time) * (time % 1 < 0.5) * (time % 4 < 3)
    soundfile.write(file := tmp_path / "alarm.wav", pulses + tones.hiss(12), 16000)
    assert " alarm " in run("classify", file, "--model", tmp_path).stdout


def test_a_released_float_bundle_keeps_its_hash_under_new_labels(sounds, tmp_path):
    words = "--classifier-only", "--model", "undefended", "--out", tmp_path
    assert run("train", sounds, *words).exit_code == 0
    assert load_bundle(tmp_path).encoder_hash == load_bundle("undefended").encoder_hash
    soundfile.write(file := tmp_path / "taps.wav", sound("taps", 9), 16000)
    assert " taps " in run("classify", file, "--model", tmp_path).stdout


def test_the_classifier_reads_order_but_not_across_recordings_or_gaps(tmp_path):
    parent, roles = load_bundle("open"), np.int8([-1, 1])
    orders = {"rising": [40, 41], "falling": [41, 40], "lone": [0, 41], "single": [0, 40]}
    examples = [Example(name, np.uint8(codes), roles) for name, codes in orders.items()]
    classifier = fit_classifier(parent, {"rising": 0.4, "falling": 0.4}, examples)
    manifest = replace(parent.manifest, labels=("other", "rising", "falling"), hashes={})
    files = {ENCODER: parent.read(ENCODER), CLASSIFIER: classifier}
    bundle = save_bundle(tmp_path / "order", manifest, files)
    assert heard(bundle, np.uint8([41, 40])).argmax(axis=1).tolist() == [0, 2]
    whole, cut = windows([b"\x28", b"\x29"]), windows([b"\x29", b"\0", b"\x28"])
    apart = windows([b"\x29"]) + windows([b"\0", b"\x28"])[1:]
    with CloudProcess(tmp_path / "cloud", "--model", bundle.path) as cloud:
        with Link(cloud.address, parent, "hall") as link:
            link.send(whole + cut[::2] + apart)
            link.finish()
        assert [event["label"] for event in cloud.events()] == ["rising"]


def test_tokens_are_made_from_a_private_model(toy_folder, tmp_path):
    made = run("tokens", "--data", toy_folder, "--out", tmp_path, "--tokens", 29)
    assert made.exit_code == 0, made.stderr
    bundle = load_bundle(tmp_path)
    assert "gun_shot" in made.stderr and "alarm" in bundle.labels
    assert code_names(bundle)[-2:] == ("like_high", "like_low")
    soundfile.write(file := tmp_path / "quiet.wav", tones.hiss(5), 16000)
    rows = run("embed", file, "--model", tmp_path, "--json").stdout.splitlines()
    assert [json.loads(row)["code"] for row in rows] == [0] * 9
    assert read_verdict(bundle).status == "missing"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--classifier-only", "--model", "home"], "decide the classes"),
        (["--classifier-only", "--model", "undefended", "--keep"], "no examples of"),
        (["--classifier-only", "--set", "seed=1"], "leave out --set"),
        (["--model", "open"], "go with --classifier-only"),
    ],
)
def test_a_wrong_request_names_its_remedy(sounds, tmp_path, words, said):
    result = run("train", sounds, "--out", tmp_path / "out", *words)
    assert result.exit_code and said in result.stderr
    assert not (tmp_path / "out").exists()


def test_too_few_clips_and_a_model_in_the_way_are_refused(sounds, tmp_path):
    shutil.copytree(sounds, tmp_path / "few", ignore=shutil.ignore_patterns("taps[01].wav"))
    few = run("train", tmp_path / "few", "--classifier-only", "--out", tmp_path / "out")
    assert "taps has 2" in few.stderr
    taken = run("train", sounds, "--classifier-only", "--out", load_bundle("open").path)
    assert "already holds a model" in taken.stderr
