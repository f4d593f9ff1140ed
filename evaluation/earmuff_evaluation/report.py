"""An evaluation as tables for a terminal."""

import click

from earmuff.text.tables import Rows, table
from earmuff_evaluation.evaluation import Evaluation
from earmuff_evaluation.figures.false_events import FalseEvents
from earmuff_evaluation.figures.fixed_rate import FixedRate
from earmuff_evaluation.intervals import Estimate
from earmuff_evaluation.scenes.clips import MAIN_CONDITIONS

_MOST_NAMED = 12


def print_evaluation(result: Evaluation) -> None:
    print(
        f"{result.model} on {result.split}: {result.clips} clips, {result.speakers} speakers,"
        f" {result.rooms} measured rooms, {result.seeds} seeds,"
        f" degradation: {result.degradation}"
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
    tables = {
        **(_fixed_rate(result.fixed_rate) if result.fixed_rate else {}),
        "False events, with the thresholds that ship": _events("background", result.false_events),
        "Smoke alarms": _smoke_alarms(result),
        "A smoke alarm, and a class that is named without it": _two_sounds(result),
        "Clips under each condition": _conditions(result),
        "Clips without speech": _classes(result),
        "Confusion without speech": _confusion(result),
        "Speech alone": _events("voices", result.speech_alarms),
        "Empty rooms": _events("noise", result.empty_room_alarms),
    }
    for title, rows in tables.items():
        if rows:
            print(f"\n{title}\n\n{table(rows)}")
    if result.peer:
        print()
        print_evaluation(result.peer)


def _fixed_rate(found: FixedRate) -> dict[str, Rows]:
    main = [name for name in MAIN_CONDITIONS if name in found.recall]
    means = {"class": "mean", "threshold": ""} | {n: _figure(found.recall[n], 2) for n in main}
    classes = [
        {"class": label, "threshold": f"{found.thresholds[label]:.3f}"}
        | {name: f"{found.classes[name][label]:.2f}" for name in main}
        for label in found.classes["no_speech"]
    ]
    curve = [
        {"false events a class": point.false_events, "an hour": f"{point.per_hour:.1f}"}
        | {name: f"{point.recall[name]:.2f}" for name in main}
        for point in found.curve
    ]
    title = f"Recall at one false event a class in {found.hours:.2f} hours of backgrounds and talk"
    return {title: [means, *classes], "Mean recall at other false rates": curve}


def _smoke_alarms(result: Evaluation) -> Rows:
    return [
        {"alarms": name, "trials": row.trials, "heard": _figure(row.heard, 2)}
        | {"within 8 s": _figure(row.within_8_s, 2), "within 5 s": _figure(row.within_5_s, 2)}
        | {"median s": "-" if row.median_seconds is None else f"{row.median_seconds:.1f}"}
        | {"split": f"{row.split:.2f}"}
        for name, row in result.smoke_alarms.items()
    ]


def _two_sounds(result: Evaluation) -> Rows:
    return [
        {"class": name, "trials": row.trials, "both named": _figure(row.both_named, 2)}
        | {"the alarm": f"{row.alarm_named:.2f}", "the class": f"{row.class_named:.2f}"}
        for name, row in result.two_sounds.items()
    ]


def _conditions(result: Evaluation) -> Rows:
    fixed = result.fixed_rate.recall if result.fixed_rate else {}
    return [
        {"condition": name, "accuracy": _figure(scores.accuracy), "recall": _figure(scores.recall)}
        | {"false alarms": _figure(scores.false_alarms)}
        | {"recall at one false event": _figure(fixed.get(name))}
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


def _events(title: str, rows: dict[str, FalseEvents]) -> Rows:
    return [
        {title: name, "events an hour": _figure(row.per_hour, 1), "hours": f"{row.hours:.3f}"}
        | {"labels": ", ".join(f"{label} {count}" for label, count in row.labels.items()) or "none"}
        for name, row in rows.items()
    ]


def _figure(estimate: Estimate | None, digits: int = 3) -> str:
    if estimate is None:
        return "-"
    return f"{estimate.value:.{digits}f} ({estimate.low:.{digits}f}-{estimate.high:.{digits}f})"
