"""What the device hears, for its own terminal. Nothing here is sent, logged or stored."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from earmuff.arrays import Audio, Floats
from earmuff.bundle import Bundle
from earmuff.embedder import Heard
from earmuff.pipeline.gate import OTHER
from earmuff_device.history import History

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
    def __init__(self, bundle: Bundle, shown: bool) -> None:
        self._bundle, self._shown = bundle, shown
        self._level_db = FLOOR_DB
        self.zeros = False
        self.history = History(bundle)

    def hear(self, audio: Audio, heard: Heard) -> None:
        if len(audio) and self._shown:
            self._level_db = level_db(audio)
        if len(heard.codes):
            self.history.add(heard)

    def lines(self, link: str, stalled: bool, name: str | None = None) -> list[str]:
        """With a `name`, they are the two lines of one source among several."""
        level = "only zeros: is it muted?" if self.zeros else level_meter(self._level_db)
        level = "capture has stalled" if stalled else level
        latest = self.history.events()[:_EVENTS_SHOWN]
        events = ", ".join(
            f"{e.label} {time.strftime('%X', time.localtime(e.time))}" for e in latest
        )
        events = events or "none yet"
        if name:
            return [f"{name}: {link}", f"  {level}  events: {events}"]
        manifest, scores = self._bundle.manifest, self.history.scores()
        scored = [row for row in zip(manifest.labels, scores, strict=True) if row[0] != OTHER]
        if len(scored) > _CLASSES_SHOWN:
            scored = sorted(scored, key=lambda row: -row[1])[:_CLASSES_SHOWN]
        rows = [("level", level)]
        for label, score in scored:
            rule = self._bundle.rule(label)
            if manifest.gated:
                needs = f"needs {rule.threshold:.2f}"
                needs += f", {rule.persistence} in a row" if rule.persistence > 1 else ""
                rows.append((label, f"{bar(score, rule.threshold)} {score:.2f}  {needs}"))
            else:
                rows.append((label, f"{bar(score)} {score:.2f}"))
        rows += [("link", link), ("events", events)]
        width = max(len(name) for name, _ in rows)
        return [f"{name:{width}}  {text}" for name, text in rows]
