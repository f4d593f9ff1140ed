"""Recall when every class may raise the same number of false events, whatever its thresholds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmuff.arrays import Floats
from earmuff.pipeline.gate import OTHER
from earmuff_evaluation.figures.clips import balanced, by_class
from earmuff_evaluation.figures.false_events import of_kind
from earmuff_evaluation.intervals import Estimate
from earmuff_evaluation.listeners import Listener
from earmuff_evaluation.scenes.backgrounds import KINDS, TALK
from earmuff_evaluation.trials import Trial

_CURVE = (0, 1, 2, 5, 10, 20, 50)


@dataclass(frozen=True)
class Point:
    """Mean `recall` by condition, when each class may raise `false_events`."""

    false_events: int
    per_hour: float
    recall: dict[str, float]


@dataclass(frozen=True)
class FixedRate:
    """At one false event a class in `hours`. `classes` is condition -> class -> recall."""

    hours: float
    thresholds: dict[str, float]
    recall: dict[str, Estimate]
    classes: dict[str, dict[str, float]]
    curve: list[Point]


def smoothed(scores: Floats) -> Floats:
    """The mean of each two windows in a row."""
    return (scores[1:] + scores[:-1]) / 2 if len(scores) > 1 else scores


def thresholds(recordings: Sequence[Floats], join_windows: int, allowed: Sequence[int]) -> Floats:
    """For each count, the lowest score over which no threshold gives more events than that.

    Each recording is one class's (windows,). Every count must be under their number.
    """
    scores = np.concatenate(recordings)
    padded = (np.pad(one[:-1], (join_windows + 1, 0), constant_values=-1) for one in recordings)
    before = np.concatenate([sliding_window_view(p, join_windows + 1).max(axis=1) for p in padded])
    # A window starts an event at the thresholds between its score and the best just before it.
    tops, bottoms = np.sort(scores[scores > before]), np.sort(before[scores > before])
    just_under = bottoms.searchsorted(tops) - tops.searchsorted(tops)
    most = np.maximum.accumulate(just_under[::-1])
    return tops[::-1][most.searchsorted(allowed, "right")]


def fixed_rate(
    backgrounds: Sequence[Trial],
    conditions: Mapping[str, Sequence[Trial]],
    listener: Listener,
    seeds: int,
) -> FixedRate | None:
    """None without two backgrounds to set thresholds on, or without a class's clips."""
    backgrounds, labels = of_kind(backgrounds, *KINDS, TALK), listener.labels
    played = {k: [t for t in some if t.case.label != OTHER] for k, some in conditions.items()}
    counts = [count for count in _CURVE if count * seeds < len(backgrounds)]
    if 1 not in counts or not any(played.values()):
        return None
    scores, allowed = [smoothed(t.scores) for t in backgrounds], [n * seeds for n in counts]
    limits = {
        label: thresholds([s[:, column] for s in scores], listener.join_windows[column], allowed)
        for column, label in enumerate(labels)
        if label != OTHER
    }

    def recalled(trial: Trial, count: int = 1) -> bool:
        label = trial.case.label
        peak = smoothed(trial.scores[:, labels.index(label)]).max()
        return bool(peak > limits[label][counts.index(count)])

    def mean_recall(trials: Sequence[Trial], count: int) -> float:
        return float(np.mean([*by_class(trials, lambda t: recalled(t, count)).values()]))

    hours = sum(trial.case.hours for trial in backgrounds) / seeds
    return FixedRate(
        hours=hours,
        thresholds={label: float(some[counts.index(1)]) for label, some in limits.items()},
        recall={name: balanced(trials, recalled) for name, trials in played.items()},
        classes={name: by_class(trials, recalled) for name, trials in played.items()},
        curve=[
            Point(n, n / hours, {name: mean_recall(trials, n) for name, trials in played.items()})
            for n in counts
        ],
    )
