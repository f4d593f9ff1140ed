"""How much audio an audit plays, and what it takes for a low figure to count."""

from dataclasses import dataclass

LONG_WATCHES_MINUTES = (10, 60)
LEAST_SPEAKERS = 10
LEAST_PAIRS = {"window": 4000, "minute": 200}
CONTROL = "undefended"


@dataclass(frozen=True)
class Size:
    """`pairs` is for each one-window scene, `minutes` for each stream, `draws` for an interval."""

    pairs: int
    minutes: int
    draws: int

    @property
    def full(self) -> bool:
        return self.pairs >= FULL.pairs and self.minutes >= FULL.minutes


FULL = Size(pairs=4000, minutes=207, draws=200)
QUICK = Size(pairs=600, minutes=36, draws=50)
