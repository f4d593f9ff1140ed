"""Which of a model's classes a dataset's label belongs to."""

from collections.abc import Mapping, Sequence

from earmuff.gate import OTHER

HOME_CLASSES: Mapping[str, tuple[str, ...]] = {
    "dog_bark": ("dog",),
    "glass_break": ("glass_breaking",),
    "gun_shot": (),
    "baby_cry": ("crying_baby",),
    "siren": (),
    "alarm": ("clock_alarm",),
    "door_knock": ("door_wood_knock",),
    "cough": ("coughing",),
    "cat": (),
    "toilet_flush": (),
    "vacuum_cleaner": (),
    "running_water": ("pouring_water", "water_flowing", "running_tap"),
}
"""Each class of `home`, and the other names that datasets give it."""

AMBIGUOUS = frozenset({"fireworks", "clean_dishes", "doing_the_dishes"})
"""Labels whose clips may or may not hold a class's sound."""

_ALIASES = {alias: name for name, aliases in HOME_CLASSES.items() for alias in aliases}


def class_of(label: str, classes: Sequence[str]) -> str | None:
    """The class that a clip with this label should get, or None where that is ambiguous."""
    for name in (label, _ALIASES.get(label)):
        if name in classes:
            return name
    return None if label in AMBIGUOUS else OTHER
