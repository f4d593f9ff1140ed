"""Which of a model's classes a dataset's label belongs to."""

from collections.abc import Mapping, Sequence

from earmuff.pipeline.gate import OTHER
from earmuff.text.names import plain_name

HOME_CLASSES: Mapping[str, tuple[str, ...]] = {
    "dog_bark": ("dog",),
    "glass_break": ("glass_breaking",),
    "gun_shot": (),
    "baby_cry": ("crying_baby",),
    "siren": (),
    "alarm": ("smoke_alarm", "fire_alarm", "carbon_monoxide_alarm"),
    "door_knock": ("door_wood_knock",),
    "cough": ("coughing",),
    "cat": (),
    "toilet_flush": (),
    "vacuum_cleaner": (),
    "running_water": ("pouring_water", "water_flowing", "running_tap"),
    "beep": ("clock_alarm", "appliance_beep"),
}
"""Each class of `home`, and the other names that datasets give it."""

AMBIGUOUS = frozenset({"fireworks", "clean_dishes", "doing_the_dishes"})
"""Labels whose clips may or may not hold a class's sound."""

FSD50K_CLASSES = {
    "bark": "dog_bark",
    "shatter": "glass_break",
    "gunshot_and_gunfire": "gun_shot",
    "siren": "siren",
    "knock": "door_knock",
    "cough": "cough",
    "meow": "cat",
    "toilet_flush": "toilet_flush",
    "water_tap_and_faucet": "running_water",
    "sink_filling_or_washing": "running_water",
    "bathtub_filling_or_washing": "running_water",
}
"""FSD50K has no label of its own for a baby's cry, a smoke alarm or a vacuum cleaner."""

# The last three are filed under Human_group_actions, not under Human_voice.
_FSD50K_VOICES = {"human_voice", "speech", "chatter", "cheering", "crowd"}
_FSD50K_DOUBTFUL = {"dog", "cat", "fireworks", "pour", "fill_with_liquid", "trickle_and_dribble"}
_FSD50K_PARENTS = {
    *("alarm", "animal", "domestic_animals_and_pets", "domestic_sounds_and_home_sounds"),
    *("door", "explosion", "glass", "human_group_actions", "liquid", "respiratory_sounds", "water"),
}

_ALIASES = {alias: name for name, aliases in HOME_CLASSES.items() for alias in aliases}
_ALIASES |= FSD50K_CLASSES


def fsd50k_label(labels: Sequence[str]) -> str | None:
    """One label for a clip that has several, or None for a clip to leave out.

    Left out are clips with a voice, which could not stand for "nobody speaks", clips of two
    classes, and clips whose labels do not rule a class in or out.
    """
    names = [plain_name(label) for label in labels]
    ours = [name for name in names if name in FSD50K_CLASSES]
    if _FSD50K_VOICES & {*names} or len({FSD50K_CLASSES[name] for name in ours}) > 1:
        return None
    if ours:
        return ours[0]
    specific = (name for name in names if name not in _FSD50K_PARENTS)
    return None if _FSD50K_DOUBTFUL & {*names} else next(specific, None)


def class_of(label: str, classes: Sequence[str]) -> str | None:
    """The class that a clip with this label should get, or None where that is ambiguous."""
    for name in (label, _ALIASES.get(label)):
        if name in classes:
            return name
    return None if label in AMBIGUOUS else OTHER
