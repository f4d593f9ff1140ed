"""Figure 4.6: how sure D' is, with speech and without."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from earmuff_experiments.papers.tran.trials import Trial

_BANDWIDTH = 0.05  # fixed, because a discrete encoder may give D' a single value


def plot_densities(trials: Mapping[str, list[Trial]], speech: Sequence[bool], path: Path) -> None:
    figure = Figure(figsize=(10, 3.2), layout="constrained")
    grid, spoken = np.linspace(-0.15, 1.15, 261), np.array(speech)
    for axes, (method, runs) in zip(figure.subplots(1, len(trials)), trials.items(), strict=True):
        probabilities = np.array([trial.probabilities for trial in runs])
        for name, chosen in (("no speech", ~spoken), ("speech", spoken)):
            centres = probabilities[:, chosen].reshape(-1, 1)
            density = norm.pdf(grid, centres, _BANDWIDTH).mean(axis=0)
            axes.fill_between(grid, density, alpha=0.45, label=name)
        axes.set(title=method, xlabel="probability of speech from D'", ylim=(0, None))
    figure.axes[0].set_ylabel("density, over all seeds")
    figure.axes[0].legend()
    figure.savefig(path, dpi=110)
