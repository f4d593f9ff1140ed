"""Codes as the numbers that attackers work with."""

import numpy as np
from numpy.typing import NDArray

from earmuff.arrays import Floats
from earmuff_attacker.audit.sample import Indices, Sample, Scores

LONGEST_EVENT_WINDOWS = 20


def describe(sample: Sample) -> Floats:
    """(examples, features): a window's code, or a stream's windows and runs of each class.

    An event also has its course in time. A stream of floats has its mean, spread and change.
    """
    codes = sample.codes
    if not sample.symbols:
        if not sample.stream:
            return codes[:, 0]
        steps = np.abs(np.diff(codes, axis=1))
        return np.hstack([codes.mean(axis=1), codes.std(axis=1), steps.mean(axis=1)])
    sent = sample.classes[codes]
    if not sample.stream:
        return np.hstack([counts(codes, sample.symbols), sent[:, 0]]).astype(np.float32)
    windows, runs = sent.sum(axis=1), (sent[:, 1:] & ~sent[:, :-1]).sum(axis=1)
    at_once = sent.sum(axis=2)
    sums = np.column_stack([windows.sum(axis=1), runs.sum(axis=1), (at_once > 1).sum(axis=1)])
    timing = [at_once] if codes.shape[1] <= LONGEST_EVENT_WINDOWS else []
    return np.sqrt(np.hstack([windows, runs, sums, *timing]), dtype=np.float32)


def standardised(train: Sample, test: Sample) -> tuple[Floats, Floats]:
    known, unknown = describe(train), describe(test)
    mean, spread = known.mean(axis=0), known.std(axis=0)
    spread[spread < 1e-6] = 1
    return (known - mean) / spread, (unknown - mean) / spread


def usual(values: NDArray, train: Sample, test: Sample) -> Scores:
    """For each class or room, the mean of `values` without speech; of all, for an unseen one."""
    empty = train.secret == 0
    members = train.known[empty] == np.arange(max(train.known.max(), test.known.max()) + 1)[:, None]
    sizes = members.sum(axis=1, keepdims=True)
    means = (members @ values[empty]) / np.maximum(sizes, 1)
    return np.where(sizes > 0, means, values[empty].mean(axis=0))


def counts(codes: NDArray, symbols: int) -> Scores:
    """(examples, windows) -> (examples, symbols)"""
    return totals(codes, np.arange(len(codes)), len(codes), symbols)


def totals(codes: NDArray, group: Indices, groups: int, symbols: int) -> Scores:
    cells = (group[:, None] * symbols + codes).ravel()
    return np.bincount(cells, minlength=groups * symbols).reshape(groups, symbols).astype(float)


def two_sided(score: NDArray) -> Scores:
    return np.stack([-score, score], axis=1).astype(float)
