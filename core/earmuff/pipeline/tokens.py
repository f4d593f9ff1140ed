"""Chooses each window's token on the device: one byte, to which only the cloud gives a class."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from earmuff.arrays import Floats
from earmuff.pipeline.gate import Gate, Rule, class_bits

MAX_TOKENS = 256
_WEIGHTS = np.array([0.5, 0.7, 1, 1], np.float32)  # of two windows before, its own, and the next

Tokens = NDArray[np.uint8]


class Codebook(Struct, frozen=True):
    """Token 0 is the null one, for a room and speech alone. `sounds` names the others.

    The first of them are classes, each sent where its rule fires. The rest are guesses: one for
    each class, and then others. The best is sent where the score of any sound reaches `level`, in
    that window or the next. A guess at a class is held back where a class scores `doubt` or more,
    since speech would change it, and only the rules are balanced against that.

    The encoder's scores are that of speech, the classes', that of any sound, and the guesses'.
    """

    sounds: Annotated[tuple[str, ...], Meta(max_length=MAX_TOKENS - 1)]
    rules: Annotated[tuple[Rule, ...], Meta(min_length=1, max_length=31)]
    level: float
    doubt: float = 0.06

    def __post_init__(self) -> None:
        if len(self.sounds) < 2 * len(self.rules):
            raise ValueError("a codebook needs two sounds for each rule")

    @property
    def width(self) -> int:
        return len(self.sounds) + 2


class TokenGate:
    """Scores (windows, width) -> tokens (windows,), always one window late.

    Neighbours have a say in each token, so that a word over one of them seldom changes it.
    """

    def __init__(self, codebook: Codebook) -> None:
        self._codebook, self._classes = codebook, len(codebook.rules)
        self._gate = Gate([Rule(), *codebook.rules])
        self._bits = class_bits(self._classes + 1)[1:]
        self._past = np.zeros((len(_WEIGHTS) - 2, codebook.width), np.float32)

    def push(self, scores: Floats, last: bool = False) -> Tokens:
        classes, sets = self._classes, self._gate.push(scores[:, : self._classes + 1], last)
        rows = np.concatenate([self._past, scores, np.zeros_like(self._past[: int(last)])])
        self._past = rows[1 - len(_WEIGHTS) :]
        votes = np.sum([weight * rows[i : i + len(sets)] for i, weight in enumerate(_WEIGHTS)], 0)
        peaks = np.maximum(rows[-len(sets) - 1 : -1], rows[len(rows) - len(sets) :])
        best = votes[:, classes + 2 :].argmax(axis=1)
        doubtful = (best < classes) & (
            peaks[:, 1 : classes + 1].max(axis=1) >= self._codebook.doubt
        )
        guess = (classes + 1 + best) * (peaks[:, classes + 1] >= self._codebook.level) * ~doubtful
        fired = np.where(sets[:, None] & self._bits, votes[:, 1 : classes + 1], -1)
        return np.where(sets, 1 + fired.argmax(axis=1), guess).astype(np.uint8)
