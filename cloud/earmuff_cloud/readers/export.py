"""Events as CSV, as JSON Lines and as a table. Each yields one piece of text per page."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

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
    yield _csv([FIELDS])
    for page in pages:
        yield _csv(
            (e.public() | {"device": _as_text(e.device), "label": _as_text(e.label)}).values()
            for e in page
        )


def json_lines(pages: Pages) -> Iterator[str]:
    encoder = msgspec.json.Encoder()
    for page in pages:
        yield encoder.encode_lines([event.public() for event in page]).decode()


def table_lines(pages: Pages) -> Iterator[str]:
    """In local time, with the name last because its width is the least known."""
    header = f"{'start (local)':19}  {'lasted':>8}  {'label':16}  score  device\n"
    for page in pages:
        yield header + "".join(map(_table_line, page))
        header = ""


def _table_line(event: StoredEvent) -> str:
    start = datetime.fromtimestamp(event.start_us / 1e6)
    lasted = "ongoing" if event.ongoing else f"{(event.end_us - event.start_us) / 1e6:.1f} s"
    return (
        f"{start:%Y-%m-%d %H:%M:%S}  {lasted:>8}  {event.label:16}  {event.score:5.2f}"
        f"  {event.device}\n"
    )
