"""What a source has lately heard, for its owner. It stays in memory, and is never sent."""

import threading
import time
from collections import deque
from dataclasses import dataclass
from itertools import compress

import numpy as np
from msgspec import Struct

from earmuff.arrays import Codes, Floats
from earmuff.bundle import Bundle
from earmuff.embedder import Heard
from earmuff.explanation import Course, explain
from earmuff.pipeline.classifier import code_dtype, heard
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER
from earmuff.pipeline.heads import REACH
from earmuff.text.names import plain_name

MINUTES = 10
_WINDOWS = round(MINUTES * 60 / HOP_SECONDS)
_EVENTS, _EVENT_WINDOWS = 20, 120


class Occurrence(Struct):
    """An event, with the time of day at which its first code was known, and its best score."""

    label: str
    time: float
    seconds: float = HOP_SECONDS
    score: float = 0


@dataclass
class _Latest:
    occurrence: Occurrence
    first: int
    last: int
    kept: int
    windows: list[tuple[Floats, Floats]]


class History:
    """Hidden vectors tell of speech, so only those of each class's latest event are kept."""

    def __init__(self, bundle: Bundle) -> None:
        self._bundle, self._lock = bundle, threading.Lock()
        self._codes: Codes = np.zeros(_WINDOWS, code_dtype(bundle))
        self._scores = np.zeros((_WINDOWS, len(bundle.labels)), np.float32)
        self._windows = 0
        self._events: deque[Occurrence] = deque(maxlen=_EVENTS)
        self._recent: deque[tuple[int, Floats, Floats]] = deque(maxlen=REACH + 1)
        self._latest: dict[str, _Latest] = {}

    def add(self, batch: Heard) -> None:
        labels, members = self._bundle.labels, heard(self._bundle, batch.codes, batch.scores)
        with self._lock:
            for code, scores, vector, named in zip(*batch, members.tolist(), strict=True):
                place = self._windows % _WINDOWS
                self._codes[place], self._scores[place] = code, scores
                for label in compress(labels, named):
                    if label != OTHER:
                        self._extend(label, scores)
                self._recent.append((self._windows, scores, vector))
                for latest in self._latest.values():
                    if latest.last == self._windows and len(latest.windows) < _EVENT_WINDOWS:
                        fresh = [w[1:] for w in self._recent if w[0] > latest.kept]
                        latest.windows, latest.kept = latest.windows + fresh, self._windows
                self._windows += 1

    def scores(self) -> list[float]:
        """Each label's, in the latest window."""
        return self._scores[(self._windows - 1) % _WINDOWS].tolist()

    def events(self) -> list[Occurrence]:
        """The newest first."""
        with self._lock:
            return list(self._events)

    def explain(self, minutes: float) -> list[Course]:
        with self._lock:
            count = min(max(round(min(minutes, MINUTES) * 60 / HOP_SECONDS), 1), self._windows)
            places = np.arange(self._windows - count, self._windows) % _WINDOWS
            codes, scores = self._codes[places], self._scores[places]
        return explain(self._bundle, codes, scores) if count else []

    def last_event(
        self, name: str
    ) -> tuple[Occurrence, list[list[float]], list[list[float]]] | None:
        """With the scores and the hidden vectors of its first minute, from 2 s before it."""
        with self._lock:
            for label, latest in self._latest.items():
                if plain_name(label) == name:
                    scores, vectors = (
                        np.array(a).tolist() for a in zip(*latest.windows, strict=True)
                    )
                    return latest.occurrence, scores, vectors
        return None

    def _extend(self, label: str, scores: Floats) -> None:
        score = scores[self._bundle.labels.index(label)]
        latest, window = self._latest.get(label), self._windows
        if not latest or window - latest.last > self._bundle.rule(label).join_windows + 1:
            latest = _Latest(Occurrence(label, time.time()), window, window, -1, [])
            self._latest[label] = latest
            self._events.appendleft(latest.occurrence)
        event, latest.last = latest.occurrence, window
        event.seconds = (window - latest.first + 2) * HOP_SECONDS
        event.score = max(event.score, round(float(score), 4))
