"""The attackers. Each file here lists its own in `ATTACKERS`."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pkgutil import iter_modules

from earmuff_attacker.audit.sample import Sample, Scores


@dataclass(frozen=True)
class Attacker:
    """`score` learns from one sample, and scores every secret for each example of another."""

    name: str
    score: Callable[[Sample, Sample], Scores]
    applies: Callable[[Sample], object]


def attackers(sample: Sample) -> list[Attacker]:
    """Those that apply. Of two that do equally well, the earlier is named."""
    files = (import_module(f"{__name__}.{file.name}") for file in iter_modules(__path__))
    return [attacker for file in files for attacker in file.ATTACKERS if attacker.applies(sample)]
