"""Chooses each window's code on the device, since smoothing in the cloud would hide nothing."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from earmuff.arrays import Floats

OTHER = "other"
"""The label of everything that raises no event. It is always class 0 and code 0."""

TALK_WINDOWS = 6
"""For how long after a window with speech someone counts as talking."""

_SPEECH = 0.5
_Probability = Annotated[float, Meta(ge=0, le=1)]
Sets = NDArray[np.uint32]
"""(windows,): sets of classes, in which bit `i - 1` stands for class `i`."""


class Rule(Struct, frozen=True, forbid_unknown_fields=True):
    """The event logic of one class.

    On the device, a run is a series of windows in which the class has a
    probability of at least `release`. A run fires once `persistence` windows in a row reach
    `threshold`, and is then sent to its end, so that speech which blurs part of a sound leaves no
    hole to see. In the cloud, windows of the class with at most `join_windows` others between
    them are one event.

    While someone talks, `talk_threshold` and `talk_release` apply instead, where they are given.
    Speech lowers every score, so one threshold for both would tell, by the events that go missing.
    It also moves the end of a run, so a class is sent for a multiple of `step_windows`.
    """

    threshold: _Probability = 0.5
    release: _Probability = 0.5
    persistence: Annotated[int, Meta(ge=1, le=20)] = 1
    join_windows: Annotated[int, Meta(ge=0, le=120)] = 2
    talk_threshold: _Probability | None = None
    talk_release: _Probability | None = None
    step_windows: Annotated[int, Meta(ge=1, le=20)] = 1

    def levels(self, talk: bool) -> tuple[float, float]:
        """The probabilities that keep a run going, and that fire it."""
        threshold, release = self.threshold, self.release
        if talk:
            threshold = threshold if self.talk_threshold is None else self.talk_threshold
            release = release if self.talk_release is None else self.talk_release
        return min(release, threshold), threshold


def class_bits(classes: int) -> Sets:
    """(classes,): each class as a set of one, and `other` as the empty set."""
    return np.array([1 << number >> 1 for number in range(classes)], np.uint32)


def talking(probabilities: Floats) -> NDArray[np.bool_]:
    """(windows, classes) -> (windows, 1): where a `Gate` applies the rules for talk."""
    speech = probabilities[:, 0] >= _SPEECH
    return np.convolve(speech, np.ones(TALK_WINDOWS))[: len(speech), None] > 0


class Gate:
    """Probabilities (windows, classes) -> sets (windows,), always one window late.

    So a run is sent from the window before the one that fires it; any earlier part is lost.
    No class has a say in another's runs. Column 0 is the probability that someone speaks.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._bits = bits = class_bits(len(rules))
        self._levels = np.array([rule.levels(False) + rule.levels(True) for rule in rules]).T
        self._talk_left = 0
        persistences = np.array([rule.persistence for rule in rules])
        self._needing = [int(bits @ (persistences == n + 1)) for n in range(persistences.max())]
        self._streaks = [0] * len(self._needing)  # the classes sure for 1, 2, ... windows in a row
        self._running = self._firing = 0
        self._started = False
        steps = np.array([rule.step_windows for rule in rules])
        self._stepping = [int(bits @ (steps > n)) for n in range(steps.max())]
        self._held = [0] * len(self._stepping)  # the classes owed to this window, the next, ...

    def push(self, probabilities: Floats, last: bool = False) -> Sets:
        sets = []
        reached = ((probabilities[:, None] >= self._levels) @ self._bits).tolist()
        for speech, masks in zip(probabilities[:, 0].tolist(), reached, strict=True):
            self._talk_left = TALK_WINDOWS if speech >= _SPEECH else max(self._talk_left - 1, 0)
            running, sure = masks[2:] if self._talk_left else masks[:2]
            fired, self._firing = self._firing, self._firing & running
            if sure or self._streaks[0]:
                self._streaks = [sure, *(sure & streak for streak in self._streaks[:-1])]
                for streak, needing in zip(self._streaks, self._needing, strict=True):
                    self._firing |= streak & needing
            if self._started:
                sets.append(self._in_steps(fired | (self._running & self._firing)))
            self._running, self._started = running, True
        if last and self._started:
            sets.append(self._in_steps(self._firing))
        return np.array(sets, np.uint32)

    def _in_steps(self, firing: int) -> int:
        sent = firing | self._held[0]
        if sent:
            begun = firing & ~self._held[0]
            owed = zip(self._held[1:], self._stepping[1:], strict=True)
            self._held = [*(held | begun & stepping for held, stepping in owed), 0]
        return sent
