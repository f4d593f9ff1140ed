"""Events as CSV, as JSON Lines and as a table. Each yields one piece of text per page."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from earmuff.text.tables import paged_table
from earmuff_cloud.store.events import FIELDS, StoredEvent

Pages = Iterable[list[StoredEvent]]


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _csv(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def csv_text(pages: Pages) -> Iterator[str]:
    yield _csv([[*FIELDS, "seconds"]])
    for page in pages:
        yield _csv(map(_csv_cells, page))


def _csv_cells(event: StoredEvent) -> list[Any]:
    fields = event.public() | {"device": _as_text(event.device), "label": _as_text(event.label)}
    return [*fields.values(), event.seconds]


def json_lines(pages: Pages) -> Iterator[str]:
    encoder = msgspec.json.Encoder()
    for page in pages:
        yield encoder.encode_lines([event.public() for event in page]).decode()


def table_lines(pages: Pages) -> Iterator[str]:
    """With the name last, because its width is the least known."""
    return paged_table(list(map(_cells, page)) for page in pages)


def _cells(event: StoredEvent) -> dict[str, str]:
    return {
        "start (local)": f"{datetime.fromtimestamp(event.start_us / 1e6):%Y-%m-%d %H:%M:%S}",
        "lasted": "ongoing" if event.ongoing else f"{event.seconds:.1f} s",
        "label": event.label,
        "score": f"{event.score:.2f}",
        "device": event.device,
    }
