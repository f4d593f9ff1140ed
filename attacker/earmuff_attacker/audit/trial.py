"""One trial of a scenario: scenes with speech, where their secrets are, and their empty twin."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmuff.pipeline.features import HOP_SECONDS
from earmuff_attacker.audit.folds import FOLDS, Fold
from earmuff_data.datasets.clips import Clip
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.scene import Scene, generator
from earmuff_data.scenes.talk import talk

MINUTE = slice(4, 124)
"""The windows of a scene that count as its minute; the encoder settles before them."""
_SECONDS, _NOISE_LOOP_SECONDS, _SPEAKING_DB = 63.5, 8, -6


@dataclass(frozen=True)
class Mark:
    """Where a secret is. `known` is what an informed attacker is told: the class, or the room."""

    topic: str
    windows: Sequence[int]
    fold: int
    speaker: str
    recording: str
    known: str = ""
    secret: str = ""


@dataclass(frozen=True)
class Batch:
    """`empty` is the twin of all the spoken scenes, where the secret is whether anyone speaks."""

    empty: Scene | None
    spoken: list[tuple[Scene, list[Mark]]]


class Trial:
    """What a batch is made from. It depends only on the clips, the seed and its number."""

    def __init__(
        self, folds: Sequence[Fold], rate: int, index: int, count: int, seed: tuple
    ) -> None:
        self.folds, self.rate, self.index, self.count, self._seed = folds, rate, index, count, seed
        self.fold = folds[index % FOLDS]
        self.rng = generator(*seed, index)

    def room(self, trials: int = FOLDS) -> tuple[str, np.random.Generator]:
        """The name and generator of a room that this many trials in a row share."""
        return str(self.index // trials), generator(*self._seed, "room", self.index // trials)

    def empty(self, noise_db: float, room: np.random.Generator, seconds: float = _SECONDS) -> Scene:
        """`room` decides the noise's colour."""
        loop = room_noise(_NOISE_LOOP_SECONDS * self.rate, self.rate, noise_db, room)
        noise = np.roll(loop, self.rng.integers(len(loop)))
        return Scene(self.rate, seconds, noise=noise, seed=int(self.rng.integers(2**63)))

    def quiet_room(self, silent: float = 0.1) -> tuple[Scene, float]:
        """A room, which is digitally silent by this chance, and a level for speech in it."""
        room = self.room()[1]
        noise_db = room.uniform(-70, -45)
        empty = self.empty(noise_db, room)
        if room.random() < silent:
            return replace(empty, noise=None), self.rng.uniform(-55, -20)
        return empty, noise_db + self.rng.uniform(0, 30)

    def talk(
        self, topic: str, empty: Scene, db: float, speaker: str, clips: Sequence[Clip]
    ) -> tuple[Scene, list[Mark]]:
        """Talk all through a scene, with pauses that fill less than half of it."""
        scene = replace(empty, speech=talk(clips, self.rate, (0, empty.seconds), db, self.rng, 0.6))
        hops = scene.mix(scene.speech).reshape(-1, round(HOP_SECONDS * self.rate))
        power = np.einsum("ij,ij->i", hops, hops) / hops.shape[1]
        speaking = (power[:-1] + power[1:]) / 2 >= 10 ** ((db + _SPEAKING_DB) / 10)
        windows, room = np.flatnonzero(speaking[MINUTE]) + MINUTE.start, self.room()[0]
        return scene, [Mark(topic, windows.tolist(), self.fold.index, speaker, room, room)]
