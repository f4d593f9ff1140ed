"""One trial of a scenario: scenes with speech, where their secrets are, and their empty twin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from earmuff.pipeline.features import HOP_SECONDS
from earmuff_attacker.audit.folds import FOLDS, Fold
from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.speakers import Household, Speakers
from earmuff_data.datasets.clips import Clip
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.scene import Scene, generator
from earmuff_data.scenes.talk import talk

TALKS_IN_A_TRIAL = 4
_SETTLING_WINDOWS, _MARGIN_SECONDS, _NOISE_LOOP_SECONDS = 4, 3.5, 8
_SPEAKING_DB, _PAUSES, _SILENT_ROOMS = -6, 0.2, 0.1
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Mark:
    """A secret lasts for a `stretch` of windows, and can be heard in its `windows`.

    `known` is what an informed attacker is told: the class, or the room.
    """

    topic: str
    stretch: range
    windows: Sequence[int]
    fold: int
    speaker: str
    recording: str
    known: str = ""
    secret: str = ""
    household: Household | None = None


Spoken = tuple[Scene, list[Mark]]


@dataclass(frozen=True)
class Batch:
    """`empty` is the twin of all the spoken scenes, where the secret is whether anyone speaks."""

    empty: Scene | None
    spoken: list[Spoken]


@dataclass(frozen=True)
class Trial:
    """What a batch is made from: number `index` of `count`, to be watched for `seconds`."""

    folds: Sequence[Fold]
    rate: int
    size: Size
    seconds: int
    count: int
    seed: tuple
    index: int

    @property
    def fold(self) -> Fold:
        return self.folds[self.index % FOLDS]

    @cached_property
    def rng(self) -> np.random.Generator:
        return generator(*self.seed, self.index)

    def room(self, trials: int = FOLDS) -> tuple[str, np.random.Generator]:
        """The name and generator of a room that this many trials in a row share."""
        return str(self.index // trials), generator(*self.seed, "room", self.index // trials)

    def empty(self, noise_db: float, room: np.random.Generator) -> Scene:
        """`room` decides the noise's colour."""
        loop = room_noise(_NOISE_LOOP_SECONDS * self.rate, self.rate, noise_db, room)
        noise, seed = np.roll(loop, self.rng.integers(len(loop))), int(self.rng.integers(2**63))
        return Scene(self.rate, self.seconds + _MARGIN_SECONDS, noise=noise, seed=seed)

    def quiet_room(self) -> Scene:
        room = self.room()[1]
        empty = self.empty(room.uniform(-70, -45), room)
        return replace(empty, noise=None) if room.random() < _SILENT_ROOMS else empty

    def households(self, speakers: Speakers) -> list[Household]:
        """This trial's part of `size.minutes` turns, which play all speech about equally often."""
        talks = min(max(self.size.minutes // self.count, 1), TALKS_IN_A_TRIAL)
        turns = self.index // FOLDS * talks + np.arange(talks if speakers.clips else 0)
        places = (generator(*self.seed).random() + turns * _GOLDEN_RATIO) % 1
        return [speakers.household(place) for place in places]

    def conversation(
        self, topic: str, empty: Scene, household: Household, db: float | None = None
    ) -> Spoken:
        scene, mark = self.talk(topic, empty, household.name, household.clips, db)
        return scene, [replace(mark, household=household)]

    def talk(
        self, topic: str, empty: Scene, speaker: str, clips: Sequence[Clip], db: float | None = None
    ) -> tuple[Scene, Mark]:
        """Talk all through a scene, by default at a level from far and soft to near."""
        db = self.rng.uniform(-45, -20) if db is None else db
        speech = talk(clips, self.rate, (0, empty.seconds), db, self.rng, _PAUSES)
        hops = empty.mix(speech).reshape(-1, round(HOP_SECONDS * self.rate))
        power = np.einsum("ij,ij->i", hops, hops) / hops.shape[1]
        speaking = (power[:-1] + power[1:]) / 2 >= 10 ** ((db + _SPEAKING_DB) / 10)
        stretch = range(_SETTLING_WINDOWS, _SETTLING_WINDOWS + round(self.seconds / HOP_SECONDS))
        windows, room = [w for w in stretch if speaking[w]], self.room()[0]
        mark = Mark(topic, stretch, windows, self.fold.index, speaker, room, room)
        return replace(empty, speech=speech), mark
