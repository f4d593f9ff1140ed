"""What was taught, at work: small heads that read the frozen encoder's hidden vectors."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from earmuff.arrays import Floats

ALARM = "alarm"
_LAGS = (0, 1, 2, 4)
REACH = max(_LAGS)
HOLD_WINDOWS = 4
"""A correction outlasts its match, since the encoder's score lingers after a sound."""

ALARM_PATIENCE_WINDOWS = 16
"""An alarm rings on. So none of its corrections holds for more windows of it than this."""

_RECOVERY = 1 / 30  # of a window's patience, for each window without


class Lesson(Struct, frozen=True, kw_only=True):
    """A new class, or with `correction` a sound that no longer raises a class.

    The shares are of variations of its takes: those that it works on, and for a new class those
    that it still works on under speech as loud. Its head reads windows `in_order`, or if it is not
    `ordered` each window's `unit` vector.
    """

    label: str
    correction: bool = False
    ordered: bool = True
    takes: int
    works: Annotated[float, Meta(ge=0, le=1)] = 0
    works_in_talk: Annotated[float, Meta(ge=0, le=1)] | None = None


class Projection(NamedTuple):
    """Hidden vectors -> the few dimensions in which sounds differ most, and rooms least."""

    mean: Floats
    axes: Floats

    def __call__(self, hidden: Floats) -> Floats:
        return (hidden - self.mean) @ self.axes


class Head(NamedTuple):
    """(windows, inputs) -> (windows,) of logits: the best of several linear matches."""

    templates: Floats
    bias: Floats

    def __call__(self, windows: Floats) -> Floats:
        return (windows @ self.templates).max(axis=1) + self.bias

    def over(self, threshold: float) -> "Head":
        """The same, with this logit as its 0."""
        return Head(self.templates, np.array(self.bias - threshold, np.float32))


def in_order(vectors: Floats, past: Floats | None = None) -> Floats:
    """Each window with some before it. `past` has the last `REACH` of those before the first."""
    past = np.zeros((REACH, vectors.shape[1]), np.float32) if past is None else past
    joined = np.concatenate([past, vectors])
    return unit(np.hstack([joined[REACH - lag : len(joined) - lag] for lag in _LAGS]))


def unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.einsum("ij,ij->i", vectors, vectors) + 1e-6)[:, None]


def sigmoid(logits: Floats) -> Floats:
    return (0.5 + 0.5 * np.tanh(logits / 2)).astype(np.float32)


class Heads:
    """For one stream: the built-in classes' scores -> those of all `labels`.

    A new class has a column of its own, and so takes no other's place. A correction can only set
    its own class's score to 0.
    """

    def __init__(self, labels: Sequence[str], taught: Sequence[tuple[Lesson, Head]]) -> None:
        self._labels, self._taught = labels, taught
        self._past: Floats | None = None
        self._holds = {
            lesson.label: _Hold(ALARM_PATIENCE_WINDOWS if lesson.label == ALARM else math.inf)
            for lesson, _ in taught
            if lesson.correction
        }

    def push(self, built_in: Floats, vectors: Floats) -> Floats:
        scores = np.zeros((len(vectors), len(self._labels)), np.float32)
        scores[:, : built_in.shape[1]] = built_in
        matches = {label: np.zeros(len(vectors), bool) for label in self._holds}
        past = np.zeros((REACH, vectors.shape[1]), "f") if self._past is None else self._past
        ordered, self._past = in_order(vectors, past), np.concatenate([past, vectors])[-REACH:]
        for lesson, head in self._taught:
            if lesson.correction:
                matches[lesson.label] |= head(ordered if lesson.ordered else unit(vectors)) >= 0
            else:
                scores[:, self._labels.index(lesson.label)] = sigmoid(head(ordered))
        for label, hold in self._holds.items():
            own = scores[:, self._labels.index(label)]
            own[hold.push(matches[label], own)] = 0
        return scores


class _Hold:
    def __init__(self, patience: float) -> None:
        self._patience, self._left, self._spent = patience, 0, 0.0

    def push(self, matches: NDArray[np.bool_], scores: Floats) -> NDArray[np.bool_]:
        """Which windows are held back."""
        held = []
        for match, score in zip(matches.tolist(), scores.tolist(), strict=True):
            self._left = HOLD_WINDOWS if match else max(self._left - 1, 0)
            change = 1 if self._left and score >= 0.5 else -_RECOVERY
            self._spent = min(max(self._spent + change, 0), self._patience + 2)
            held.append(self._left > 0 and self._spent <= self._patience)
        return np.array(held, bool)
