"""Trains a fresh discriminator on frozen embeddings, as RDAL and the attacker both do."""

import copy

import torch
from torch import Tensor
from torch.nn import functional

from earmuff_training.networks import Discriminator

_CHECK_STEPS = 50


def fit_discriminator(
    embeddings: Tensor,
    speech: Tensor,
    held_out: Tensor,
    patience_checks: int = 8,
    max_steps: int = 5000,
) -> Discriminator:
    """Train until the loss on the rows marked `held_out` stops falling, and return the best.

    (rows, dim), (rows,) of 0.0 or 1.0, (rows,) of bool. Seed PyTorch first for a repeatable fit.
    """
    inputs, targets = embeddings[~held_out], speech[~held_out]
    mean, deviation = inputs.mean(dim=0), inputs.std(dim=0).clamp(min=1e-6)
    inputs, checks = (inputs - mean) / deviation, (embeddings[held_out] - mean) / deviation
    network = Discriminator(embeddings.shape[1]).to(embeddings.device)
    optimiser = torch.optim.Adam(network.parameters(), 0.003, fused=True)
    best, best_loss, stale = network, float("inf"), 0
    for step in range(1, max_steps + 1):
        rows = torch.randint(len(inputs), (256,))
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(network(inputs[rows]), targets[rows]).backward()
        optimiser.step()
        if step % _CHECK_STEPS:
            continue
        with torch.no_grad():
            loss = functional.binary_cross_entropy_with_logits(network(checks), speech[held_out])
        stale += 1
        if loss < best_loss:
            best, best_loss, stale = copy.deepcopy(network), float(loss), 0
        if stale >= patience_checks:
            break
    first = best.layers.get_submodule("0")  # takes over the standardisation
    weight, bias = first.get_parameter("weight").data, first.get_parameter("bias").data
    weight /= deviation
    bias -= weight @ mean
    return best
