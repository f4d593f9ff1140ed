"""Pictures of Table 1 and of Tables 3 to 5."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from earmuff_experiments.papers.liang.changes import DELTAS, METHODS, Series
from earmuff_experiments.papers.tables import Number, Table


def plot_word_errors(table: Table, path: Path) -> None:
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    axes = figure.subplots()
    columns = [name for name in table.rows[0] if name.endswith(("listeners", ": capped"))]
    width = 0.8 / len(columns)
    for number, column in enumerate(columns):
        cells = [row.get(column) for row in table.rows]
        heights = [cell.value if isinstance(cell, Number) else np.nan for cell in cells]
        places = np.arange(len(cells)) - 0.4 + (number + 0.5) * width
        axes.bar(places, heights, width, label=column.removesuffix(": capped"))
    axes.set_xticks(range(len(table.rows)), [str(row["degradation"]) for row in table.rows])
    axes.set(title=table.title, ylabel="word error rate, capped")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside lower center", ncols=len(columns))
    figure.savefig(path, dpi=110)


def plot_changes(title: str, series: Sequence[Series], path: Path) -> None:
    """A panel for each classifier: ours at its best epoch, with the paper's dashed beside it."""
    figure = Figure(figsize=(2.5 + 3.5 * len(series), 3.4), layout="constrained")
    panels = figure.subplots(1, len(series), sharey=True, squeeze=False)[0]
    percents = 100 * np.array(DELTAS)
    for axes, one in zip(panels, series, strict=True):
        axes.axhline(0, color="0.8", linewidth=1)
        for number, method in enumerate(METHODS):
            ours = [next(iter(one.ours((method, delta)).values())) for delta in DELTAS]
            values, errors = [n.value for n in ours], [n.spread or 0 for n in ours]
            colour, places = f"C{number}", percents + number - 1
            axes.errorbar(places, values, errors, marker="o", color=colour, label=method)
            axes.plot(places, [one.paper[method, delta] for delta in DELTAS], "--x", color=colour)
        axes.set(title=one.name, xlabel="frames degraded (%)", xticks=percents)
    panels[0].set_ylabel("change of accuracy (points)")
    paper = Line2D([], [], color="0.3", linestyle="--", marker="x", label="the paper's")
    handles = [*panels[0].get_legend_handles_labels()[0], paper]
    figure.legend(handles=handles, loc="outside right center")
    figure.suptitle(title)
    figure.savefig(path, dpi=110)
