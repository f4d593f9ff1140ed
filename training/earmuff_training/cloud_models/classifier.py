"""Fits a classifier (C) to the codes of a frozen encoder: a logistic regression."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from earmuff.arrays import Codes, Floats
from earmuff.bundle import Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import CONTEXT_WINDOWS, Context, code_names
from earmuff.pipeline.gate import OTHER
from earmuff_training.cloud_models.examples import TALK, Example
from earmuff_training.cloud_models.graphs import small_model

_LIGHTEST_WEIGHT, _TALK_SHARE = 240, 0.25
WEIGHT, NEW_WEIGHT = 0.024, 2.5
"""Of a class, against all other sounds. One that has no token of its own needs far more."""

_GROUPS = np.array([3, 3, 3, 3, 2, 2, 1, 0])
"""For each place in the context, the newest last: places of one group share their weights."""
_NEVER = 100.0
_OF_TOKENS = """classifier (int64[rows, places] codes) => (float[rows, labels] scores) {
    cells = Add(codes, offsets)
    votes = Gather(table, cells)
    summed = ReduceSum<keepdims = 0>(votes, axis)
    logits = Add(summed, bias)
    scores = Softmax(logits)
}"""
_OF_FLOATS = """classifier (float[rows, dim] codes) => (float[rows, labels] scores) {
    logits = Gemm(codes, table, bias)
    scores = Softmax(logits)
}"""


def fit_classifier(
    bundle: Bundle, classes: Mapping[str, float], examples: Sequence[Example]
) -> bytes:
    """Its ONNX file, for `other` and then the `classes`, which have their weights against it.

    Every example of no class is `other`. A null token is never an event.
    """
    labels, (inputs, truth, weights) = [OTHER, *classes], _windows(bundle, classes, examples)
    if missing := [label for number, label in enumerate(labels) if number not in truth]:
        raise EarmuffError(
            f"{bundle.name} hears nothing in the clips of {', '.join(missing)}; it takes them for"
            " a room or a voice, so leave them out"
        )
    if not bundle.manifest.codebook:
        mean, spread = inputs.mean(axis=0), inputs.std(axis=0) + 1e-6
        table, bias = _regress((inputs - mean) / spread, truth, weights)
        constants = {"table": table / spread[:, None], "bias": bias - mean / spread @ table}
        return small_model(_OF_FLOATS, constants).SerializeToString()
    tokens, share = len(code_names(bundle)), 1 / np.sqrt(np.bincount(_GROUPS))[_GROUPS]
    rows = np.arange(len(inputs)).repeat(CONTEXT_WINDOWS)
    cells = ((inputs > 0) * share).ravel(), (rows, (_GROUPS * tokens + inputs).ravel())
    counts = sparse.csr_array(cells, (len(inputs), (_GROUPS.max() + 1) * tokens))
    table, bias = _regress(counts, truth, weights)
    table = table.reshape(-1, tokens, len(labels))[_GROUPS] * share[:, None, None]
    table[-1, 0, 1:] = -_NEVER
    constants = {"table": np.concatenate(table), "bias": bias, "axis": np.array([1])}
    constants["offsets"] = np.arange(CONTEXT_WINDOWS) * tokens
    return small_model(_OF_TOKENS, constants).SerializeToString()


def _windows(
    bundle: Bundle, classes: Mapping[str, float], examples: Sequence[Example]
) -> tuple[Codes, NDArray, NDArray]:
    """Inputs, classes and weights. Within `other`, each kind of sound weighs the same."""
    inputs, kinds = [], []
    for label, codes, roles in examples:
        used = (roles >= 0) & (codes > 0 if bundle.manifest.codebook else True)
        inputs.append(Context(bundle).push(codes)[used])
        kinds += [label if role else "" for role in roles[used].tolist()]
    counts = Counter(kinds)
    others = dict.fromkeys(counts.keys() - classes.keys(), 1.0)
    if TALK in others:
        others[TALK] = max(_TALK_SHARE * len(others), 1)
    totals = {kind: share / sum(others.values()) for kind, share in others.items()} | {**classes}
    scale = _LIGHTEST_WEIGHT / min(classes.values())  # against the penalty on the coefficients
    weights = [scale * totals[kind] / counts[kind] for kind in kinds]
    numbers = {label: number for number, label in enumerate(classes, 1)}
    truth = [numbers.get(kind, 0) for kind in kinds]
    return np.concatenate(inputs), np.array(truth), np.array(weights)


def _regress(inputs: object, truth: NDArray, weights: NDArray) -> tuple[Floats, Floats]:
    """(inputs, labels) and (labels,), also where there are only two."""
    model = LogisticRegression(max_iter=1000, tol=1e-3).fit(inputs, truth, weights)
    lacking = (len(model.classes_) - len(model.coef_), 0)
    return np.pad(model.coef_, (lacking, (0, 0))).T, np.pad(model.intercept_, lacking)
