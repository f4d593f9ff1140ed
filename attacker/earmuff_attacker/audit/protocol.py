"""How much audio an audit plays, and what it takes for a low figure to count."""

from dataclasses import dataclass

CONTROL = "undefended"
LEAST_SPEAKERS = 6
MOST_REPEATS = 8
"""Scenes play the same voices again, in other rooms and at other levels. For the upper end of an
interval, that counts as new evidence only so many times.
"""
SPAN_SECONDS = {"minute": 60, "10_minutes": 600, "60_minutes": 3600}
"""The other spans are one window, and a whole event."""


@dataclass(frozen=True)
class Limit:
    """The highest AUC, or the most events an hour.

    A row whose interval is too wide to tell is inconclusive. That fails an audit if it is `strict`.
    """

    value: float
    strict: bool = False


@dataclass(frozen=True)
class Size:
    """`pairs` counts events, `minutes` the scenes of each kind of talk, and `draws` resamplings."""

    pairs: int
    minutes: int
    draws: int

    @property
    def full(self) -> bool:
        return self.pairs >= FULL.pairs and self.minutes >= FULL.minutes


FULL = Size(pairs=2400, minutes=120, draws=200)
QUICK = Size(pairs=360, minutes=18, draws=50)
