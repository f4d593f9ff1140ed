"""The attackers. Each learns from one sample, and scores every secret for each row of another."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from earmuff.arrays import Floats
from earmuff_attacker.audit.sample import Indices, Sample
from earmuff_attacker.discriminator import speech_logits

Scores = NDArray[np.float64]
"""(examples, secrets): higher where that secret is likelier."""
Attacker = Callable[[Sample, Sample], Scores]
Learner = Callable[[Floats, Indices, Floats, int], Scores]

_PRIOR_WINDOWS = 4.0
_MOST_TO_LEARN_FROM = 16000


def attackers(sample: Sample, steps: int) -> dict[str, Attacker]:
    """Every attacker that applies, by name. Those that are told the class or room say so."""
    stream, binary = sample.codes.shape[1] > 1, sample.secrets == 2
    chosen: dict[str, Attacker] = {}
    if sample.symbols:
        chosen["count table"] = count_table
        if stream:
            chosen["table of transitions"] = transition_table
    learners: dict[str, Learner] = {"logistic regression": _logistic}
    if binary:
        learners["gradient boosting"] = _boosting
    if sample.paired and not stream:
        steps //= 4 if sample.symbols else 1  # a few one-hot codes are soon learnt
        learners["discriminator"] = partial(_discriminator, steps=steps)
    chosen |= {name: partial(_learn, learner, False) for name, learner in learners.items()}
    if not sample.paired:
        return chosen
    if sample.symbols:
        chosen["count table, informed"] = informed_table
        chosen["surprise, informed"] = surprise
        if stream:
            chosen["number of event codes"] = event_count
    else:
        chosen["distance, informed"] = distance
        strongest = "logistic regression" if stream else "discriminator"
        chosen[f"{strongest}, informed"] = partial(_learn, learners[strongest], True)
    return chosen


def count_table(train: Sample, test: Sample) -> Scores:
    """The likelihood ratio of the codes, which no attacker on one window can beat."""
    return _table(train, test, lambda sample: sample.codes, train.symbols)


def transition_table(train: Sample, test: Sample) -> Scores:
    """The same for each code with the one before it, so that a blip differs from a long run."""

    def pairs(sample: Sample) -> Indices:
        return sample.codes[:, :-1].astype(np.intp) * sample.symbols + sample.codes[:, 1:]

    return _table(train, test, pairs, train.symbols**2)


def _table(train: Sample, test: Sample, read: Callable[[Sample], NDArray], symbols: int) -> Scores:
    chances = _chances(_totals(read(train), train.secret, train.secrets, symbols))
    return _against_the_rest(_counts(read(test), symbols) @ np.log(chances).T)


def informed_table(train: Sample, test: Sample) -> Scores:
    """A table for each class or room, drawn towards the common one where it has seen little."""
    groups, symbols = max(train.known.max(), test.known.max()) + 1, train.symbols
    common = _chances(_totals(train.codes, train.secret, 2, symbols))
    totals = _totals(train.codes, train.known * 2 + train.secret, groups * 2, symbols)
    totals = totals.reshape(groups, 2, symbols) + _PRIOR_WINDOWS * common
    chances = np.log(totals / totals.sum(axis=2, keepdims=True))
    ratios = (chances[:, 1] - chances[:, 0])[test.known]
    return _two_sided((_counts(test.codes, symbols) * ratios).sum(axis=1))


def surprise(train: Sample, test: Sample) -> Scores:
    """How unlike the codes are to those of the same class or room without speech."""

    known, unknown = (_counts(s.codes, s.symbols) / s.codes.shape[1] for s in (train, test))
    usual = _usual(known, train, test)[test.known]
    return _two_sided(np.square(np.sqrt(unknown) - np.sqrt(usual)).sum(axis=1))


def event_count(train: Sample, test: Sample) -> Scores:
    """Speech adds event codes, or removes them: this learns only which."""
    counts = np.count_nonzero(train.codes, axis=1)
    adds = counts[train.secret == 1].mean() >= counts[train.secret == 0].mean()
    return _two_sided(np.count_nonzero(test.codes, axis=1) * (1.0 if adds else -1.0))


def distance(train: Sample, test: Sample) -> Scores:
    """How far the embeddings lie from those of the same class or room without speech."""
    known, unknown = _standardised(train, test)
    usual = _usual(known, train, test)
    spread = (known - usual[train.known])[train.secret == 0].std(axis=0) + 0.01
    return _two_sided(np.linalg.norm((unknown - usual[test.known]) / spread, axis=1))


def _learn(learner: Learner, informed: bool, train: Sample, test: Sample) -> Scores:
    if len(train) > _MOST_TO_LEARN_FROM:
        train = train[np.random.default_rng(0).permutation(len(train))[:_MOST_TO_LEARN_FROM]]
    known, unknown = _standardised(train, test)
    if informed:
        usual = _usual(known, train, test).astype(np.float32)
        known, unknown = (
            np.hstack([inputs, np.abs(inputs - usual[sample.known])])
            for inputs, sample in ((known, train), (unknown, test))
        )
    # Equal inputs must get equal scores, which a batched product does not promise.
    distinct, inverse = np.unique(unknown, axis=0, return_inverse=True)
    return learner(known, train.secret, distinct, train.secrets)[inverse.ravel()]


def _logistic(known: Floats, secret: Indices, unknown: Floats, secrets: int) -> Scores:
    model = LogisticRegression(C=0.1, max_iter=300, tol=1e-3, class_weight="balanced")
    model.fit(known, secret)
    if secrets == 2:
        return _two_sided(model.decision_function(unknown))
    scores = np.zeros((len(unknown), secrets))
    scores[:, model.classes_] = model.predict_proba(unknown)
    return scores


def _boosting(known: Floats, secret: Indices, unknown: Floats, secrets: int) -> Scores:
    model = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.15,
        max_leaf_nodes=15,
        min_samples_leaf=min(20, max(len(known) // 20, 1)),
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    return _two_sided(model.fit(known, secret).decision_function(unknown))


def _discriminator(
    known: Floats, secret: Indices, unknown: Floats, secrets: int, steps: int
) -> Scores:
    return _two_sided(speech_logits((known, secret), unknown, steps=steps))


def describe(sample: Sample) -> Floats:
    """(examples, features): a window's code, or a stream's counts, runs and rates of change."""
    codes = sample.codes
    if not sample.symbols:
        if codes.shape[1] == 1:
            return codes[:, 0]
        steps = np.abs(np.diff(codes, axis=1))
        return np.hstack([codes.mean(axis=1), codes.std(axis=1), steps.mean(axis=1)])
    counts = _counts(codes, sample.symbols)
    if codes.shape[1] > 1:
        runs = _counts(np.where(codes[:, 1:] != codes[:, :-1], codes[:, 1:], 0), sample.symbols)
        counts = np.hstack([counts[:, 1:], runs[:, 1:]])
        totals = [part.sum(axis=1, keepdims=True) for part in np.hsplit(counts, 2)]
        counts = np.sqrt(np.hstack([counts, *totals]))
    return counts.astype(np.float32)


def _standardised(train: Sample, test: Sample) -> tuple[Floats, Floats]:
    known, unknown = describe(train), describe(test)
    mean, spread = known.mean(axis=0), known.std(axis=0)
    spread[spread < 1e-6] = 1
    return (known - mean) / spread, (unknown - mean) / spread


def _usual(values: NDArray, train: Sample, test: Sample) -> Scores:
    """For each class or room, the mean of `values` without speech; of all, for an unseen one."""
    empty = train.secret == 0
    groups = max(train.known.max(), test.known.max()) + 1
    members = _members(train.known[empty], groups)
    sizes = members.sum(axis=1)[:, None]
    means = (members @ values[empty]) / np.maximum(sizes, 1)
    return np.where(sizes > 0, means, values[empty].mean(axis=0))


def _members(group: Indices, groups: int) -> sparse.csr_array:
    rows = np.arange(len(group))
    return sparse.csr_array((np.ones(len(group)), (group, rows)), (groups, len(group)))


def _counts(codes: NDArray, symbols: int) -> Scores:
    """(examples, windows) -> (examples, symbols)"""
    return _totals(codes, np.arange(len(codes)), len(codes), symbols)


def _totals(codes: NDArray, group: Indices, groups: int, symbols: int) -> Scores:
    cells = (group[:, None] * symbols + codes).ravel()
    return np.bincount(cells, minlength=groups * symbols).reshape(groups, symbols).astype(float)


def _chances(totals: Scores) -> Scores:
    """Each secret's distribution of symbols, drawn a little towards that of all."""
    common = totals.sum(axis=0) + 0.5
    smoothed = totals + _PRIOR_WINDOWS * (common / common.sum() + 0.1 / len(common))
    return smoothed / smoothed.sum(axis=1, keepdims=True)


def _against_the_rest(likelihoods: Scores) -> Scores:
    return likelihoods - likelihoods.mean(axis=1, keepdims=True)


def _two_sided(score: NDArray) -> Scores:
    return np.stack([-score, score], axis=1).astype(float)
