import math

import numpy as np
import pytest
import torch

from earmuff.errors import EarmuffError
from earmuff_training.fitting.discriminate import fit_discriminator
from earmuff_training.fitting.loop import fit, new_networks
from earmuff_training.mixing.mixer import Mixer
from earmuff_training.plugins import plugin
from earmuff_training.recipe import load_recipe


class Interrupted(Mixer):
    def batches(self, epoch):
        if epoch == 2:
            raise KeyboardInterrupt
        return super().batches(epoch)


def train(recipe, toy, folder, kind=Mixer):
    source = kind(recipe, toy.split("train"), toy.split("val"))
    networks = new_networks(recipe, source)
    return networks, fit(recipe, networks, source, folder)


@pytest.mark.parametrize(("name", "optimiser"), [("home", "muon"), ("adversarial", "sgd")])
def test_an_interrupted_run_ends_where_an_unbroken_one_does(name, optimiser, tiny, toy, tmp_path):
    recipe = tiny(name, schedule={"optimiser": optimiser})
    unbroken, history = train(recipe, toy, tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        train(recipe, toy, tmp_path / "b", Interrupted)
    resumed, resumed_history = train(recipe, toy, tmp_path / "b")
    assert resumed_history == history
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)
    with pytest.raises(EarmuffError, match="other settings"):
        train(tiny(name, seed=1), toy, tmp_path / "b")


@pytest.mark.parametrize(("name", "sign"), [("undefended", 0), ("adversarial", -1)])
def test_the_encoder_gets_the_discriminators_gradient_reversed(name, sign, tiny, toy):
    recipe = tiny(name, method={"warmup_epochs": 0, "gamma": 100})
    source = Mixer(recipe, toy.split("train"))
    networks, batch = new_networks(recipe, source).eval(), next(source.batches(0))
    weight = networks.encoder.head[-1].weight
    loss = (
        plugin("methods", recipe.method.name)(recipe).outcome(networks, batch, 2).losses["speech"]
    )
    logits = networks.discriminator(networks.encoder(batch.features))
    honest = torch.nn.functional.binary_cross_entropy_with_logits(logits, batch.speech)
    (got,), (plain,) = torch.autograd.grad(loss, weight), torch.autograd.grad(honest, weight)
    assert plain.abs().max() > 1e-6
    torch.testing.assert_close(got, sign * plain, atol=1e-9, rtol=1e-4)


def test_lambda_follows_the_thesis():
    method = plugin("methods", "adversarial")(
        load_recipe("thesis", {"method": {"horizon_epochs": 1030}})
    )
    assert method.reversal(29) == 0
    assert method.reversal(39) == pytest.approx(2 / (1 + math.exp(-100 * 0.01)) - 1)


def test_rdal_replaces_its_discriminator_by_one_that_finds_the_speech(tiny, toy):
    loud = {"scenes": {"speech_db": [20, 20], "speech_over_others_db": [20, 20]}}
    changes = {"method": {"warmup_epochs": 0}, "schedule": {"steps_per_epoch": 40}}
    recipe = tiny("rdal", augmentation=loud | {"mining": {"uses": 1}}, **changes)
    source, method = Mixer(recipe, toy.split("train")), plugin("methods", "rdal")(recipe)
    networks, unseen = new_networks(recipe, source), list(source.batches(1))[:10]

    @torch.no_grad()
    def loss():
        return np.mean([method.outcome(networks.eval(), b, 0).losses["speech"] for b in unseen])

    with torch.no_grad():
        for batch in source.batches(0):
            method.outcome(networks, batch, 0)
    before = loss()
    method.end_epoch(networks, 0)
    assert loss() < before - 0.05


def test_a_fresh_discriminator_finds_a_faint_offset_in_raw_embeddings():
    torch.manual_seed(0)
    speech = (torch.rand(2000) < 0.5).float()
    embeddings = torch.randn(2000, 8) * 0.001 + 5
    embeddings[:, 3] += 0.006 * speech
    network = fit_discriminator(embeddings, speech, torch.arange(2000) < 400)
    assert ((network(embeddings) > 0) == speech).float().mean() > 0.97
