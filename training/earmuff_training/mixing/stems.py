"""Stems: single sounds as they reach the microphone, made once and mixed into several scenes."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.random import Generator

from earmuff.arrays import Floats
from earmuff.pipeline.rumble import remove_rumble
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.scenes.levels import amplitude, at_level, level_db
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.synthesis import hum
from earmuff_training.mixing.propagation import Propagation
from earmuff_training.mixing.sounds import Sound, Sounds
from earmuff_training.mixing.teacher import teacher_scores
from earmuff_training.recipe import Recipe

Kind = Literal["event", "other", "talk", "noise"]
ROOM = "(room)"
_NOISE_SECONDS, _WHINE_SHARE = 5, 0.15


@dataclass(frozen=True)
class Stem:
    """At 0 dB. `seed` chose the dry sound, and would choose it again."""

    kind: Kind
    seed: int
    audio: Floats  # (frames, samples)
    energy: Floats  # (frames,), the mean square of each frame's samples
    label: int
    dataset_label: int
    taught: Floats | None  # (hops, scores): the teacher's for the dry second around each hop


class StemMaker:
    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        self._features, self._teacher = recipe.features, recipe.method.teacher
        self._sounds = Sounds(corpus, recipe)
        rate = recipe.features.sample_rate
        self._propagate = Propagation(recipe.augmentation.rooms, corpus.responses, rate)
        self.labels, self.dataset_labels = self._sounds.labels, (ROOM, *self._sounds.names)

    def __call__(self, kind: Kind, seed: int, rng: Generator) -> Stem:
        """`rng` decides the room."""
        rate, size = self._features.sample_rate, self._features.frame_samples
        make = self._noise if kind == "noise" else getattr(self._sounds, kind)
        audio, label, name = make(np.random.default_rng(seed))
        taught = teacher_scores(self._teacher, audio, rate) if self._teacher and name else None
        if kind != "noise":
            audio = self._propagate(np.pad(audio, (int(rng.integers(size)), 0)), rng)
        audio = np.pad(audio, (0, max(rate - len(audio), -len(audio) % size)))
        audio = remove_rumble(audio, self._features)
        steady = kind in ("talk", "noise")
        audio = audio * amplitude(-level_db(audio)) if steady else at_level(audio, rate, 0)
        frames = audio.reshape(-1, size)
        energy = np.einsum("fs,fs->f", frames, frames) / size
        dataset_label = self.dataset_labels.index(name or ROOM)
        return Stem(kind, seed, frames, energy, label, dataset_label, taught)

    def _noise(self, rng: Generator) -> Sound:
        rate = self._features.sample_rate
        noise = room_noise(_NOISE_SECONDS * rate, rate, 0, rng)
        if rng.random() < _WHINE_SHARE:
            whine = hum(np.arange(len(noise)) / rate, rate, rng).astype(np.float32)
            noise += at_level(whine, rate, rng.uniform(-10, 25))
        return Sound(noise)
