"""Recipes: TOML files that say what to train, on what, and how."""

import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Degradation, parse_degradation
from earmuff.pipeline.features import Features
from earmuff.pipeline.gate import Rule
from earmuff.text.toml import read_toml
from earmuff_training.augmentation import Augmentation, Share
from earmuff_training.plugins import plugin

NAMED = Path(__file__).parent / "recipes"
_MAX_BASES = 8

Count = Annotated[int, Meta(ge=1)]
Weight = Annotated[float, Meta(ge=0)]


class DataSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """Each scene holds a class's sound, some other sound, or with the remaining share, a room.

    A scene lasts `scene_hops` half seconds, and `degraded_share` of them are degraded.
    `favoured` classes are drawn four times as often as the rest. `paired_share` of the scenes
    are twins, without speech and with it; of the rest, every other one has speech.
    """

    classes: tuple[str, ...] = ()
    favoured: tuple[str, ...] = ()
    splits: tuple[Literal["train", "val"], ...] = ("train",)
    scene_hops: Annotated[int, Meta(ge=2, le=40)] = 6
    class_share: Share = 0.5
    other_share: Share = 0.35
    degraded_share: Share = 0.6
    paired_share: Share = 1


class NetworkSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """`start_from` is a bundle to fine-tune. If that is `frozen`, only the heads of new and of
    favoured classes learn, and its other classes score exactly as they did.
    """

    encoder: str = "small"
    embedding_dim: Annotated[int, Meta(ge=1, le=4096)] = 64
    start_from: str = ""
    frozen: bool = False

    def __post_init__(self) -> None:
        if self.frozen and not self.start_from:
            raise ValueError("a frozen network needs a bundle to start_from")


class MethodSettings(Struct, frozen=True, forbid_unknown_fields=True):
    """The gradient reversal's lambda is 0 for `warmup_epochs`, then follows Ganin and Lempitsky's
    schedule up to `reversal_weight`. Its beta reaches 1 at `horizon_epochs`, or at the last epoch.

    `rdal` replaces D every `renew_epochs`. `fine_weight` is for the datasets' own labels, and
    `teacher_weight` for the scores of YAMNet, whose file is `teacher`. The rest are the losses of
    `private`: `present_weight` is for a miss, `event_weight` for a scene's best and worst window.
    """

    name: str = "private"
    warmup_epochs: Annotated[int, Meta(ge=0)] = 0
    horizon_epochs: Count | None = None
    gamma: Weight = 10
    reversal_weight: Weight = 1
    renew_epochs: Count = 2
    fine_weight: Weight = 0
    pair_weight: Weight = 1
    teach_weight: Weight = 0
    miss_weight: Weight = 0
    alarm_weight: Weight = 1
    event_weight: Weight = 0
    present_weight: Weight = 1
    teacher: str = ""
    teacher_weight: Weight = 0.4

    @property
    def discrete(self) -> bool:
        return plugin("methods", self.name).discrete


class Schedule(Struct, frozen=True, forbid_unknown_fields=True):
    """`patience_epochs` stops training once D's validation loss has not risen for that long.

    `batch_size` counts both scenes of a pair. `anneal` lowers the rate to 0. `compile` needs a C++
    compiler.
    """

    epochs: Count = 20
    steps_per_epoch: Count = 250
    batch_size: Annotated[int, Meta(ge=2, le=4096)] = 32
    optimiser: Literal["muon", "adamw", "sgd"] = "adamw"
    learning_rate: Annotated[float, Meta(gt=0)] = 0.003
    momentum: Share = 0.9
    weight_decay: Weight = 0
    anneal: bool = True
    patience_epochs: Count | None = None
    compile: bool = False


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    """For a private model. Thresholds rise until `val` raises no more than these rates, on talk, on
    music, and on households, weather and crowds. Those that cost least recall rise most.

    `false_alarm_share` of the other sounds may raise the average class, and speech 5 dB over a
    class's sounds may hide `masked_share` of them. `lenience` is added to the logit of every event
    where someone speaks.
    """

    lenience: Annotated[float, Meta(ge=-10, le=10)] = 0
    speech_alarms_per_hour: Weight = 6
    music_alarms_per_hour: Weight = 6
    background_alarms_per_hour: Weight = 20
    false_alarm_share: Share = 0.01
    masked_share: Share = 0.14


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    seed: Annotated[int, Meta(ge=0)] = 0
    data: DataSettings = DataSettings()
    augmentation: Augmentation = Augmentation()
    features: Features = Features()
    degradation: Degradation = Degradation()
    network: NetworkSettings = NetworkSettings()
    method: MethodSettings = MethodSettings()
    schedule: Schedule = Schedule()
    calibration: Calibration = Calibration()
    rules: dict[str, Rule] = {}

    def for_fitting(self) -> "Recipe":
        """Without what only applies afterwards, and so can change with no new run."""
        return msgspec.structs.replace(self, calibration=Calibration(), rules={})


def load_recipe(name: str | Path, changes: dict[str, Any] | None = None) -> Recipe:
    """Read a named recipe or a TOML file, with `changes` laid over it, table by table."""
    tables = overlay(_tables(str(name), Path(), 0), _spelled_out(changes or {}))
    try:
        return msgspec.convert(tables, Recipe, strict=False)
    except msgspec.ValidationError as error:
        raise EarmuffError(f"{name}: {error}; docs/training.md lists the settings") from error


def named_recipes() -> list[str]:
    return sorted(path.stem for path in NAMED.glob("*.toml"))


def parse_settings(lines: Iterable[str]) -> dict[str, Any]:
    """`["schedule.epochs=5"]` -> `{"schedule": {"epochs": 5}}`. A word needs no quotes."""
    changes: dict[str, Any] = {}
    for line in lines:
        try:
            changes = overlay(changes, tomllib.loads(line))
        except tomllib.TOMLDecodeError as error:
            key, _, word = line.partition("=")
            if not re.fullmatch(r"[\w.]+", key.strip()) or not word or word[0] in "[{":
                raise EarmuffError(
                    f"{line}: not a setting ({error}); write it like schedule.epochs=5"
                ) from error
            value: Any = word.strip()
            for name in reversed(key.strip().split(".")):
                value = {name: value}
            changes = overlay(changes, value)
    return changes


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = overlay(base[key], value) if both else value
    return merged


def _spelled_out(tables: dict[str, Any]) -> dict[str, Any]:
    """`drop:0.7`, as the degradation or as its method, becomes the settings that it names."""
    given = tables.get("degradation")
    table = {"method": given} if isinstance(given, str) else given
    if not (isinstance(table, dict) and "method" in table):
        return tables
    return tables | {"degradation": table | parse_degradation(table["method"])}


def _tables(name: str, folder: Path, depth: int) -> dict[str, Any]:
    """A recipe's own tables over those of its `base`, which for a user's file is `home`."""
    named = named_recipes()
    shipped = name.lower() in named
    path = NAMED / f"{name.lower()}.toml" if shipped else folder / name
    if not path.is_file():
        raise EarmuffError(
            f"{name!r}: no such recipe, file or folder; the named recipes are {', '.join(named)}"
        )
    if depth > _MAX_BASES:
        raise EarmuffError(f"{name}: more than {_MAX_BASES} bases deep; is it its own base?")
    tables = _spelled_out(read_toml(path))
    if shipped and "base" not in tables:
        return tables
    return overlay(_tables(str(tables.pop("base", "home")), path.parent, depth + 1), tables)
