"""How accuracy changes under each degradation: the shape that Tables 3, 4 and 5 share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earmuff.pipeline.degradation import Degradation, Method
from earmuff_experiments.papers.tables import Number, Row

METHODS: tuple[Method, ...] = ("drop", "clone", "replace")
DELTAS = (0.5, 0.7, 0.9)
Condition = tuple[Method, float]
CLEAN: Condition = ("none", 0.0)
DEGRADED: tuple[Condition, ...] = tuple((method, delta) for method in METHODS for delta in DELTAS)


def degradation(condition: Condition, frame_ms: int, pool_frames: int) -> Degradation:
    """A shuffle, here, is over the whole clip."""
    return Degradation(*condition, frame_ms, pool_frames, block_frames=0)


@dataclass(frozen=True)
class Series:
    """One classifier's accuracy under each condition, as (runs, epochs), beside the paper's.

    The paper's figures are in percent: the accuracy for `CLEAN`, and else the change from it.
    """

    name: str
    paper: Mapping[Condition, float]
    curves: Mapping[Condition, Sequence[Sequence[float]]]
    has_epochs: bool = True

    def ours(self, condition: Condition) -> dict[str, Number]:
        """At the best epoch and at the last, with the standard error over runs paired by fold."""
        curves, clean = (100 * np.array(self.curves[key]) for key in (condition, CLEAN))
        picks = {"best": (curves.max(1), clean.max(1)), "last": (curves[:, -1], clean[:, -1])}
        if not self.has_epochs:
            picks = {"ours": picks["last"]}
        figures = {}
        for name, (runs, base) in picks.items():
            values = runs if condition == CLEAN else runs - base
            error = float(values.std(ddof=1) / np.sqrt(len(values)))
            figures[name] = Number(float(values.mean()), _spec(condition, 1), error)
        return figures


def published(clean: float, *changes: Sequence[float]) -> dict[Condition, float]:
    """From a table as printed: a row of three deltas for each of drop, clone and replace."""
    flat = [change for row in changes for change in row]
    return {CLEAN: clean} | dict(zip(DEGRADED, flat, strict=True))


def rows(series: Sequence[Series]) -> list[Row]:
    table: list[Row] = []
    for condition in series[0].curves:
        method, delta = condition
        row: Row = {"degradation": f"{method} {delta:.0%}" if delta else method}
        for one in series:
            prefix = f"{one.name}: " if len(series) > 1 else ""
            if condition in one.paper:
                row[f"{prefix}paper"] = Number(one.paper[condition], _spec(condition, 2))
            row |= {prefix + name: figure for name, figure in one.ours(condition).items()}
        table.append(row)
    return table


def _spec(condition: Condition, decimals: int) -> str:
    return f"{'' if condition == CLEAN else '+'}.{decimals}f"
