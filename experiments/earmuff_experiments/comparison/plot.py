"""The figure of the trade-off: a row of panels for each group, and a column for each leak."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from earmuff_attacker.audit.groups import grouped
from earmuff_evaluation.intervals import Estimate
from earmuff_experiments.comparison.variants import Variant

Figures = dict[str, Estimate]
ACCURACY = "accuracy"
LEAKS = {
    "event_under": "AUC, speech 5 dB under an event",
    "event_over": "AUC, speech 5 dB over an event",
    "quiet": "AUC, speech in a quiet room",
}
_MARKERS = "osD^v<>P"


def plot(results: Sequence[tuple[Variant, Figures]], stem: Path) -> None:
    """Each row also has the methods in grey, to compare with."""
    groups = grouped(results, lambda result: result[0].group)
    figure = Figure(figsize=(11, 2.6 * len(groups)), layout="constrained")
    grid = figure.subplots(len(groups), len(LEAKS), sharex=True, sharey=True, squeeze=False)
    for panels, (group, own) in zip(grid, groups.items(), strict=True):
        for axes, leak in zip(panels, LEAKS.values(), strict=True):
            axes.axvline(0.5, color="0.7", linestyle=":")
            axes.set(xlabel=leak, ylabel="balanced accuracy", xlim=(0.45, 1.03))
            axes.label_outer()
            for _, figures in (one for one in groups.get("methods", []) if leak in one[1]):
                axes.plot(figures[leak].value, figures[ACCURACY].value, ".", color="0.75")
            for number, (variant, figures) in enumerate(own):
                if leak in figures:
                    x, y = figures[leak], figures[ACCURACY]
                    bars = [[[abs(e.value - e.low)], [abs(e.high - e.value)]] for e in (y, x)]
                    marker = _MARKERS[number % len(_MARKERS)]
                    axes.errorbar(
                        x.value, y.value, *bars, marker, linewidth=0.6, label=variant.name
                    )
        panels[-1].legend(title=group, loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    for suffix in (".png", ".pdf"):
        figure.savefig(stem.with_suffix(suffix), dpi=90)
