"""Tables in padded Markdown, which reads as well in a terminal as in the docs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

Rows = Sequence[Mapping[str, object]]
"""Each maps the columns' names to its cells, and may leave some out."""


def table(rows: Rows) -> str:
    return "".join(paged_table([rows])).rstrip("\n")


def paged_table(pages: Iterable[Rows]) -> Iterator[str]:
    """One piece of text for each page, as it comes. The first page names the columns."""
    names: list[str] = []
    for page in filter(None, pages):
        if first := not names:
            names = list(dict.fromkeys(name for row in page for name in row))
            page, widths = [{name: name for name in names}, *page], [0] * len(names)
        lines = [[_cell(row.get(name, "")) for name in names] for row in page]
        widths = [max(width, *(len(line[i]) for line in lines)) for i, width in enumerate(widths)]
        if first:
            lines.insert(1, ["-" * width for width in widths])
        yield "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def _cell(value: object) -> str:
    return str(value).replace("|", r"\|").replace("\n", " ")
