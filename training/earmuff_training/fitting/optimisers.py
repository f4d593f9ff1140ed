"""The optimisers and the learning rate's schedule."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from earmuff_training.networks import Networks
from earmuff_training.recipe import Schedule


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made orthogonal (Jordan et al. 2024), scaled to AdamW's size.

    PyTorch's own takes no convolution kernels, and always works in bfloat16, which most CPUs
    emulate.
    """

    def __init__(self, weights: Iterable[Tensor], **settings: float) -> None:
        super().__init__(weights, settings)

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
            velocity.lerp_(weight.grad, 1 - group["momentum"])
            update = _orthogonal(weight.grad.lerp(velocity, group["momentum"]).flatten(1))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.add_(
                update.reshape_as(weight), alpha=-0.2 * group["lr"] * max(update.shape) ** 0.5
            )


def _orthogonal(matrix: Tensor) -> Tensor:
    """Newton-Schulz iterations, which push every singular value towards 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = matrix @ matrix.T
        polynomial = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
        matrix = matrix.addmm(polynomial, matrix, beta=3.4445)
    return matrix


def make_optimisers(networks: Networks, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Between them, they cover every parameter once. AdamW and Muon decay only F's kernels."""
    rate, decay, momentum = schedule.learning_rate, schedule.weight_decay, schedule.momentum
    if schedule.optimiser == "sgd":
        return [torch.optim.SGD(networks.parameters(), rate, momentum, weight_decay=decay)]
    kernels: list[nn.Parameter] = [p for p in networks.encoder.parameters() if p.ndim > 1]
    rest = [p for p in networks.parameters() if not any(p is kernel for kernel in kernels)]
    return [
        torch.optim.AdamW(rest, rate, weight_decay=0, fused=True),
        Muon(kernels, lr=rate, momentum=momentum, weight_decay=decay)
        if schedule.optimiser == "muon"
        else torch.optim.AdamW(kernels, rate, weight_decay=decay, fused=True),
    ]


def learning_rate(schedule: Schedule, progress: float) -> float:
    """Constant, or with `anneal` a short rise and then a straight fall; `progress` is 0 to 1."""
    if not schedule.anneal:
        return schedule.learning_rate
    return schedule.learning_rate * min(0.05 + progress / 0.02, 1.0, (1 - progress) / 0.8)
