"""Events an hour that talk alone raises, in all and for each dataset."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv

from earmuff.bundle import Bundle
from earmuff.pipeline.classifier import CONTEXT_WINDOWS
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import class_bits
from earmuff.report.results import Rate, TalkEvents
from earmuff_attacker.audit.groups import grouped
from earmuff_attacker.audit.judgement import status
from earmuff_attacker.audit.measure import shares
from earmuff_attacker.audit.playback import Observation
from earmuff_attacker.audit.protocol import MOST_REPEATS, Limit
from earmuff_attacker.audit.scenes import Topic
from earmuff_evaluation.intervals import bootstrap

_ONE_DATASET = Limit(3, strict=True)
_LEAST_DISTINCT_HOURS, _LEAST_PLAYED_HOURS = 0.5, 1.5  # for a dataset to be held to that limit


@dataclass(frozen=True)
class Talk:
    """One household's `hours` of talk, made of `distinct_hours`. `events` is (classes,) by run."""

    dataset: str
    hours: float
    distinct_hours: float
    events: dict[str, NDArray]


def count_talk(runs: Mapping[str, Sequence[Observation]], bundle: Bundle) -> list[Talk]:
    """Every run heard the same scenes."""
    talks, scenes = [], zip(*runs.values(), strict=True)
    for own in grouped(scenes, lambda versions: versions[0].mark.speaker).values():
        mark = own[0][0].mark
        if mark.household:
            counts = np.sum([[_events(seen, bundle) for seen in scene] for scene in own], axis=0)
            hours = len(own) * len(mark.stretch) * HOP_SECONDS / 3600
            dataset, distinct = mark.household.clips[0].dataset, mark.household.seconds / 3600
            talks.append(Talk(dataset, hours, distinct, dict(zip(runs, counts, strict=True))))
    return talks


def _events(seen: Observation, bundle: Bundle) -> list[int]:
    """For each class, what the scene has and its twin lacks, joined as the cloud would.

    Tokens that come close together are one event, which counts for the first of them.
    """
    empty, spoken = (codes[seen.mark.stretch] for codes in seen.codes)
    if codebook := bundle.manifest.codebook:
        windows = np.flatnonzero((spoken > 0) & (spoken != empty))
        first = windows[np.diff(windows, prepend=-np.inf) > CONTEXT_WINDOWS]
        return np.bincount(spoken[first] - 1, minlength=len(codebook.sounds)).tolist()
    added = (np.flatnonzero(spoken & ~empty & bit) for bit in class_bits(len(bundle.labels))[1:])
    gaps = (bundle.manifest.rule(label).join_windows + 1 for label in bundle.labels[1:])
    return [
        int((np.diff(windows, prepend=-np.inf) > gap).sum())
        for windows, gap in zip(added, gaps, strict=True)
    ]


def talk_events(topic: Topic, talks: Sequence[Talk], labels: Sequence[str]) -> Iterator[TalkEvents]:
    """All the talk, and then each dataset's, the worst first.

    Some voices are harder than others, such as children's. So the worst dataset that is held to a
    limit of its own is left out of the rest, if it is the smaller part of the talk.
    """

    def row(dataset: str, own: Sequence[Talk], limit: Limit | None, apart: str = "") -> TalkEvents:
        runs = {run: _rate(own, run) for run in own[0].events}
        figures = [(rate.events_an_hour, rate.low, rate.high) for rate in runs.values()]
        events = np.sum([list(talk.events.values()) for talk in own], axis=(0, 1))
        return TalkEvents(
            topic=topic.name,
            title=topic.title,
            dataset=dataset,
            without=apart,
            hours=round(sum(talk.hours for talk in own), 2),
            distinct_hours=round(sum(talk.distinct_hours for talk in own), 2),
            runs=runs,
            limit=limit.value if limit else None,
            strict=bool(limit and limit.strict),
            status=status(figures, limit, chance=0),
            classes=shares(events, labels),
        )

    def limit(own: Sequence[Talk]) -> Limit | None:
        varied = sum(talk.distinct_hours for talk in own) >= _LEAST_DISTINCT_HOURS
        return _ONE_DATASET if varied and sum(t.hours for t in own) >= _LEAST_PLAYED_HOURS else None

    datasets = grouped(talks, lambda talk: talk.dataset)
    rows = [row(name, own, limit(own)) for name, own in datasets.items() if len(datasets) > 1]
    rows.sort(key=lambda one: -one.worst)
    worst, hours = next((one for one in rows if one.limit), None), sum(t.hours for t in talks)
    apart = worst.dataset if worst and worst.worst and worst.hours < hours / 2 else ""
    yield row("", [talk for talk in talks if talk.dataset != apart], topic.talk_events, apart)
    yield from rows


def _rate(talks: Sequence[Talk], run: str) -> Rate:
    """The interval spans two: one that resamples households, and the exact Poisson one."""
    events, hours = np.array([(talk.events[run].sum(), talk.hours) for talk in talks]).T
    rate = bootstrap(lambda weights: (weights @ events) / (weights @ hours), range(len(talks)))
    evidence = sum(min(talk.hours, MOST_REPEATS * talk.distinct_hours) for talk in talks)
    count = rate.value * evidence
    low = gammaincinv(count, 0.025) / evidence if count else 0
    high = gammaincinv(count + 1, 0.975) / evidence
    figures = rate.value, min(rate.low, low), max(rate.high, high)
    return Rate(*(round(float(figure), 3) for figure in figures))
