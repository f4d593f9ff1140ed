"""What an audit plays, and the limits on what it leaks. Each file lists its `SCENARIOS`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.trial import Batch, Trial


@dataclass(frozen=True)
class Topic:
    """A secret in a kind of scene. `limits` has the highest AUC for each span of watching.

    `needs` says what data it takes. It is `paired` if the secret is whether anyone speaks.
    Attackers must reach `control_floor` on the control, or else the limit.
    """

    name: str
    title: str
    needs: str
    limits: dict[str, float | None]
    paired: bool = True
    room_known: bool = False
    control_floor: float | None = None


@dataclass(frozen=True)
class Scenario:
    """`make` gives None where a fold lacks the clips. The control hears a share of the trials.

    If it is `studied`, attackers on floats also learn from trials of the `train` split.
    """

    make: Callable[[Trial], Batch | None]
    trials: Callable[[Size], float]
    topics: tuple[Topic, ...]
    control_share: float = 1 / 3
    studied: bool = False


def scenarios() -> list[Scenario]:
    files = (import_module(f"{__name__}.{file.name}") for file in iter_modules(__path__))
    return [scenario for file in files for scenario in file.SCENARIOS]


def topics() -> dict[str, Topic]:
    return {topic.name: topic for scenario in scenarios() for topic in scenario.topics}
