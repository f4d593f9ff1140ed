"""95% intervals that resample recordings and speakers, because windows are not independent."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Weights = NDArray[np.float64]
Grouping = Sequence[Any] | NDArray[Any]
"""For each observation, the name of its recording, or of its speaker."""


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def bootstrap(
    statistic: Callable[[Weights], float], *groupings: Grouping, draws: int = 1000, seed: int = 0
) -> Estimate:
    """A statistic of weighted observations, with its percentile interval.

    Each grouping is resampled on its own, and an observation weighs the product of how often its
    groups were drawn (the pigeonhole bootstrap, Owen 2007). `statistic` returns NaN for a draw on
    which it is undefined, and that draw is left out.
    """
    rng = np.random.default_rng(seed)
    members = [np.unique(np.asarray(names), return_inverse=True)[1] for names in groupings]
    value = float(statistic(np.ones(len(members[0]))))
    values = np.empty(draws)
    for draw in range(draws):
        weights = np.ones(len(members[0]))
        for member in members:
            groups = member.max() + 1
            weights *= np.bincount(rng.integers(groups, size=groups), minlength=groups)[member]
        values[draw] = statistic(weights) if weights.any() else np.nan
    defined = values[~np.isnan(values)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (value, value)
    return Estimate(value, min(float(low), value), max(float(high), value))


def share(hits: ArrayLike, *groupings: Grouping) -> Estimate:
    """The share of observations that are true.

    Where all agree no resample can differ, so the interval is then the exact binomial one, with
    the groups as its trials.
    """
    values = np.asarray(hits, float)
    if values.min() == values.max():
        edge = 0.025 ** (1 / min(len(set(names)) for names in groupings))
        return Estimate(1.0, edge, 1.0) if values[0] else Estimate(0.0, 0.0, 1 - edge)
    if min(len(set(names)) for names in groupings) == 1:  # nothing to resample
        return Estimate(float(values.mean()), 0.0, 1.0)
    return bootstrap(lambda weights: weights @ values / weights.sum(), *groupings)


def balanced_share(hits: ArrayLike, classes: ArrayLike, *groupings: Grouping) -> Estimate:
    """The share within each class, averaged over the classes that are present."""
    values = np.asarray(hits, float)
    if values.min() == values.max():
        return share(values, *groupings)
    index = np.unique(np.asarray(classes), return_inverse=True)[1]

    def mean(weights: Weights) -> float:
        totals = np.bincount(index, weights)
        present = totals > 0
        return (np.bincount(index, weights * values)[present] / totals[present]).mean()

    return bootstrap(mean, *groupings)


def rate(counts: ArrayLike, exposures: ArrayLike, grouping: Grouping, repeats: int = 1) -> Estimate:
    """Counts per unit of exposure, where the same material was played `repeats` times.

    With no count at all, the upper end is the exact Poisson one for a single playing.
    """
    number, exposure = np.asarray(counts, float), np.asarray(exposures, float)
    if not number.any():
        return Estimate(0.0, 0.0, float(-np.log(0.025) * repeats / exposure.sum()))
    return bootstrap(lambda weights: (weights @ number) / (weights @ exposure), grouping)
