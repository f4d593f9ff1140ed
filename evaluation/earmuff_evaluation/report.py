"""An evaluation as tables for a terminal."""

import click

from earmuff.text.tables import Rows, table
from earmuff_evaluation.evaluation import Alarms, Evaluation
from earmuff_evaluation.intervals import Estimate

_MOST_NAMED = 12


def print_evaluation(result: Evaluation) -> None:
    print(
        f"{result.model} on {result.split}: {result.clips} clips, {result.speakers} speakers,"
        f" {result.seeds} seeds, degradation: {result.degradation}"
    )
    if result.contaminated:
        click.secho(
            "CONTAMINATED: by its recipe, the model may have been trained on these clips of"
            f" {', '.join(result.contaminated_datasets)}, so do not trust its figures.",
            fg="red",
        )
    if others := result.labels_as_other:
        more = f" and {len(others) - _MOST_NAMED} more" if len(others) > _MOST_NAMED else ""
        print(f"Scored as other: {', '.join(others[:_MOST_NAMED])}{more}")
    if not result.speakers:
        print("No speech in the data: add some with --data for the figures that need it.")
    tables = [_conditions(result), _classes(result), _confusion(result)]
    if result.speech_alarms:
        tables.append(_alarms("speech alone", result.speech_alarms))
    for rows in [*tables, _alarms("empty room", result.empty_room_alarms)]:
        print(f"\n{table(rows)}")


def _conditions(result: Evaluation) -> Rows:
    return [
        {"condition": name, "accuracy": _figure(scores.accuracy), "recall": _figure(scores.recall)}
        | {"false alarms": _figure(scores.false_alarms)}
        for name, scores in result.conditions.items()
    ]


def _classes(result: Evaluation) -> Rows:
    return [
        {"class": name, "clips": scores.clips, "recall": _figure(scores.recall)}
        | {"precision": _figure(scores.precision)}
        for name, scores in result.classes.items()
    ]


def _confusion(result: Evaluation) -> Rows:
    return [
        {"played \\ heard": f"{index:2} {truth}"}
        | {str(column): count or "." for column, count in enumerate(heard.values())}
        for index, (truth, heard) in enumerate(result.confusion.items())
    ]


def _alarms(title: str, rows: dict[str, Alarms]) -> Rows:
    return [
        {title: name, "alarms an hour": _figure(row.per_hour, 1), "hours": f"{row.hours:.3f}"}
        | {"labels": ", ".join(f"{label} {count}" for label, count in row.labels.items()) or "none"}
        for name, row in rows.items()
    ]


def _figure(estimate: Estimate | None, digits: int = 3) -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:.{digits}f} ({estimate.low:.{digits}f}-{estimate.high:.{digits}f})"
