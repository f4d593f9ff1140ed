"""Makes a sound as likely to be sent in quiet as under speech, and for as long.

Whoever knows that a dog is barking can tell speech from its missing or shorter codes. The threshold
in talk is as low as false events allow, so it can only be met by raising thresholds.
"""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import expit, logit

from earmuff.bundle import MAX_CODES
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import TALK_WINDOWS, Gate, Rule, class_bits
from earmuff_evaluation.trials import Trial

CONDITIONS = ("no_speech", "speech_-5_db", "speech_+5_db")
_RISES = list(product(np.arange(0, 6.1, 0.4), np.arange(-3, 2.1, 1), np.arange(0, 2.1, 0.7)))
"""To try, in logits: of the threshold in quiet, its release, and the threshold in talk."""
_LENGTHS, _OFFSETS = (1, 4, 7, 13), (-3, -1, 1, 3, 5)  # in windows
_PRIOR_SOURCES = 3
_PRICES = np.geomspace(0.01, 300, 60)

Figures = NDArray[np.float64]


def balance(
    rules: Sequence[Rule],
    labels: Sequence[str],
    movable: Collection[int],
    sounds: Sequence[Trial],
    allowed: tuple[float, float],
) -> list[Rule]:
    """Give up the least recall at which speech under and over changes `allowed` shares."""
    candidates = {c: [_risen(rules[c], *rise) for rise in _RISES] for c in movable}
    played = {c: [trial for trial in sounds if trial.case.label == labels[c]] for c in movable}
    own = {c: _figures(candidates[c], c, played[c]) for c in movable if played[c]}
    if not own:
        return list(rules)
    typical: Figures = np.mean(list(own.values()), axis=0)
    sources = np.array([len({trial.case.source for trial in played[c]}) for c in movable])
    trust = (sources / (sources + _PRIOR_SOURCES))[:, None, None, None]
    figures = trust * np.stack([own.get(c, typical) for c in movable]) + (1 - trust) * typical
    recall = figures[..., 0].mean(axis=-1)
    leaks = np.abs(figures[..., 1:, :] - figures[..., :1, :]).max(axis=-1) / allowed
    for price in _PRICES:
        chosen = (np.log(recall + 0.01) - price * np.square(leaks).sum(axis=2)).argmax(axis=1)
        if (leaks[np.arange(len(chosen)), chosen].mean(axis=0) <= 1).all():
            break
    best = {c: candidates[c][index] for c, index in zip(movable, chosen, strict=True)}
    return [best.get(c, rule) for c, rule in enumerate(rules)]


def _risen(rule: Rule, *rises: float) -> Rule:
    levels = logit([rule.threshold, rule.release, rule.levels(True)[1]]) + np.array(rises)
    threshold, release, talk = expit(levels).round(4).tolist()
    return replace(rule, threshold=threshold, release=min(release, threshold), talk_threshold=talk)


def _figures(candidates: Sequence[Rule], column: int, trials: Sequence[Trial]) -> Figures:
    """(candidates, conditions, traits): the share of sounds that have each trait."""
    groups = ([t for t in trials if t.case.condition == condition] for condition in CONDITIONS)
    return np.stack([_traits(candidates, column, some).mean(axis=0).T for some in groups], axis=1)


def _traits(candidates: Sequence[Rule], column: int, trials: Sequence[Trial]) -> NDArray[np.bool_]:
    """(trials, traits, candidates): whether a sound is sent for each length or more, in pieces,
    and at each offset from its loudest second. One gate tries many rules, each as a class.
    """
    gap = ((0, max(TALK_WINDOWS, candidates[0].step_windows)), (0, 0))
    pieces = [np.pad(trial.scores[:, [0, column]], gap) for trial in trials]
    scores, starts = np.concatenate(pieces), np.cumsum([0, *map(len, pieces[:-1])])
    parts = []
    for first in range(0, len(candidates), MAX_CODES - 1):
        rules = [Rule(), *candidates[first : first + MAX_CODES - 1]]
        sets = Gate(rules).push(scores[:, [0] + [1] * (len(rules) - 1)], last=True)
        parts.append((sets[:, None] & class_bits(len(rules))[1:]) > 0)
    sent = np.hstack(parts)
    lengths = np.add.reduceat(sent.astype(int), starts)[:, None] >= np.array(_LENGTHS)[:, None]
    loudest = starts + [round(trial.case.moment / HOP_SECONDS) - 1 for trial in trials]
    broken = np.add.reduceat(np.diff(sent.astype(int), axis=0, prepend=0).clip(0), starts) > 1
    return np.hstack(
        [lengths, broken[:, None], sent.take(loudest[:, None] + _OFFSETS, axis=0, mode="clip")]
    )
