"""An evaluation as tables for a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table

from earmuff_evaluation.evaluation import Alarms, Evaluation
from earmuff_evaluation.intervals import Estimate

_MOST_NAMED = 12


def print_evaluation(result: Evaluation) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    console.print(
        f"{result.model} on {result.split}: {result.clips} clips, {result.speakers} speakers,"
        f" {result.seeds} seeds, degradation: {result.degradation}"
    )
    if result.contaminated:
        console.print(
            "CONTAMINATED: by its recipe, the model may have been trained on these clips of"
            f" {', '.join(result.contaminated_datasets)}, so do not trust its figures.",
            style="bold red",
        )
    if others := result.labels_as_other:
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        console.print(f"Scored as other: {', '.join(others[:_MOST_NAMED])}{more}")
    if not result.speakers:
        console.print("No speech in the data: add some with --data for the figures that need it.")
    tables = [_conditions(result), _classes(result), _confusion(result)]
    if result.speech_alarms:
        tables.append(_alarms("speech alone", result.speech_alarms))
    for table in [*tables, _alarms("empty room", result.empty_room_alarms)]:
        console.print()
        console.print(table)


def _conditions(result: Evaluation) -> Table:
    table = _table("condition", "accuracy", "recall", "false alarms")
    for name, scores in result.conditions.items():
        table.add_row(name, *map(_figure, (scores.accuracy, scores.recall, scores.false_alarms)))
    return table


def _classes(result: Evaluation) -> Table:
    table = _table("class", "clips", "recall", "precision")
    for name, scores in result.classes.items():
        table.add_row(name, str(scores.clips), _figure(scores.recall), _figure(scores.precision))
    return table


def _confusion(result: Evaluation) -> Table:
    table = _table("played \\ heard", *map(str, range(len(result.confusion))))
    table.padding = 0
    for index, (truth, heard) in enumerate(result.confusion.items()):
        table.add_row(f"{index:2} {truth}", *(str(count or ".") for count in heard.values()))
    return table


def _alarms(title: str, rows: dict[str, Alarms]) -> Table:
    table = _table(title, "alarms an hour", "hours", "labels")
    for name, row in rows.items():
        raised = ", ".join(f"{label} {count}" for label, count in row.labels.items())
        table.add_row(name, _figure(row.per_hour, 1), f"{row.hours:.3f}", raised or "none")
    return table


def _table(first: str, *others: str) -> Table:
    table = Table(first, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in others:
        table.add_column(name, justify="right")
    return table


def _figure(estimate: Estimate | None, digits: int = 3) -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:.{digits}f} ({estimate.low:.{digits}f}-{estimate.high:.{digits}f})"
