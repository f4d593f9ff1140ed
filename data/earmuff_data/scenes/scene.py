"""A scene: sounds and speech at their times and levels, in a room, through a microphone."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmuff.arrays import Audio
from earmuff_data.scenes.levels import amplitude

Effect = Callable[[Audio], Audio]
"""Keeps the length, and draws nothing new, so that a scene and its twin get the same."""


@dataclass(frozen=True)
class Sound:
    """`audio`, played `db` louder from `start` seconds. `label` is its class, or its speaker."""

    audio: Audio
    start: float = 0
    db: float = 0
    label: str = ""


@dataclass(frozen=True)
class Scene:
    """Sounds and speech pass the `room`, join the looped `noise`, and pass the `microphone`.

    Nothing is mixed until `audio` is called, so variants are cheap: make them with `replace`.
    `seed` draws the degradation.
    """

    sample_rate: int
    seconds: float
    sounds: Sequence[Sound] = ()
    speech: Sequence[Sound] = ()
    noise: Audio | None = None
    room: Effect | None = None
    microphone: Effect | None = None
    seed: int = 0

    def without_speech(self) -> "Scene":
        return replace(self, speech=())

    def end(self, sound: Sound) -> float:
        return min(sound.start + len(sound.audio) / self.sample_rate, self.seconds)

    def mix(self, sounds: Sequence[Sound]) -> Audio:
        """These alone, dry. What lies outside the scene is cut."""
        track = np.zeros(round(self.seconds * self.sample_rate), np.float32)
        for sound in sounds:
            start = round(sound.start * self.sample_rate)
            audio = sound.audio[max(-start, 0) :]
            place = track[max(start, 0) :][: len(audio)]
            place += audio[: len(place)] * amplitude(sound.db)
        return track

    def audio(self) -> Audio:
        audio = self.mix([*self.sounds, *self.speech])
        if self.room:
            audio = self.room(audio)
        if self.noise is not None:
            audio += np.resize(self.noise, len(audio))
        return self.microphone(audio) if self.microphone else audio


def generator(seed: int, *names: object) -> np.random.Generator:
    """Chance that depends only on these, so that every model hears the same scenes."""
    return np.random.default_rng([seed, *(zlib.crc32(ascii(name).encode()) for name in names)])
