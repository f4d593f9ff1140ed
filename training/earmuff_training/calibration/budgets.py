"""Raises thresholds until false events stay within their budgets."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import expit, logit

from earmuff.arrays import Floats
from earmuff.pipeline.gate import Rule

LEVELS = np.arange(-4, 12, 0.1)  # the thresholds to choose from, as logits
_BLUR = 0.3
_LEAST_PRICE, _MOST_PRICE, _PRICE_STEP = 1e-4, 100, 1.05  # of an event, in log recall
_EVENT_WINDOWS = 10
_PRIOR_CLIPS, _PRIOR_RECALL = 5, expit((5 - LEVELS) / 2)


class Budget(NamedTuple):
    """`recordings` are (windows, classes). They may raise `allowed` events of these `classes`."""

    recordings: Sequence[Floats]
    allowed: float
    classes: Collection[int]
    ceiling: float = 1


def tighten(
    rules: Sequence[Rule], budgets: Sequence[Budget], positives: Sequence[Sequence[Floats]]
) -> list[Rule]:
    """Each class picks the threshold that gains most recall for the price of its false events,
    and a budget's price rises until it holds.

    `positives` has each class's own recordings. A near miss counts as part of an event, so that
    no threshold comes to rest just over the few false ones that these recordings happen to hold.
    """
    classes = np.arange(len(rules))
    recall = np.stack([_recall(positives[c], c, rule) for c, rule in enumerate(rules)])
    false = np.array([[_events(b, c, rule) for c, rule in enumerate(rules)] for b in budgets])
    allowed = np.array([max(budget.allowed, 0.5) for budget in budgets])
    for counts, budget in zip(false, budgets, strict=True):
        top = np.searchsorted(LEVELS, logit(budget.ceiling), "right") - 1
        counts[:, top:] = counts[:, top, None]
    first = np.searchsorted(LEVELS, logit([rule.threshold for rule in rules]))
    first = first.clip(max=len(LEVELS) - 1)
    gains = np.where(np.arange(len(LEVELS)) >= first[:, None], np.log(recall), -np.inf)
    prices = np.full(len(budgets), _LEAST_PRICE)
    while True:
        levels = (gains - np.tensordot(prices, false, 1)).argmax(axis=1)
        over = (false[:, classes, levels].sum(axis=1) > allowed) & (prices < _MOST_PRICE)
        if not over.any():
            break
        prices[over] *= _PRICE_STEP
    return [
        replace(rule, threshold=round(float(expit(LEVELS[level])), 6)) if level > start else rule
        for rule, level, start in zip(rules, levels, first, strict=True)
    ]


def _recall(recordings: Sequence[Floats], column: int, rule: Rule) -> NDArray[np.float64]:
    """(levels,), drawn towards a typical class's where there are few recordings."""
    found = _over([peaks(scores[:, column], rule).max() for scores in recordings])
    return (found + _PRIOR_CLIPS * _PRIOR_RECALL) / (len(recordings) + _PRIOR_CLIPS)


def _events(budget: Budget, column: int, rule: Rule) -> NDArray[np.float64]:
    """(levels,)"""
    recordings = budget.recordings if column in budget.classes else []
    return _over([peak for scores in recordings for peak in peaks(scores[:, column], rule)])


def peaks(scores: Floats, rule: Rule) -> Floats:
    """For each five seconds, the highest threshold at which the rule would fire."""
    held = sliding_window_view(np.pad(scores, (rule.persistence - 1, 0)), rule.persistence).min(1)
    return np.maximum.reduceat(held, np.arange(0, len(held), _EVENT_WINDOWS))


def _over(heights: Sequence[float]) -> NDArray[np.float64]:
    """(levels,): how many reach each, with the edge blurred."""
    return expit((logit(np.array(heights, float))[:, None] - LEVELS) / _BLUR).sum(axis=0)
