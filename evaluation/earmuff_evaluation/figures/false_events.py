"""Events an hour where none was played, with the thresholds that ship."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from earmuff_evaluation.intervals import Estimate, rate
from earmuff_evaluation.scenes.backgrounds import (
    KINDS,
    OTHER_SOUNDS,
    TALK,
    TALK_MEASURED,
    TALK_SIMULATED,
)
from earmuff_evaluation.trials import Trial

_URGENT = ("alarm", "glass_break", "gun_shot")


@dataclass(frozen=True)
class FalseEvents:
    """Over all seeds. `labels` counts each class's events, and `classes` has them an hour."""

    per_hour: Estimate
    hours: float
    labels: dict[str, int]
    classes: dict[str, float]


def false_events(
    trials: Sequence[Trial], repeats: int, counts: Callable[[str], bool] = lambda label: True
) -> FalseEvents:
    events = [Counter({k: n for k, n in t.events.items() if counts(k)}) for t in trials]
    hours, sources = [t.case.hours for t in trials], [t.case.source for t in trials]
    labels = dict(sum(events, Counter()).most_common())
    per_hour = rate([some.total() for some in events], hours, sources, repeats)
    return FalseEvents(per_hour, sum(hours), labels, {k: n / sum(hours) for k, n in labels.items()})


def by_group(groups: Mapping[str, Sequence[Trial]], repeats: int) -> dict[str, FalseEvents]:
    return {name: false_events(trials, repeats) for name, trials in groups.items() if trials}


def of_kind(trials: Sequence[Trial], *kinds: str) -> list[Trial]:
    return [trial for trial in trials if trial.case.condition in kinds]


def by_background(trials: Sequence[Trial], seeds: int) -> dict[str, FalseEvents]:
    """Each kind, each `kind/dataset`, and two sums."""
    groups = {}
    for kind in (*KINDS, OTHER_SOUNDS, TALK, TALK_MEASURED):
        groups[kind] = some = of_kind(trials, kind)
        for dataset in sorted({trial.case.dataset for trial in some}):
            groups[f"{kind}/{dataset}"] = [t for t in some if t.case.dataset == dataset]
    found = by_group(groups, seeds)
    if some := of_kind(trials, "households", "crowds"):
        found["households_and_crowds_but_beep"] = false_events(some, seeds, "beep".__ne__)
    if some := of_kind(trials, "music", "households", "crowds", TALK):
        found["urgent"] = false_events(some, seeds, _URGENT.__contains__)
    return found


def by_voice(trials: Sequence[Trial], seeds: int) -> dict[str, FalseEvents]:
    dry = of_kind(trials, TALK)
    groups = {
        "all": dry,
        "ordinary": [trial for trial in dry if not trial.case.raised],
        "raised": [trial for trial in dry if trial.case.raised],
        "room": of_kind(trials, TALK_SIMULATED),
    }
    return by_group(groups, seeds)
