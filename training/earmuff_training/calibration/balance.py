"""Makes a sound as likely to be sent in quiet as under speech, and for as long.

Whoever knows that a dog is barking can tell speech from its missing or shorter codes. The threshold
in talk is as low as false events allow, so it can only be met by raising thresholds.

A class may have ten recordings. So few numbers are fitted, on curves blurred by much more than
those lie apart: a closer fit holds on them alone.
"""

from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import expit, logit

from earmuff.arrays import Floats
from earmuff.pipeline.gate import Rule, talking
from earmuff_evaluation.trials import Trial
from earmuff_training.calibration.budgets import LEVELS, peaks

CONDITIONS = ("no_speech", "speech_-5_db", "speech_+5_db")
_BLUR, _RELEASE_BLUR, _LEAST_RELEASE = 0.7, 0.3, -2.5  # in logits
_PRIOR_SOURCES = 2
_PRICES = np.geomspace(0.01, 1000, 240)

Figures = NDArray[np.float64]


def balance(
    rules: Sequence[Rule],
    labels: Sequence[str],
    movable: Collection[int],
    sounds: Sequence[Trial],
    masked_share: float,
) -> list[Rule]:
    """Give up the least recall at which speech 5 dB under a sound changes nothing, and speech 5 dB
    over it hides `masked_share` of the sounds.
    """
    played = {c: [trial for trial in sounds if trial.case.label == labels[c]] for c in movable}
    classes = {c: _Class(rules[c], c, own) for c, own in played.items() if own}
    if not classes:
        return list(rules)
    allowed, recall, masked = np.array([one.choices() for one in classes.values()]).swapaxes(0, 1)
    gains = np.where(allowed, np.log(recall + 0.01), -np.inf)
    for price in _PRICES:
        chosen = (gains - price * masked).argmax(axis=1)
        if masked[np.arange(len(chosen)), chosen].mean() <= masked_share:
            break
    best = {c: one.rule(level) for (c, one), level in zip(classes.items(), chosen, strict=True)}
    return [best.get(c, rule) for c, rule in enumerate(rules)]


def by_talk(scores: Floats) -> Floats:
    """(windows, classes) -> (windows, 2 * classes): the scores in quiet, and those in talk."""
    talk = talking(scores)
    return np.hstack([scores * ~talk, scores * talk])


class _Class:
    """For each of `LEVELS` as its threshold in talk, the one in quiet that sends as many sounds."""

    def __init__(self, rule: Rule, column: int, trials: Sequence[Trial]) -> None:
        self._rule = rule
        own = [
            [t.scores[:, [0, column]] for t in trials if t.case.condition == c] for c in CONDITIONS
        ]
        self._logits = [[_logit(scores[:, 1]) for scores in some] for some in own]
        self._peaks = [
            _logit([[peaks(s, rule).max() for s in by_talk(scores).T[1::2]] for scores in some])
            for some in own
        ]
        quiet, under = (self._sent(c, LEVELS, LEVELS[:, None]).mean(axis=0) for c in (0, 1))
        sources = len({trial.case.source for trial in trials})
        self._trust = sources / (sources + _PRIOR_SOURCES)
        fitted = LEVELS[np.abs(quiet - under).argmin(axis=1)]
        self._quiet = LEVELS + self._trust * (fitted - LEVELS)

    def choices(self) -> tuple[NDArray[np.bool_], Figures, Figures]:
        """(levels,) each: whether no threshold falls, the recall, and what loud speech hides."""
        least_quiet, least_talk = (
            logit(self._rule.levels(talk)[1]) - 0.05 for talk in (False, True)
        )
        allowed = (self._quiet >= least_quiet) & (least_talk <= LEVELS)
        allowed[-1] = True
        quiet, over = (self._sent(c, self._quiet, LEVELS).mean(axis=0) for c in (0, 2))
        return allowed, quiet, np.abs(quiet - over)

    def rule(self, level: int) -> Rule:
        """With the release in quiet at which runs are as long as in talk."""
        rule, quiet, talk = self._rule, self._quiet[level], LEVELS[level]
        release = logit(rule.levels(True)[0])

        def length(condition: int, releases: Figures) -> Figures:
            windows = [
                expit((z[:, None] - releases) / _RELEASE_BLUR).sum(0)
                for z in self._logits[condition]
            ]
            return np.average(windows, 0, self._sent(condition, quiet, talk) + 1e-9)

        fitted = LEVELS[np.abs(length(0, LEVELS) - length(1, np.array([release]))).argmin()]
        release = min(release + self._trust * (max(fitted, _LEAST_RELEASE) - release), quiet)
        quiet, talk, release = expit([quiet, talk, release]).round(6).tolist()
        return replace(
            rule,
            threshold=max(quiet, rule.threshold),
            talk_threshold=max(talk, rule.levels(True)[1]),
            release=release,
        )

    def _sent(self, condition: int, quiet: Figures, talk: Figures) -> Figures:
        """(trials, ...): how surely each is sent, for thresholds that broadcast."""
        in_quiet, in_talk = self._peaks[condition].T
        quiet, talk = np.broadcast_arrays(quiet, talk)
        margin = np.maximum(np.subtract.outer(in_quiet, quiet), np.subtract.outer(in_talk, talk))
        return expit(margin / _BLUR)


def _logit(scores: Floats | list) -> Figures:
    return logit(np.clip(np.array(scores, float), 1e-6, 1 - 1e-6))
