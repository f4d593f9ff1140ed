"""Fits a head: templates of a sound, which keep it narrow, plus a logistic regression."""

import numpy as np
from numpy.random import Generator

from earmuff.arrays import Floats
from earmuff.pipeline.heads import Head, sigmoid, unit

_TEMPLATES, _TEMPLATE_WEIGHT = 64, 30
_NEAREST, _THINNING = 2000, 25
_DECAY, _STEPS = 0.33, 12


def fit_class(present: Floats, absent: Floats, rng: Generator) -> Head:
    """Of the `absent` windows, all the nearest count, and a sample stands for the rest."""
    templates = _templates(present, rng)
    order = np.argsort(-(absent @ templates.T).max(axis=1))
    near, far = absent[order[:_NEAREST]], absent[order[_NEAREST::_THINNING]]
    groups = (present, len(present)), (near, len(near)), (far, len(far) * _THINNING)
    return _head(templates, *groups)


def fit_correction(false: Floats, true: Floats, talk: Floats, rng: Generator) -> Head:
    """Against the class's true sounds, and against talk, which must not hide them."""
    return _head(_templates(false, rng), (false, 300), (true, 300), (talk, 100))


def _templates(windows: Floats, rng: Generator) -> Floats:
    """Spherical k-means."""
    centres = windows[rng.permutation(len(windows))[:_TEMPLATES]]
    for _ in range(8):
        members = np.eye(len(centres), dtype=np.float32)[(windows @ centres.T).argmax(axis=1)]
        centres = unit(members.T @ windows + 0.01 * centres)
    return centres


def _head(templates: Floats, *groups: tuple[Floats, float]) -> Head:
    """Newton's method, on groups of windows with their total weights. The first is the sound."""
    inputs = np.concatenate([windows for windows, _ in groups])
    inputs = np.column_stack([inputs, np.ones(len(inputs), np.float32)])
    shares = np.concatenate([np.full(len(w), total / max(len(w), 1), "f") for w, total in groups])
    wanted = np.arange(len(inputs)) < len(groups[0][0])
    decay = np.array([*[_DECAY] * templates.shape[1], 0.001], np.float32)
    weights = np.zeros(len(decay), np.float32)
    for _ in range(_STEPS):
        chances = sigmoid(inputs @ weights)
        scaled = inputs * np.sqrt(shares * chances * (1 - chances))[:, None]
        slope = inputs.T @ (shares * (chances - wanted)) + decay * weights
        weights -= np.linalg.solve(scaled.T @ scaled + np.diag(decay), slope)
    return Head((_TEMPLATE_WEIGHT * templates + weights[:-1]).T, weights[-1])
