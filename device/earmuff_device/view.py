"""What the device hears, for its own terminal. Nothing here is sent, logged or stored."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from earmuff.arrays import Audio, Codes, Floats
from earmuff.bundle import Bundle
from earmuff.pipeline.classifier import class_scores, event_scores
from earmuff.pipeline.gate import OTHER

FLOOR_DB = -80.0
_BAR_CELLS = 30
_EVENTS_SHOWN = 5
_CLASSES_SHOWN = 16


def level_db(audio: Floats) -> float:
    """The RMS against full scale."""
    return max(10 * math.log10(float(np.mean(audio * audio)) + 1e-20), FLOOR_DB)


def bar(share: float, mark: float | None = None) -> str:
    filled = round(min(max(share, 0), 1) * _BAR_CELLS)
    cells = ["#"] * filled + ["."] * (_BAR_CELLS - filled)
    if mark is not None:
        cells[min(round(mark * _BAR_CELLS), _BAR_CELLS - 1)] = "|"
    return "".join(cells)


def level_meter(db: float) -> str:
    return f"{bar(1 - db / FLOOR_DB)} {db:4.0f} dBFS"


@contextmanager
def on_screen(lines: Callable[[], list[str]]) -> Iterator[None]:
    """Keep `lines` at the foot of the terminal, under whatever is written to stderr."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    def render() -> Any:
        return Text("\n".join(lines()), no_wrap=True, overflow="ellipsis")

    console = Console(stderr=True, markup=False, highlight=False)
    with Live(console=console, get_renderable=render, transient=True, redirect_stdout=False):
        yield


class Monitor:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self._level_db = FLOOR_DB
        self.zeros = False
        self._scores = [0.0] * len(bundle.labels)
        self._events: deque[str] = deque(maxlen=_EVENTS_SHOWN)
        self._last_fired: dict[str, int] = {}

    def hear(self, audio: Audio, first: int, codes: Codes, probabilities: Floats | None) -> None:
        """`first` is the number of the first of `codes` in its recording."""
        if len(audio):
            self._level_db = level_db(audio)
        if not len(codes):
            return
        if not first:
            self._last_fired.clear()
        scores = class_scores(self._bundle, codes)
        self._scores = (scores[-1] if probabilities is None else probabilities).tolist()
        for index, labels in enumerate(event_scores(self._bundle, codes), first):
            for label in labels:
                reach = self._bundle.manifest.rule(label).join_windows + 1
                if index - self._last_fired.get(label, -math.inf) > reach:
                    self._events.appendleft(f"{label} {time.strftime('%X')}")
                self._last_fired[label] = index

    def lines(self, link: str, stalled: bool, name: str | None = None) -> list[str]:
        """With a `name`, they are the two lines of one source among several."""
        level = "only zeros: is it muted?" if self.zeros else level_meter(self._level_db)
        level = "capture has stalled" if stalled else level
        events = ", ".join(list(self._events)) or "none yet"
        if name:
            return [f"{name}: {link}", f"  {level}  events: {events}"]
        manifest = self._bundle.manifest
        scored = [row for row in zip(manifest.labels, self._scores, strict=True) if row[0] != OTHER]
        if len(scored) > _CLASSES_SHOWN:
            scored = sorted(scored, key=lambda row: -row[1])[:_CLASSES_SHOWN]
        rows = [("level", level)]
        for label, score in scored:
            rule = manifest.rule(label)
            if manifest.discrete:
                needs = f"needs {rule.threshold:.2f}"
                needs += f", {rule.persistence} in a row" if rule.persistence > 1 else ""
                rows.append((label, f"{bar(score, rule.threshold)} {score:.2f}  {needs}"))
            else:
                rows.append((label, f"{bar(score)} {score:.2f}"))
        rows += [("link", link), ("events", events)]
        width = max(len(name) for name, _ in rows)
        return [f"{name:{width}}  {text}" for name, text in rows]
