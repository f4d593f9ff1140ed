"""`--sensitivity`: three levels for each class, which move its thresholds and nothing else."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, cast

from msgspec.structs import replace

from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER, Rule
from earmuff.text.names import plain_name

Level = Literal["low", "normal", "high"]
SHIFTS: dict[Level, float] = {"low": 1.0, "normal": 0.0, "high": -1.0}
"""What each level adds to the logit of a threshold."""

OTHER_LEVELS: tuple[Level, ...] = ("low", "high")


def at_level(rule: Rule, level: Level) -> Rule:
    if level == "normal":
        return rule
    odds = math.exp(SHIFTS[level])
    quiet, talk = (p * odds / (p * odds + 1 - p) for p in (rule.threshold, rule.levels(True)[1]))
    return replace(rule, threshold=quiet, talk_threshold=talk)


def find_class(name: str, labels: Sequence[str], option: str) -> str:
    """A class, however it is typed."""
    known = {plain_name(label): label for label in labels if label != OTHER}
    if plain_name(name) not in known:
        raise EarmuffError(
            f"{option} names {name.strip()!r}, but the model's classes are"
            f" {', '.join(known.values())}"
        )
    return known[plain_name(name)]


def parse_levels(settings: Iterable[str], labels: Sequence[str]) -> Mapping[str, Level]:
    """From `CLASS=LEVEL`, of which one text may hold several between commas. The last wins."""
    levels = {}
    for setting in filter(str.strip, ",".join(settings).split(",")):
        name, _, level = setting.partition("=")
        if (level := level.strip().lower()) not in SHIFTS:
            raise EarmuffError(
                f"--sensitivity takes CLASS=low, CLASS=normal or CLASS=high, but got {setting!r}"
            )
        levels[find_class(name, labels, "--sensitivity")] = cast(Level, level)
    return {label: level for label, level in levels.items() if level != "normal"}
