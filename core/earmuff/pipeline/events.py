"""Joins classified windows into events. Whether a window counts was decided on the device."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from earmuff.bundle import Bundle
from earmuff.pipeline.features import HOP_SECONDS, WINDOW_SECONDS

SCORE_DIGITS = 4


@dataclass(frozen=True)
class Event:
    """A sound, from the start of its first window to the end of its last, with its best score.

    Times are seconds from the start of the recording.
    """

    label: str
    start: float
    end: float
    score: float


class EventTracker:
    """Forms the events of one recording. `open` holds those that a later window may extend."""

    def __init__(self, bundle: Bundle, open_events: Iterable[Event] = ()) -> None:
        self._rule = bundle.manifest.rule
        self.open = {event.label: event for event in open_events}

    def push(self, index: int, scores: Mapping[str, float]) -> list[Event]:
        """Take a window's events by label. Its index may skip. Returns those that are now over."""
        if not (scores or self.open):
            return []
        start = index * HOP_SECONDS
        over = [event for event in self.open.values() if start > self._last_chance(event)]
        for event in over:
            del self.open[event.label]
        for label, score in scores.items():
            score = round(score, SCORE_DIGITS)
            first = self.open.get(label) or Event(label, start, start, score)
            end = start + WINDOW_SECONDS
            self.open[label] = Event(label, first.start, end, max(first.score, score))
        return over

    def close(self) -> list[Event]:
        """End the recording, and return the events that were still open."""
        over, self.open = list(self.open.values()), {}
        return over

    def _last_chance(self, event: Event) -> float:
        """The start of the last window that would still join the event."""
        return event.end - WINDOW_SECONDS + (self._rule(event.label).join_windows + 1) * HOP_SECONDS
