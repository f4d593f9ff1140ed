"""Chooses each window's code on the device, since smoothing in the cloud would hide nothing."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from earmuff.arrays import Codes, Floats

OTHER = "other"
"""The label of everything that raises no event. It is always class 0 and code 0."""


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """The event logic of one class.

    On the device, a class takes a window when it is the likeliest event and its probability
    reaches `threshold`, in a run of at least `persistence` windows. Once it has fired, it keeps
    the following windows while it stays above `release`. In the cloud, windows of the class with
    at most `join_windows` others between them are one event.
    """

    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.5
    release: Annotated[float, Meta(ge=0, le=1)] = 0.5
    persistence: Annotated[int, Meta(ge=1, le=20)] = 1
    join_windows: Annotated[int, Meta(ge=0, le=120)] = 2


class Gate:
    """Probabilities (windows, classes) -> codes (windows,), always one window late.

    That one window of look-ahead lets a run of two be sent whole. A class that needs a longer
    run loses the start of it.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._candidate = 0  # of the window that is waiting
        self._run = 0
        self._firing = False
        self._started = False

    def push(self, probabilities: Floats, last: bool = False) -> Codes:
        codes = []
        likeliest = (probabilities[:, 1:].argmax(axis=1) + 1).tolist()
        for row, best in zip(probabilities.tolist(), likeliest, strict=True):
            rule, waiting, fired = self._rules[best], self._candidate, self._firing
            same = best == waiting
            needed = min(rule.release, rule.threshold) if same and fired else rule.threshold
            self._candidate = best if row[best] >= needed else 0
            self._run = self._run + 1 if same else 1
            self._firing = self._candidate != 0 and self._run >= rule.persistence
            if self._started:
                codes.append(waiting if fired or (same and self._firing) else 0)
            self._started = True
        if last and self._started:
            codes.append(self._candidate if self._firing else 0)
        return np.array(codes, np.uint8)
