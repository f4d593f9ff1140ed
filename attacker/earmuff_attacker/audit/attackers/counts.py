"""Attackers that count discrete codes."""

from dataclasses import replace

import numpy as np

from earmuff_attacker.audit.attackers import Attacker
from earmuff_attacker.audit.description import (
    LONGEST_EVENT_WINDOWS,
    counts,
    totals,
    two_sided,
    usual,
)
from earmuff_attacker.audit.sample import Sample, Scores

_PRIOR_WINDOWS = 4.0


def count_table(train: Sample, test: Sample) -> Scores:
    """The likelihood ratio of the codes, which no attacker on one window can beat."""
    chances = _chances(totals(train.codes, train.secret, train.secrets, train.symbols))
    likelihoods = counts(test.codes, test.symbols) @ np.log(chances).T
    return likelihoods - likelihoods.mean(axis=1, keepdims=True)


def transition_table(train: Sample, test: Sample) -> Scores:
    """The same for each code with the one before it, so that a blip differs from a long run."""
    codes = np.concatenate([train.codes, test.codes]).astype(np.int64)
    pairs, numbers = np.unique(codes[:, :-1] * train.symbols + codes[:, 1:], return_inverse=True)
    known, unknown = np.split(numbers.reshape(len(codes), -1), [len(train)])
    return count_table(
        replace(train, codes=known, symbols=len(pairs)),
        replace(test, codes=unknown, symbols=len(pairs)),
    )


def informed_table(train: Sample, test: Sample) -> Scores:
    """A table for each class or room, drawn towards the common one where it has seen little."""
    groups, symbols = max(train.known.max(), test.known.max()) + 1, train.symbols
    common = _chances(totals(train.codes, train.secret, 2, symbols))
    seen = totals(train.codes, train.known * 2 + train.secret, groups * 2, symbols)
    seen = seen.reshape(groups, 2, symbols) + _PRIOR_WINDOWS * common
    chances = np.log(seen / seen.sum(axis=2, keepdims=True))
    ratios, seen = (chances[:, 1] - chances[:, 0])[test.known], counts(test.codes, symbols)
    if test.codes.shape[1] > LONGEST_EVENT_WINDOWS:
        # Or the many streams in which nothing happens would be ranked by their rooms' luck.
        seen -= usual(counts(train.codes, symbols), train, test)[test.known]
    return two_sided((seen * ratios).sum(axis=1))


def event_count(train: Sample, test: Sample) -> Scores:
    """Speech adds event codes, or removes them: this learns only which."""
    events = np.count_nonzero(train.codes, axis=1)
    adds = events[train.secret == 1].mean() >= events[train.secret == 0].mean()
    return two_sided(np.count_nonzero(test.codes, axis=1) * (1.0 if adds else -1.0))


def _chances(seen: Scores) -> Scores:
    """Each secret's distribution of symbols, drawn a little towards that of all."""
    common = seen.sum(axis=0) + 0.5
    smoothed = seen + _PRIOR_WINDOWS * (common / common.sum() + 0.1 / len(common))
    return smoothed / smoothed.sum(axis=1, keepdims=True)


ATTACKERS = (
    Attacker("count table", count_table, lambda s: s.symbols),
    Attacker("table of transitions", transition_table, lambda s: s.symbols and s.stream),
    Attacker("count table, informed", informed_table, lambda s: s.symbols and s.paired),
    Attacker("number of event codes", event_count, lambda s: s.symbols and s.paired and s.stream),
)
