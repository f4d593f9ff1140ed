"""What an audit plays, and the limits on what it leaks. Each file lists its `SCENARIOS`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from earmuff_attacker.audit.protocol import Limit, Size
from earmuff_attacker.audit.trial import TALKS_IN_A_TRIAL, Batch, Trial


@dataclass(frozen=True)
class Topic:
    """A secret in a kind of scene, with a limit for each span of watching, the shortest first."""

    name: str
    title: str
    limits: dict[str, Limit]
    needs: str = "speech in an ordinary voice"
    optional: bool = False
    """An audit can pass without the data that it needs."""
    paired: bool = True
    """The secret is whether anyone speaks."""
    room_known: bool = False
    extrapolated: tuple[str, ...] = ()
    """Longer spans, which are made up of the longest that is measured."""
    talk_events: Limit | None = None
    control_floor: float | None = None
    """The AUC that attackers must reach on the control, if more than the limit."""
    in_headline: bool = False


@dataclass(frozen=True)
class Scenario:
    """`make` gives None where a fold lacks the clips. The control hears a share of the trials.

    If it is `studied`, attackers on floats also learn from trials of the `train` split.
    """

    make: Callable[[Trial], Batch | None]
    topics: tuple[Topic, ...]
    trials: Callable[[Size], float] = lambda size: size.minutes / TALKS_IN_A_TRIAL
    control_share: float = 0.2
    studied: bool = False


@cache
def scenarios() -> list[Scenario]:
    files = (import_module(f"{__name__}.{file.name}") for file in iter_modules(__path__))
    return [scenario for file in files for scenario in file.SCENARIOS]


def topics() -> dict[str, Topic]:
    return {topic.name: topic for scenario in scenarios() for topic in scenario.topics}
