"""How well scores reveal a secret: AUC, the ROC curve, the bound, and longer watching."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_curve

from earmuff.report.results import FALSE_POSITIVE_RATES
from earmuff_attacker.audit.attackers import Attacker
from earmuff_attacker.audit.sample import Indices, Sample, Scores
from earmuff_evaluation.intervals import Estimate, Weights, bootstrap

_WATCHES = 1200


def cross_validate(attacker: Attacker, sample: Sample) -> Scores:
    """Score each fold with an attacker that has learnt from the rest. Other rows get NaN."""
    scores = np.full((len(sample), sample.secrets), np.nan)
    for fold in sample.folds:
        held_out = sample.fold == fold
        scores[held_out] = attacker.score(sample[~held_out], sample[held_out])
    return scores.round(9)  # sums of the same terms in another order must tie


@dataclass(frozen=True)
class _Contest:
    """One secret against the rest, in one stratum."""

    rows: Indices
    rank: Indices
    positive: NDArray[np.bool_]


class Auc:
    """The chance that a secret outscores the rest, as a function of the examples' weights.

    It is a mean over strata and, for more than two secrets, over each against the rest. An example
    is not compared with its own twin, which no attacker gets to see.
    """

    def __init__(self, sample: Sample, scores: Scores) -> None:
        self._paired = sample.paired
        self._contests = []
        for stratum in np.unique(sample.stratum):
            rows = np.flatnonzero(sample.stratum == stratum)
            for secret in _told_apart(sample):
                rank = np.unique(scores[rows, secret], return_inverse=True)[1]
                self._contests.append(_Contest(rows, rank, sample.secret[rows] == secret))

    def __call__(self, weights: Weights) -> float:
        total = weight = 0.0
        for contest in self._contests:
            own, rank = weights[contest.rows], contest.rank
            positives = np.bincount(rank, own * contest.positive)
            negatives = np.bincount(rank, own * ~contest.positive)
            wins = positives @ (negatives.cumsum() - negatives / 2)
            pairs = positives.sum() * negatives.sum()
            if self._paired:
                twins = own[::2] * own[1::2]
                wins -= twins @ (np.sign(rank[1::2] - rank[::2]) + 1) / 2
                pairs -= twins.sum()
            if pairs > 0:
                total += positives.sum() * wins / pairs
                weight += positives.sum()
        return total / weight if weight else np.nan


def _told_apart(sample: Sample) -> range:
    return range(1, 2) if sample.secrets == 2 else range(sample.secrets)


def true_positive_rates(sample: Sample, scores: Scores) -> NDArray[np.float64]:
    """The ROC curve at `FALSE_POSITIVE_RATES`, over all strata. Ties are broken at random."""
    secrets = np.array(_told_apart(sample))
    truth = sample.secret[:, None] == secrets
    return _curve(truth.ravel(), scores[:, secrets].ravel())


def _curve(truth: NDArray[np.bool_], scores: Scores) -> NDArray[np.float64]:
    false, true, _ = roc_curve(truth, scores)
    return np.interp(FALSE_POSITIVE_RATES, false, true)


def best_possible_auc(sample: Sample, weights: Weights) -> float:
    """The AUC of the count table on the very windows that it was counted from."""
    without, within = (
        np.bincount(sample.codes[:, 0], weights * (sample.secret == secret), sample.symbols)
        for secret in (0, 1)
    )
    if not (without.any() and within.any()):
        return np.nan
    joint = np.outer(within / within.sum(), without / without.sum())
    return 0.5 + float(np.abs(joint - joint.T).sum()) / 4


def upper_bound(sample: Sample, draws: int) -> float:
    """An approximate 97.5% bound on the AUC of any attacker that sees only one window's code.

    Fitting and scoring on the same windows errs upwards. To the upper end of that figure's interval
    comes the most that codes too rare to have been seen could add.
    """
    estimate = bootstrap(
        lambda weights: best_possible_auc(sample, weights),
        sample.speaker,
        sample.recording,
        draws=draws,
    )
    unseen = -np.log(0.025) / np.bincount(sample.secret).min()
    return min(estimate.high + unseen / 2, 1.0)


def watch(sample: Sample, scores: Scores, parts: int, draws: int) -> tuple[Estimate, float]:
    """The AUC of an attacker that adds up its scores over many examples, and its hits at 1%.

    This is extrapolated: a watch is made of measured parts, drawn as if they were independent.
    """
    rng = np.random.default_rng(0)
    # A watch stays in one home, where there are homes, but hears the speakers of every fold.
    homes = np.zeros(len(sample)) if (sample.stratum == sample.fold).all() else sample.stratum
    strata = [np.flatnonzero(homes == home)[::2] for home in np.unique(homes)]
    watches, centred = max(_WATCHES // len(strata), 50), scores[:, 1].copy()
    for stratum in np.unique(sample.stratum):
        centred[sample.stratum == stratum] -= np.median(centred[sample.stratum == stratum][::2])

    def totals(weights: Weights) -> list[Scores]:
        """For each stratum, watches without and with speech, in turn."""
        drawn = [
            rng.choice(rows, (watches, parts), p=weights[rows] / weights[rows].sum())
            for rows in strata
            if weights[rows].any()
        ]
        return [centred[rows[:, None] + [[0], [1]]].sum(axis=2).round(6) for rows in drawn]

    def auc(weights: Weights) -> float:
        return float(np.mean([_plain_auc(*both.T) for both in totals(weights)]))

    everything = np.concatenate([t - np.median(t[:, 0]) for t in totals(np.ones(len(sample)))])
    rates = _curve(np.tile([False, True], len(everything)), everything.ravel())
    estimate = bootstrap(auc, sample.speaker, sample.recording, draws=draws)
    return estimate, hits_at_one_percent(rates)


def _plain_auc(negatives: Scores, positives: Scores) -> float:
    ordered = np.sort(negatives)
    beaten = np.searchsorted(ordered, positives) + np.searchsorted(ordered, positives, "right")
    return float(beaten.mean() / 2 / len(ordered))


def hits_at_one_percent(rates: NDArray[np.float64]) -> float:
    return float(np.interp(0.01, FALSE_POSITIVE_RATES, rates))
