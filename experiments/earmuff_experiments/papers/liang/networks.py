"""The paper's three classifiers. Each convolves along one feature vector: (batch, 1, width)."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from earmuff.arrays import Floats

BATCH = 32  # Keras's default; the paper states none
Examples = tuple[Floats, NDArray[np.int64]]
"""Features (examples, width) and their classes (examples,)."""


@dataclass(frozen=True)
class Design:
    """A network, built from (width, classes), and its SGD.

    The rate halves after `plateau_epochs` without a better evaluation loss.
    """

    build: Callable[[int, int], nn.Module]
    learning_rate: float
    momentum: float = 0.0
    plateau_epochs: int | None = None


def _convolutions(
    width: int, channels: list[int], kernel: int, stride: int, normalised: bool
) -> tuple[list[nn.Module], int]:
    """Layers with Keras's "same" padding, and the size of their flattened output."""
    layers: list[nn.Module] = []
    for before, after in pairwise([1, *channels]):
        padding = (-(-width // stride) - 1) * stride + kernel - width
        width = -(-width // stride)
        layers += [
            nn.ZeroPad1d((padding // 2, padding - padding // 2)),
            nn.Conv1d(before, after, kernel, stride),
            nn.ReLU(),
            nn.BatchNorm1d(after) if normalised else nn.Identity(),
            nn.Dropout(0.1),
        ]
    return [*layers, nn.Flatten()], width * channels[-1]


def _network(body: tuple[list[nn.Module], int], hidden: list[int], classes: int) -> nn.Module:
    layers, width = body
    sizes = [width, *hidden]
    for before, after in pairwise(sizes):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(0.3)]
    network = nn.Sequential(*layers, nn.Linear(sizes[-1], classes))
    for layer in network:  # start as Keras does
        if isinstance(layer, nn.Conv1d | nn.Linear) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return network


def _field(width: int, classes: int) -> nn.Module:
    return _network(_convolutions(width, [16, 32, 32], 8, 1, False), [], classes)


def _urban(width: int, classes: int) -> nn.Module:
    return _network(_convolutions(width, [64, 64], 4, 2, True), [64, 64, 128], classes)


def _segment(width: int, classes: int) -> nn.Module:
    return _network(_convolutions(width, [32, 32, 32], 2, 1, True), [128, 128, 128], classes)


FIELD = Design(_field, 0.01)  # section 5.1
URBAN = Design(_urban, 0.01, 0.9, 3)  # section 5.3
SEGMENT = Design(_segment, 0.001, 0.9, 5)  # section 6.1


@dataclass(frozen=True)
class Schedule:
    """The paper gives no number of epochs. One sees `examples` at random, or by default all."""

    epochs: int = 30
    examples: int | None = None


def accuracy_curves(
    design: Design, schedule: Schedule, train: Examples, held_out: list[Examples], seed: int
) -> list[list[float]]:
    """Train, and return the accuracy on each held-out set after each epoch: (sets, epochs).

    The first set steers the learning rate, as in the paper, which has no third split.
    """
    torch.manual_seed(seed)
    mean, deviation = train[0].mean(axis=0), train[0].std(axis=0) + np.float32(1e-6)
    (inputs, targets), *tests = [
        (torch.from_numpy((x - mean) / deviation)[:, None], torch.from_numpy(y))
        for x, y in [train, *held_out]
    ]
    network = design.build(inputs.shape[-1], max(int(y.max()) for _, y in [train, *held_out]) + 1)
    optimiser = torch.optim.SGD(
        network.parameters(), design.learning_rate, design.momentum, fused=True
    )
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(
        optimiser, factor=0.5, patience=(design.plateau_epochs or schedule.epochs + 1) - 1
    )
    curves: list[list[float]] = [[] for _ in tests]
    for _ in range(schedule.epochs):
        network.train()
        for rows in torch.randperm(len(inputs))[: schedule.examples].split(BATCH):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(inputs[rows]), targets[rows]).backward()
            optimiser.step()
        network.eval()
        with torch.no_grad():
            logits = [torch.cat([network(part) for part in x.split(256)]) for x, _ in tests]
        for curve, scores, (_, truth) in zip(curves, logits, tests, strict=True):
            curve.append(float((scores.argmax(dim=1) == truth).float().mean()))
        plateau.step(float(nn.functional.cross_entropy(logits[0], tests[0][1])))
    return curves
