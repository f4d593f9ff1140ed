"""Tables of results, as Markdown for people and as records for programs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from earmuff.text.tables import table


@dataclass(frozen=True)
class Number:
    """A value, how to format it, and what follows its ± sign."""

    value: float
    spec: str = ".2f"
    spread: float | None = None

    def __str__(self) -> str:
        spread = "" if self.spread is None else f" ± {self.spread:{self.spec.lstrip('+')}}"
        return f"{self.value:{self.spec}}{spread}"


def mean_and_deviation(values: Sequence[float]) -> Number:
    spread = float(np.std(values, ddof=1)) if len(values) > 1 else None
    return Number(float(np.mean(values)), spread=spread)


Row = dict[str, str | Number]


@dataclass(frozen=True)
class Table:
    """A row may leave out columns. `name` is the table's in records and file names."""

    name: str
    title: str
    note: str
    rows: list[Row]

    def markdown(self) -> str:
        return f"### {self.title}\n\n{self.note}\n\n{table(self.rows)}\n"

    def records(self) -> list[dict[str, Any]]:
        return [{"table": self.name} | _record(row) for row in self.rows]


def _record(row: Row) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for column, cell in row.items():
        record[column] = cell.value if isinstance(cell, Number) else cell
        if isinstance(cell, Number) and cell.spread is not None:
            record[f"{column} spread"] = cell.spread
    return record
