"""Whether a smoke alarm is named, how soon, and whether another class is named beside it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from earmuff.pipeline.features import HOP_SECONDS, WINDOW_SECONDS
from earmuff_evaluation.figures.false_events import of_kind
from earmuff_evaluation.intervals import Estimate, share
from earmuff_evaluation.listeners import Listener
from earmuff_evaluation.scenes.alarms import ALARM, PAIR, REAL, UNDER_SOUND
from earmuff_evaluation.trials import Trial


@dataclass(frozen=True)
class Detection:
    """`median_seconds` is of those heard, and `split` the share that became several events."""

    trials: int
    heard: Estimate
    within_8_s: Estimate
    within_5_s: Estimate
    median_seconds: float | None
    split: float


@dataclass(frozen=True)
class Pairs:
    """Of the `trials` in which the class is named without the alarm, the shares with it."""

    trials: int
    both_named: Estimate
    alarm_named: float
    class_named: float


def seconds_to_detect(trial: Trial, listener: Listener) -> float:
    """From an alarm's start until its code leaves the device; infinite if it never does."""
    windows = np.flatnonzero(trial.named[:, listener.labels.index(ALARM)])
    ends = windows * HOP_SECONDS + WINDOW_SECONDS - trial.case.moment
    return float(ends[ends > 0].min(initial=np.inf)) + listener.lag_seconds


def detections(trials: Sequence[Trial], listener: Listener) -> dict[str, Detection]:
    """Each condition. `all`, and its parts by signal, are in rooms and under other sounds."""
    under = [both for both, _ in _twins(trials, UNDER_SOUND)]
    hard = of_kind(trials, "measured_room") + under
    groups: dict[str, list[Trial]] = defaultdict(list, all=hard)
    for name in ("alone", "measured_room", "through_door"):
        groups[name] = of_kind(trials, name)
    groups[UNDER_SOUND] = under
    for trial in sorted(under, key=lambda trial: trial.case.label):
        groups[f"{UNDER_SOUND}/{trial.case.label}"].append(trial)
    groups[REAL] = [trial for trial in hard if trial.case.signal == REAL]
    groups["synthesised"] = [trial for trial in hard if trial.case.signal != REAL]
    for trial in groups["synthesised"]:
        groups[f"synthesised/{trial.case.signal}"].append(trial)
    return {name: _detection(some, listener) for name, some in groups.items() if some}


def _twins(trials: Sequence[Trial], condition: str) -> list[tuple[Trial, Trial]]:
    """With the alarm and without. A sound that passes for an alarm itself would prove nothing."""
    twins = (pair for pair in pairwise(trials) if pair[0].case.condition == condition)
    return [(both, alone) for both, alone in twins if ALARM not in alone.events]


def _detection(trials: Sequence[Trial], listener: Listener) -> Detection:
    seconds = np.array([seconds_to_detect(trial, listener) for trial in trials])
    sources, heard = [trial.case.source for trial in trials], np.isfinite(seconds)
    return Detection(
        trials=len(trials),
        heard=share(heard, sources),
        within_8_s=share(seconds <= 8, sources),
        within_5_s=share(seconds <= 5, sources),
        median_seconds=float(np.median(seconds[heard])) if heard.any() else None,
        split=float(np.mean([trial.events.get(ALARM, 0) > 1 for trial in trials])),
    )


def pairs(trials: Sequence[Trial]) -> dict[str, Pairs]:
    """`all`, and each class."""
    groups = defaultdict(list)
    for both, alone in _twins(trials, PAIR):
        if alone.case.label in alone.events:
            groups["all"].append(both)
            groups[both.case.label].append(both)
    return {name: _pairs(some) for name, some in groups.items()}


def _pairs(trials: Sequence[Trial]) -> Pairs:
    alarm = np.array([ALARM in trial.events for trial in trials])
    other = np.array([trial.case.label in trial.events for trial in trials])
    both = share(alarm & other, [trial.case.source for trial in trials])
    return Pairs(len(trials), both, float(alarm.mean()), float(other.mean()))
