"""The networks that train together: an encoder (F), a classifier (C) and a discriminator (D)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmuff.errors import EarmuffError
from earmuff_training.encoders import Encoder
from earmuff_training.plugins import plugin
from earmuff_training.recipe import Recipe


class Classifier(nn.Linear):
    """C: (..., dim) -> (..., classes) of logits."""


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


class Quantiser(nn.Module):
    """The end of a discrete encoder: a codebook with one embedding for each class."""

    def __init__(self, embedding_dim: int, codes: int) -> None:
        super().__init__()
        self.codebook = nn.Parameter(nn.init.orthogonal_(torch.empty(codes, embedding_dim)))

    def forward(self, embeddings: Tensor) -> Tensor:
        """(..., dim) -> (..., codes): logits that fall with the squared distance to each code."""
        return functional.linear(embeddings, self.codebook, self.codebook.square().sum(dim=1) / -2)


class Networks(nn.Module):
    """`fine` gives the logit that someone speaks, and then those of `fine_labels`: the datasets'
    own labels, after one for an empty room.
    """

    def __init__(self, recipe: Recipe, classes: int, fine_labels: Sequence[str] = ()) -> None:
        super().__init__()
        self.fine_labels, self._lenience = fine_labels, recipe.calibration.lenience
        dim = recipe.network.embedding_dim
        try:
            self.encoder: Encoder = plugin("encoders", recipe.network.encoder)(recipe.features, dim)
        except ValueError as error:
            raise EarmuffError(f"{error}; change the recipe's features") from error
        self.quantiser = Quantiser(dim, classes) if recipe.method.discrete else None
        self.classifier = Classifier(dim, classes)
        self.discriminator = Discriminator(classes if self.quantiser else dim)
        self.fine = nn.Linear(dim, len(fine_labels) + 1)
        if self.quantiser:
            # From the first step, each code stands for its own class.
            self.classifier.weight.data = 4 * self.quantiser.codebook.data.clone()

    def device_outputs(self, embeddings: Tensor) -> Tensor:
        """(..., dim) -> the embeddings themselves, or (..., codes) of probabilities.

        Speech hides some events and raises others, and either would give it away. So where someone
        speaks, the odds of `other` are moved to balance the two.
        """
        if self.quantiser is None:
            return embeddings
        logits = self.quantiser(embeddings)
        if self._lenience:
            speech = functional.linear(embeddings, self.fine.weight[:1], self.fine.bias[:1])
            logits = logits - speech.sigmoid() * (self._lenience * torch.eye(1, logits.shape[-1]))
        return logits.softmax(dim=-1)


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
