"""CSV files as people and spreadsheets save them."""

import csv
import io
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import charset_normalizer

from earmuff.errors import EarmuffError
from earmuff.text.names import plain_name

COLUMNS = {
    "path": ("path", "filepath", "file", "filename", "fname", "audiopath", "audiofile", "audio"),
    "label": ("label", "category", "class", "classname", "labels"),
    "speaker": ("speaker", "speakerid"),
    "source": ("source", "srcfile", "recording"),
    "sex": ("sex", "gender"),
    "text": ("text", "transcript"),
    **{name: (name,) for name in ("split", "dataset", "fold", "raised", "voices")},
}
"""Each column, and its headings without case, spaces or punctuation. The first present is used."""

LARGEST_BYTES = 256 << 20
_HEADER_WITHIN_ROWS = 50


class NoHeader(EarmuffError):
    """The file is not a table of recordings."""


@dataclass(frozen=True)
class CsvRow:
    table: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def error(self, problem: str) -> EarmuffError:
        return EarmuffError(f"{self.table}, line {self.line}: {problem}")

    def required(self, column: str) -> str:
        if not self[column]:
            raise self.error(f"has no {column}; fill it in, or delete the row")
        return self[column]


def read_table(
    path: Path,
    columns: Mapping[str, tuple[str, ...]] = COLUMNS,
    required: Sequence[set[str]] = ({"path", "label"}, {"path", "speaker"}),
) -> list[CsvRow]:
    """The rows under the header, with stripped cells, and without empty rows or comments.

    The header is the first row that has all the columns of one of the `required` sets.
    """
    if path.stat().st_size > LARGEST_BYTES:
        raise EarmuffError(f"{path}: is over {LARGEST_BYTES >> 20} MB; divide it into several")
    encodings = ["utf_8", "utf_16", "cp1252"]
    decoded = charset_normalizer.from_path(path, cp_isolation=encodings, threshold=1).best()
    text = unicodedata.normalize("NFC", str(decoded or ""))
    for delimiter in ",;\t|":
        records = _records(path, text, delimiter)
        for _, header in islice(records, _HEADER_WITHIN_ROWS):
            places = _places(header, columns)
            if any(names <= places.keys() for names in required):
                return list(_rows(path, records, header, places))
    raise NoHeader(
        f"{path}: found no header; save it as CSV with the columns path and label for sounds,"
        " or path and speaker for speech"
    )


_Records = Iterator[tuple[int, list[str]]]


def _records(path: Path, text: str, delimiter: str) -> _Records:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise EarmuffError(f"{path}, line {reader.line_num}: {error}; check its quotes") from error


def _places(header: list[str], columns: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    names = [plain_name(cell).replace("_", "") for cell in header]
    return {
        column: names.index(heading)
        for column, headings in columns.items()
        for heading in reversed(headings)
        if heading in names
    }


def _rows(
    path: Path, records: _Records, header: list[str], places: dict[str, int]
) -> Iterator[CsvRow]:
    for line, cells in records:
        comment = "".join(cells[:1]).startswith("#") and not any(cells[1:])
        if comment or cells == header or not any(cell.strip("-:=` \x1a") for cell in cells):
            continue
        row = CsvRow(path, line, {name: "".join(cells[i : i + 1]) for name, i in places.items()})
        if any(cells[len(header) :]):
            raise row.error("has more cells than the header; quote a cell that holds a separator")
        if "\n" in row["path"] + row["label"] + row["speaker"]:
            raise row.error("a cell runs over several lines; check its quotes")
        yield row
