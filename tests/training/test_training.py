import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from cloud_process import earmuff as run_earmuff

import earmuff
from earmuff.bundle import load_bundle
from earmuff.embedder import EncoderStream
from earmuff.errors import EarmuffError
from earmuff.verdict import read_verdict
from earmuff_data.datasets.classes import HOME_CLASSES
from earmuff_data.datasets.corpus import Corpus
from earmuff_training.encoders import Noise
from earmuff_training.export import export_bundle, load_weights, parity_gap
from earmuff_training.networks import Networks
from earmuff_training.own_sounds import with_own_sounds
from earmuff_training.recipe import load_recipe
from earmuff_training.training import following, train_bundle, with_available_classes


def test_a_trained_bundle_hears_held_out_clips_and_never_reads_test(tiny, toy, tmp_path):
    def hidden(clips):
        return tuple(replace(c, path=Path("gone")) if c.split == "test" else c for c in clips)

    schedule = {"epochs": 2, "steps_per_epoch": 80, "learning_rate": 0.004}
    rules = {label: {"threshold": 0.85} for label in ("low", "high")}  # it is not calibrated
    recipe = tiny("own", schedule=schedule, network={"frozen": False}, rules=rules)
    bundle = train_bundle(recipe, Corpus(hidden(toy.events), hidden(toy.speech)), tmp_path)
    for clip in toy.split("test").events:
        heard = {event.label for event in earmuff.classify(clip.path, model=bundle)}
        assert heard == {clip.label} - {"whine"}
    assert (tmp_path / "losses.png").stat().st_size > 5000
    assert {"esc50", toy.datasets[0]} <= set(bundle.manifest.recipe["data"]["datasets"])


def test_fine_tuning_keeps_the_calibrated_rules_that_a_recipe_leaves_alone():
    home = load_bundle("home")
    recipe = load_recipe("own", {"rules": {"cat": {"threshold": 0.4}}})
    rules = following(home, recipe).rules
    assert rules["cat"].threshold == 0.4
    assert rules["cough"] == home.manifest.rules["cough"] != recipe.rules["cough"]


def test_the_thesis_encoder_exports_and_parity_can_fail(tmp_path):
    recipe, codes = load_recipe("thesis"), torch.randn(3, 64)
    networks = Networks(recipe, 3).eval()
    bundle = export_bundle(recipe, networks, recipe.data.classes, tmp_path)
    assert parity_gap(networks, bundle, codes) > 1e-6  # the bundle's kernels were rounded
    load_weights(networks, bundle.labels, bundle)
    assert parity_gap(networks, bundle, codes) < 1e-4
    assert parity_gap(Networks(recipe, 3).eval(), bundle, codes) > 0.01


def test_parity_allows_for_noise_but_not_for_losing_it_or_hiding_a_fault_in_it(tmp_path):
    recipe, codes = load_recipe("undefended"), torch.randn(3, 64)
    networks = Networks(recipe, 3).eval()
    plain = export_bundle(recipe, networks, ["other", "a", "b"], tmp_path / "plain")
    networks.encoder.head.append(Noise(0.1))
    noisy = export_bundle(recipe, networks, ["other", "a", "b"], tmp_path / "noisy")
    assert parity_gap(networks, plain, codes) > 0.1
    networks.encoder.head[3].bias.data += 0.2
    assert parity_gap(networks, noisy, codes) > 0.1


@pytest.mark.parametrize("name", ["home", "undefended", "adversarial"])
def test_a_shipped_bundles_onnx_agrees_with_its_weights(name):
    bundle = load_bundle(name)
    names = bundle.manifest.recipe["data"].get("dataset_labels", [])
    recipe = load_recipe(name)
    networks = Networks(recipe, len(bundle.labels), names).eval()
    load_weights(networks, bundle.labels, bundle)
    codes = torch.arange(2**13) if bundle.manifest.discrete else torch.randn(3, 64)
    assert parity_gap(networks, bundle, codes) < networks.encoder.tolerance / 2


def test_missing_data_is_named_before_training(tiny, toy, tmp_path):
    only_classes = tuple(clip for clip in toy.events if clip.label != "whine")
    for recipe, corpus, message in [
        (tiny(), Corpus(toy.events, ()), "needs speech.*data fetch starter"),
        (tiny(), Corpus(only_classes, toy.speech), "none of the classes"),
        (tiny(data={"classes": ["low", "bell"]}), toy, "bell has 0"),
        (tiny(rules={"Low": {"threshold": 0.9}}), toy, "names Low in rules"),
        (tiny(data={"classes": list(map(str, range(32)))}), toy, "at most 31 classes"),
    ]:
        with pytest.raises(EarmuffError, match=message):
            train_bundle(recipe, corpus, tmp_path)


def test_another_model_is_not_overwritten(tiny, toy, tmp_path):
    folder = shutil.copytree(load_bundle("home").path, tmp_path / "mine")
    with pytest.raises(EarmuffError, match="already holds a model"):
        train_bundle(tiny(), toy, folder)


@pytest.fixture
def own(toy_folder, tmp_path):
    shutil.copytree(toy_folder / "train/low", tmp_path / "sounds/Door Bell")
    shutil.copytree(toy_folder / "train/high", tmp_path / "sounds/dog")
    return tmp_path / "sounds"


def test_own_sounds_join_the_classes_that_are_kept_or_have_clips(own, toy_folder):
    recipe, corpus = with_own_sounds(load_recipe("own"), own, [toy_folder])
    assert with_available_classes(recipe, corpus).data.classes == (*HOME_CLASSES, "door_bell")
    assert recipe.data.favoured == ("dog_bark", "door_bell")
    thawed = load_recipe("own", {"network": {"frozen": False}})
    kept = with_available_classes(*with_own_sounds(thawed, own, [toy_folder])).data.classes
    assert kept == ("dog_bark", "alarm", "beep", "door_bell")
    assert sum(clip.label == "door_bell" for clip in corpus.split("train").events) == 6


def test_the_command_trains_exports_and_audits_a_folder(own, toy_folder, tmp_path):
    command = ["train", own, "--data", toy_folder, "--json"]
    small = ["--set", "schedule={epochs=1, steps_per_epoch=2, batch_size=4}", "--quick-audit"]
    done = run_earmuff(*command, *small, "--out", tmp_path / "m")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["labels"] == ["other", *HOME_CLASSES, "door_bell"]
    recall = json.loads(done.stdout)["recall"]["alarm"]
    assert recall["after"] == recall["before"] > 0.8
    bundle, noise = load_bundle(tmp_path / "m"), np.random.default_rng(0).normal(0, 0.1, 32000)
    before, after = (EncoderStream(b).push(noise.astype("f4")) for b in (load_bundle(), bundle))
    assert np.flatnonzero(~np.isclose(before, after[:, :-1], 1e-3, 0).all(axis=0)).tolist() == [1]
    assert read_verdict(bundle).status == "failed"
    assert len(earmuff.embed(np.zeros(32000, "f4"), 16000, model=bundle)) == 3
