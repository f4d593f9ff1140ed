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

    On the device, a run is a series of windows in which the class is the likeliest event, with a
    probability of at least `release`. A run fires once `persistence` windows in a row reach
    `threshold`, and is then sent to its end, so that speech which blurs part of a sound leaves no
    hole to see. In the cloud, windows of the class with at most `join_windows` others between
    them are one event.
    """

    threshold: Annotated[float, Meta(ge=0, le=1)] = 0.5
    release: Annotated[float, Meta(ge=0, le=1)] = 0.5
    persistence: Annotated[int, Meta(ge=1, le=20)] = 1
    join_windows: Annotated[int, Meta(ge=0, le=120)] = 2


class Gate:
    """Probabilities (windows, classes) -> codes (windows,), always one window late.

    So a run is sent from the window before the one that fires it; any earlier part is lost.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._run = 0  # the class whose run the waiting window is in
        self._sure_windows = 0
        self._firing = False
        self._started = False

    def push(self, probabilities: Floats, last: bool = False) -> Codes:
        codes = []
        for _, *events in probabilities.tolist():
            likeliest = max(events)
            code = events.index(likeliest) + 1
            rule, waiting, fired = self._rules[code], self._run, self._firing
            self._run = code if likeliest >= min(rule.release, rule.threshold) else 0
            same = self._run == waiting
            sure = likeliest >= rule.threshold
            self._sure_windows = self._sure_windows * same + 1 if sure else 0
            self._firing = (same and fired) or self._sure_windows >= rule.persistence
            if self._started:
                codes.append(waiting if fired or (same and self._firing) else 0)
            self._started = True
        if last and self._started:
            codes.append(self._run if self._firing else 0)
        return np.array(codes, np.uint8)
