"""The times at which speech was played to a device."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from earmuff.errors import EarmuffError
from earmuff_data.datasets.tables import CsvRow, NoHeader, read_table

_COLUMNS = {
    "start": ("start", "onset", "begin"),
    "end": ("end", "offset", "stop"),
    "speaker": ("speaker", "speakerid"),
}


@dataclass(frozen=True)
class Turn:
    """Seconds from the start of the capture's first window."""

    start: float
    end: float
    speaker: str


def read_turns(path: Path) -> list[Turn]:
    try:
        rows = read_table(path, _COLUMNS, [set(_COLUMNS)])
    except NoHeader as error:
        raise EarmuffError(
            f"{path}: found no header; save it as CSV with the columns start, end and speaker"
        ) from error
    commas = [(row, row[name]) for row in rows for name in ("start", "end") if "," in row[name]]
    if commas and all(re.fullmatch(r"[1-9]\d{0,2},\d{3}", text) for _, text in commas):
        row, text = commas[0]
        raise row.error(f"{text} may be thousands or a fraction; write times like 1234.5")
    return [_turn(row) for row in rows]


def _turn(row: CsvRow) -> Turn:
    try:
        start, end = (float(row.required(name).replace(",", ".")) for name in ("start", "end"))
    except ValueError as error:
        raise row.error("start and end must be numbers of seconds, such as 12.5") from error
    if not 0 <= start < end < math.inf:
        raise row.error(f"runs from {start:g} to {end:g} s; it must start from 0, and end later")
    return Turn(start, end, row.required("speaker").casefold())
