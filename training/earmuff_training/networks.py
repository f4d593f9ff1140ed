"""The networks that train together: an encoder (F), a classifier (C) and a discriminator (D)."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import class_bits
from earmuff_evaluation.yamnet import SCORES
from earmuff_training.encoders import Encoder
from earmuff_training.plugins import plugin
from earmuff_training.recipe import Recipe

_RARE = -5.0  # the first logit of what most windows lack


class Discriminator(nn.Module):
    """D, and the attacker's D': (..., dim) -> (...,), the logit that someone speaks."""

    def __init__(self, embedding_dim: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in [(embedding_dim, 48), (48, 32), (32, 16), (16, 1)]:
            layers += [nn.Linear(inputs, outputs), nn.LeakyReLU()]
        self.layers = nn.Sequential(*layers[:-1])

    def forward(self, embeddings: Tensor) -> Tensor:
        return self.layers(embeddings).squeeze(-1)


class Detector(nn.Linear):
    """The end of a discrete encoder: (..., dim) -> (..., events), a logit for each event class.

    `trust` is its C: for each of them, the logit that a code which holds it is right.
    """

    def __init__(self, embedding_dim: int, events: int) -> None:
        super().__init__(embedding_dim, events)
        nn.init.constant_(self.bias, _RARE)
        self.trust = nn.Parameter(torch.ones(events))


class Networks(nn.Module):
    """`auxiliary` gives the logit that someone speaks, and then those of `dataset_labels`: the
    datasets' own, after one for an empty room. `student` gives those of a teacher's scores.
    """

    def __init__(self, recipe: Recipe, classes: int, dataset_labels: Sequence[str] = ()) -> None:
        super().__init__()
        self.dataset_labels, self._lenience = dataset_labels, recipe.calibration.lenience
        dim, discrete = recipe.network.embedding_dim, recipe.method.discrete
        try:
            encoder = plugin("encoders", recipe.network.encoder)(recipe.features, dim)
            self.encoder: Encoder = plugin("methods", recipe.method.name).around(
                recipe.features, encoder
            )
        except ValueError as error:
            raise EarmuffError(f"{error}; change the recipe's features") from error
        self._frozen = recipe.network.frozen
        if self._frozen:
            self.encoder.requires_grad_(False)
        self.detector = Detector(dim, classes - 1) if discrete else None
        self.classifier: nn.Module = nn.Identity() if discrete else nn.Linear(dim, classes)
        self.discriminator = Discriminator(classes - 1 if discrete else dim)
        self.auxiliary = nn.Linear(dim, len(dataset_labels) + 1)
        self.student = nn.Linear(dim, SCORES) if recipe.method.teacher else None
        if self.student:
            nn.init.constant_(self.student.bias, _RARE)

    def train(self, mode: bool = True) -> Self:
        super().train(mode).encoder.train(mode and not self._frozen)
        return self

    def device_outputs(self, embeddings: Tensor) -> Tensor:
        """(..., dim) -> the embeddings themselves, or (..., classes): the probability that someone
        speaks, for the gate alone, and then each event's.
        """
        if self.detector is None:
            return embeddings
        speech = functional.linear(embeddings, self.auxiliary.weight[:1], self.auxiliary.bias[:1])
        logits = self.detector(embeddings) + self._lenience * speech.sigmoid()
        return torch.cat([speech, logits], dim=-1).sigmoid()

    def cloud_outputs(self, codes: Tensor) -> Tensor:
        """(windows,) of sets, or (windows, dim) -> (windows, classes) of scores."""
        if self.detector is None:
            return self.classifier(codes).softmax(dim=-1)
        bits = torch.tensor(class_bits(self.detector.out_features + 1)[1:].tolist())
        members = (codes[:, None] & bits).ne(0).float()
        return torch.cat([codes[:, None].eq(0).float(), members * self.detector.trust.sigmoid()], 1)


class _Reversal(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: float) -> Tensor:
        ctx.weight = weight
        return inputs.view_as(inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return -ctx.weight * gradient, None


def reverse_gradient(inputs: Tensor, weight: float) -> Tensor:
    """The gradient reversal layer: passes `inputs` on, and their gradient back times `-weight`."""
    return _Reversal.apply(inputs, weight)
