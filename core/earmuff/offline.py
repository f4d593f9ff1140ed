"""The device's and the cloud's logic in one process, block by block, so that memory stays flat."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np

from earmuff.arrays import Audio, Codes
from earmuff.bundle import Bundle
from earmuff.embedder import Embedder, Heard
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import Context, event_scores, heard
from earmuff.pipeline.degradation import Degrade
from earmuff.pipeline.events import SCORE_DIGITS, Event, EventTracker
from earmuff.pipeline.features import HOP_SECONDS


@dataclass(frozen=True)
class Window:
    """The second from `start`, and the score of each label before any threshold.

    `labels` has every class that the cloud hears in it, or only `other`. `label` is their best.
    """

    start: float
    label: str
    scores: dict[str, float]
    labels: list[str]


def stream_codes(
    bundle: Bundle,
    blocks: Iterable[Audio],
    degrade: Degrade = None,
    only: Collection[str] | None = None,
) -> Iterator[Codes]:
    return (batch.codes for batch in stream_heard(bundle, blocks, degrade, only))


def stream_heard(
    bundle: Bundle,
    blocks: Iterable[Audio],
    degrade: Degrade = None,
    only: Collection[str] | None = None,
    seed: int | None = None,
) -> Iterator[Heard]:
    """As on a device, a recording that breaks off ends there. Its error comes after its codes."""
    embedder, nothing = Embedder(bundle, degrade, seed, only), np.zeros(0, np.float32)
    try:
        for block in blocks:
            yield embedder.hear(block)
    except EarmuffError:
        yield embedder.hear(nothing, last=True)
        raise
    yield embedder.hear(nothing, last=True)


def stream_windows(bundle: Bundle, batches: Iterable[Heard]) -> Iterator[Window]:
    index = 0
    for codes, given, _ in batches:
        scores = given.astype(float)
        if bundle.manifest.sends_sets:  # in place of the probability of speech
            scores[:, 0] = 1 - scores[:, 1:].max(axis=1)
        rounded = scores.round(SCORE_DIGITS).tolist()
        for row, members in zip(rounded, heard(bundle, codes, given).tolist(), strict=True):
            named = dict(zip(bundle.labels, row, strict=True))
            labels = list(compress(bundle.labels, members))
            yield Window(index * HOP_SECONDS, max(labels, key=named.__getitem__), named, labels)
            index += 1


def stream_events(bundle: Bundle, batches: Iterable[Codes]) -> Iterator[Event]:
    """Events in the order of their starts, each as soon as it and all before it are over."""
    tracker, context, index = EventTracker(bundle), Context(bundle), 0
    over: list[Event] = []
    try:
        for codes in batches:
            for scores in event_scores(bundle, context.push(codes)):
                over += tracker.push(index, scores)
                index += 1
            first_open = min(map(_start, tracker.open.values()), default=np.inf)
            yield from sorted((event for event in over if event.start < first_open), key=_start)
            over = [event for event in over if event.start >= first_open]
    except EarmuffError:
        yield from sorted(over + tracker.close(), key=_start)
        raise
    yield from sorted(over + tracker.close(), key=_start)


def _start(event: Event) -> float:
    return event.start
