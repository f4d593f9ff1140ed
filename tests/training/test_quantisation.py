"""The encoder's layers on integers, as ONNX Runtime runs them."""

import numpy as np
import onnx
import pytest
import torch

from earmuff.bundle import ENCODER, load_bundle
from earmuff.embedder import EncoderStream
from earmuff.errors import EarmuffError
from earmuff.pipeline.features import log_mel
from earmuff.pipeline.rumble import remove_rumble
from earmuff_experiments import synthetic
from earmuff_training.export import export_bundle, load_weights
from earmuff_training.networks import Networks
from earmuff_training.recipe import load_recipe

HOME, RECIPE = load_bundle("home"), load_recipe("home")


@pytest.fixture
def networks():
    networks = Networks(RECIPE, len(HOME.labels)).eval()
    load_weights(networks, HOME.labels, HOME)
    return networks


def test_no_two_of_homes_weights_can_saturate_an_x86_without_vnni():
    graph = onnx.load_from_string(HOME.read(ENCODER)).graph
    stored = {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}
    layers = [stored[node.input[3]] for node in graph.node if node.op_type == "QLinearConv"]
    assert len(layers) == 10
    for layer in layers:
        ordered = np.sort(layer.reshape(len(layer), -1).astype(int))
        pairs = np.abs([ordered[:, :2].sum(axis=1), ordered[:, -2:].sum(axis=1)])
        assert 100 < pairs.max() <= (2**15 - 1) // 255


@pytest.mark.parametrize("gain", [1e-4, 1, 30])
def test_homes_integers_score_as_its_floats_from_a_whisper_to_clipping(networks, gain):
    audio, settings = (synthetic.scene() * gain).clip(-1, 1).astype("f4"), RECIPE.features
    features = torch.from_numpy(log_mel(remove_rumble(audio, settings), settings))
    with torch.no_grad():
        floats = networks.device_outputs(networks.encoder(features[None]))[0].numpy()
    gaps = np.abs(EncoderStream(HOME).push(audio, last=True) - floats)
    assert floats.max() > 0.9
    assert gaps.max() < 0.15 and gaps.mean() < 0.005


def test_integers_that_differ_from_the_floats_are_not_exported(tmp_path, networks):
    networks.encoder.integers[3].weight.neg_()
    with pytest.raises(EarmuffError, match="ONNX differs"):
        export_bundle(RECIPE, networks, HOME.labels, tmp_path)
