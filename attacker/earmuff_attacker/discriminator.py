"""A fresh speech detector (the thesis's D'), trained on what a frozen encoder has sent."""

import threading
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.metrics import roc_auc_score

from earmuff.arrays import Floats
from earmuff.errors import EarmuffError
from earmuff_training.fitting.discriminate import fit_discriminator

_GENERATOR = threading.Lock()  # PyTorch has one random generator for all threads

Labelled = tuple[ArrayLike, ArrayLike]
"""Embeddings (windows, dim), and for each window whether it holds speech."""


@dataclass(frozen=True)
class Detection:
    """Accuracy and recall are at a probability of 0.5."""

    accuracy: float
    recall: float
    auc: float
    probabilities: Floats


def detect_speech(
    train: Labelled,
    test: Labelled,
    validation: Labelled | None = None,
    steps: int = 5000,
    seed: int = 0,
) -> Detection:
    """Train a fresh D' and score it on `test`."""
    truth = _both_kinds(test[1], "test")
    logits = torch.from_numpy(speech_logits(train, test[0], validation, steps, seed))
    guesses = (logits > 0).numpy()
    return Detection(
        accuracy=float((guesses == truth).mean()),
        recall=float(guesses[truth].mean()),
        auc=float(roc_auc_score(truth, logits.numpy())),
        probabilities=logits.sigmoid().numpy(),
    )


def speech_logits(
    train: Labelled,
    embeddings: ArrayLike,
    validation: Labelled | None = None,
    steps: int = 5000,
    seed: int = 0,
) -> Floats:
    """Train a fresh D', and return its log-odds of speech for each of `embeddings`.

    Training stops when the loss on `validation`, by default a tenth of `train`, no longer falls.
    """
    inputs, speech = np.asarray(train[0], np.float32), _both_kinds(train[1], "training")
    if validation is None:
        held_out = np.random.default_rng(seed).permutation(len(speech)) % 10 == 0
    else:
        inputs = np.concatenate([inputs, np.asarray(validation[0], np.float32)])
        held_out = np.arange(len(inputs)) >= len(speech)
        speech = np.concatenate([speech, np.asarray(validation[1], bool)])
    # What never varied in training cannot have been learnt from.
    varies = np.ptp(inputs[~held_out], axis=0) > 1e-6
    with _GENERATOR, torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        data = torch.tensor(inputs * varies), torch.tensor(speech).float(), torch.tensor(held_out)
        network = fit_discriminator(*data, max_steps=steps)
    # A batched product may round equal rows differently, and AUC would rank that noise.
    unknown = np.asarray(embeddings, np.float32) * varies
    distinct, inverse = np.unique(unknown, axis=0, return_inverse=True)
    with torch.no_grad():
        return network(torch.from_numpy(distinct)).numpy()[inverse.ravel()]


def _both_kinds(speech: ArrayLike, name: str) -> np.ndarray:
    truth = np.asarray(speech, bool)
    if truth.all() or not truth.any():
        raise EarmuffError(f"the {name} windows must include some with speech and some without")
    return truth
