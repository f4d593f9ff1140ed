"""The losses of `private`, on logits that are set by hand."""

import pytest
import torch

from earmuff_training.fitting.batches import UNSURE, Batch
from earmuff_training.methods.private import Private
from earmuff_training.networks import Networks

SURE, NOT = 20.0, -20.0


@pytest.fixture
def networks(tiny):
    """The embedding's first three numbers are the logits of two classes, and of speech."""

    def build(**changes):
        networks = Networks(tiny(**changes), 3, ["a", "b"])
        networks.encoder = torch.nn.Identity()
        for layer, rows in [(networks.detector, [0, 1]), (networks.auxiliary, [2, 3, 4])]:
            layer.weight.data, layer.bias.data = torch.eye(256)[rows], torch.zeros(len(rows))
        return networks

    return build


def embeddings(first_class, speech=NOT):
    values = torch.zeros(len(first_class), len(first_class[0]), 256)
    values[..., 0], values[..., 1], values[..., 2] = torch.tensor(first_class), NOT, speech
    return values


def raised_losses(networks, tiny, truth, quiet, spoken):
    labels = torch.tensor([[[0, label, 0] for label in truth]] * 2)
    speech = torch.tensor([[0.0], [1.0]]).expand(2, len(truth))
    batch = Batch(embeddings([quiet, spoken], 2 * SURE * speech + NOT), labels, speech, pairs=1)
    losses = Private(tiny()).outcome(networks(), batch, 0).losses
    return {name for name, loss in losses.items() if loss > 1e-3} - {"codes", "speech"}


@pytest.mark.parametrize(
    ("truth", "quiet", "spoken", "expected"),
    [
        ([1, 0], [SURE, NOT], [SURE, NOT], set()),
        ([UNSURE, 0], [SURE, NOT], [SURE, NOT], set()),
        ([0, 0], [NOT, NOT], [NOT, SURE], {"class", "event", "pair", "alarm"}),
        ([0, 0], [NOT, SURE], [NOT, SURE], {"class", "event"}),
        ([1, 0], [SURE, NOT], [NOT, NOT], {"class", "event", "pair", "miss"}),
        ([1, 1], [NOT, SURE], [SURE, SURE], {"class", "pair"}),
        ([UNSURE, 0], [SURE, NOT], [NOT, NOT], {"pair"}),
    ],
)
def test_each_mistake_costs_its_own_losses(networks, tiny, truth, quiet, spoken, expected):
    assert raised_losses(networks, tiny, truth, quiet, spoken) == expected


def test_the_scene_without_speech_teaches_the_one_with_it(networks, tiny):
    features = embeddings([[NOT], [NOT]])
    features[0, 0, 3] = 4
    batch = Batch(features.requires_grad_(), torch.zeros(2, 1, 3), torch.ones(2, 1), pairs=1)
    Private(tiny()).outcome(networks(), batch, 0).losses["teach"].backward()
    assert not features.grad[0].any()
    assert features.grad[1, 0, 3] < 0 < features.grad[1, 0, 4]


def test_lenience_moves_the_odds_of_events_only_where_someone_speaks(networks):
    strict = networks(calibration={"lenience": -2})
    quiet, spoken = strict.device_outputs(embeddings([[1.0], [1.0]], torch.tensor([[NOT], [SURE]])))
    assert [quiet[0, 1].logit().item(), spoken[0, 1].logit().item()] == pytest.approx([1, -1], 1e-3)
