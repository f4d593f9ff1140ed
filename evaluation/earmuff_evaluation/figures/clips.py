"""Accuracy, recall and precision on single clips, with the thresholds that ship."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from earmuff.pipeline.features import HOP_SECONDS, WINDOW_SECONDS
from earmuff.pipeline.gate import OTHER
from earmuff_evaluation.intervals import Estimate, balanced_share, share
from earmuff_evaluation.trials import Trial


@dataclass(frozen=True)
class Scores:
    """One condition. A figure is None where the data has no clips for it."""

    accuracy: Estimate
    recall: Estimate | None
    false_alarms: Estimate | None
    classes: dict[str, float]


@dataclass(frozen=True)
class ClassScores:
    clips: int
    recall: Estimate | None
    precision: Estimate | None


def balanced(trials: Sequence[Trial], hit: Callable[[Trial], bool]) -> Estimate:
    """The share of hits, averaged over classes. It resamples recordings, and speakers if any."""
    cases = [trial.case for trial in trials]
    sources, speakers = [case.source for case in cases], [case.speaker for case in cases]
    groupings = (sources, speakers) if any(speakers) else (sources,)
    return balanced_share([hit(t) for t in trials], [case.label for case in cases], *groupings)


def by_class(trials: Sequence[Trial], hit: Callable[[Trial], bool]) -> dict[str, float]:
    hits, labels = np.array([hit(t) for t in trials]), np.array([t.case.label for t in trials])
    return {label: float(hits[labels == label].mean()) for label in sorted(set(labels.tolist()))}


def condition_scores(trials: Sequence[Trial], labels: Sequence[str]) -> Scores:
    events = [trial for trial in trials if trial.case.label != OTHER]
    others = [trial for trial in trials if trial.case.label == OTHER]
    return Scores(
        accuracy=balanced(trials, lambda t: _loudest_label(t, labels) == t.case.label),
        recall=balanced(events, _recalled) if events else None,
        false_alarms=balanced(others, lambda t: bool(t.events)) if others else None,
        classes=by_class(events, _recalled),
    )


def class_scores(label: str, trials: Sequence[Trial], seeds: int) -> ClassScores:
    def correct(some: list[Trial]) -> Estimate | None:
        hits = [trial.case.label == label and label in trial.events for trial in some]
        return share(hits, [trial.case.source for trial in some]) if some else None

    played = [trial for trial in trials if trial.case.label == label]
    raised = [trial for trial in trials if label in trial.events]
    return ClassScores(len(played) // seeds, correct(played), correct(raised))


def confusion(trials: Sequence[Trial], labels: Sequence[str]) -> dict[str, dict[str, int]]:
    counts = {truth: dict.fromkeys(labels, 0) for truth in labels}
    for trial in trials:
        counts[trial.case.label][_loudest_label(trial, labels)] += 1
    return counts


def _recalled(trial: Trial) -> bool:
    return trial.case.label in trial.events


def _loudest_label(trial: Trial, labels: Sequence[str]) -> str:
    """The likeliest of those named in the window nearest the clip's loudest second."""
    window = round((trial.case.moment - WINDOW_SECONDS / 2) / HOP_SECONDS)
    return labels[int(np.where(trial.named[window], trial.scores[window], -1).argmax())]
