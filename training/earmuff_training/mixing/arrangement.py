"""Lays stems out as a scene, with speech or without, and labels its windows.

Sounds are added as audio. Adding their mel power would be cheaper, but an encoder learns to spot
such sums, and then misses real sounds under real speech.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from earmuff.arrays import Floats
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_data.scenes.levels import amplitude
from earmuff_data.scenes.synthesis import CADENCED, log_uniform
from earmuff_evaluation.yamnet import CLASS_ROWS, SCORES
from earmuff_training.fitting.batches import UNSURE
from earmuff_training.mixing.stems import Kind, Stem
from earmuff_training.recipe import Recipe

_HEARD, _UNHEARD = 10**-1.2, 10**-3.0  # a window's energy against the loudest second's
_MASKED = 10**-0.6  # against that of all else but speech
_LOUDEST_SPEECH_DB = -8
_BRIEF_SECONDS = 2
_VOICES, _CREDIBLE = ("dog_bark", "cat", "baby_cry"), 0.08
"""The teacher knows these best. Where it scores one under this, the label is in doubt."""


@dataclass(frozen=True)
class Track:
    """A stem as one scene holds it."""

    stem: Stem
    frames: NDArray[np.intp]  # (frames,): the stem's frame at each of the scene's, or -1
    gain: float
    loudness: Floats  # (windows,): energy at the stem's own level

    @property
    def energy(self) -> Floats:
        return self.loudness * self.gain**2

    def add_to(self, audio: Floats) -> None:
        (sounding,) = np.nonzero(self.frames >= 0)
        piece = self.stem.audio.take(self.frames[sounding], 0)
        piece *= self.gain
        audio[sounding] += piece


class Targets(NamedTuple):
    """As the fields of a `Batch`, with speech or without."""

    labels: NDArray[np.int64]
    dataset_labels: NDArray[np.int64]
    taught: Floats


class Arrangement:
    def __init__(self, recipe: Recipe, draw: Callable[[Kind], Stem], rng: Generator) -> None:
        self._recipe, self._rng = recipe, rng
        data, settings = recipe.data, recipe.augmentation.scenes
        kind, level_db = rng.random(), rng.uniform(*settings.level_db)
        loud = rng.random() < settings.loud_noise_share
        noise_db = level_db + rng.uniform(*settings.loud_noise_db if loud else settings.noise_db)
        self.sounds: list[Track] = []
        if kind < data.class_share + data.other_share:
            event = kind < data.class_share
            self.sounds.append(self._place(draw("event" if event else "other"), level_db))
            if event and rng.random() < settings.second_class_share:
                second_db = level_db + rng.uniform(*settings.second_class_db)
                self.sounds.append(self._place(draw("event"), second_db))
            for _ in range(rng.poisson(settings.more_others)):
                other_db = level_db + rng.uniform(*settings.more_others_db)
                self.sounds.append(self._place(draw("other"), other_db))
            for _ in range(rng.poisson(settings.brief_tries)):
                stem = draw("event" if rng.random() < data.class_share else "other")
                if self._brief(stem):
                    brief_db = level_db + rng.uniform(*settings.second_class_db)
                    self.sounds.append(self._place(stem, brief_db))
            over_db = settings.speech_db if event else settings.speech_over_others_db
            speech_db = level_db + rng.uniform(*over_db)
        else:
            speech_db = noise_db + rng.uniform(*settings.speech_over_noise_db)
        silent = rng.random() < settings.silent_share
        self.noise = self._place(draw("noise"), -np.inf if silent else noise_db)
        self.talk = self._place(draw("talk"), min(speech_db, _LOUDEST_SPEECH_DB))

    def audio(self, versions: Sequence[bool]) -> Floats:
        """(versions, frames, samples), with speech in those that are true."""
        quiet = self.noise.stem.audio.take(self.noise.frames, 0)
        quiet *= self.noise.gain
        for track in self.sounds:
            track.add_to(quiet)
        scenes = np.stack([quiet] * len(versions))
        for scene in compress(scenes, versions):
            self.talk.add_to(scene)
        return scenes

    def suspects(self, talk: bool) -> list[Stem | None]:
        """For each window, the loudest stem of no class, which is to blame for a false event."""
        tracks = [track for track in self.sounds if not track.stem.label] + [self.talk] * talk
        energies = [0 * self.noise.loudness, *(track.energy for track in tracks)]
        return [tracks[n - 1].stem if n else None for n in np.argmax(energies, axis=0)]

    @property
    def spoken(self) -> NDArray[np.bool_]:
        return self.talk.loudness > _HEARD / 2

    def targets(self) -> Targets:
        """A window has a class where that is loud, and is unsure where it is faint or just over."""
        classes, hop = self._recipe.data.classes, self._recipe.features.hop_frames
        windows, teacher = len(self.noise.loudness), self._recipe.method.teacher
        labels = np.zeros((windows, 1 + len(classes)), np.int64)
        names, loudest = np.zeros(windows, np.int64), np.zeros(windows)
        taught = np.full((windows, SCORES if teacher else 0), UNSURE, np.float32)
        total = sum(track.energy for track in [*self.sounds, self.noise])
        for track in self.sounds:
            stem, energy = track.stem, track.energy
            faint = track.loudness > _UNHEARD
            heard = (track.loudness > _HEARD) & (energy > _MASKED * (total - energy))
            names[faint & (names == 0)] = UNSURE
            names[heard & (energy > loudest)] = stem.dataset_label
            loudest = np.maximum(loudest, energy * heard)
            name, held = classes[stem.label - 1] if stem.label else None, heard.copy()
            if stem.taught is not None:
                middles = track.frames[hop::hop]
                (rows,) = np.nonzero(heard & (middles >= 0))
                scores = stem.taught.take(middles[rows] // hop, 0, mode="clip")
                taught[rows] = np.maximum(taught[rows], scores)
                if name in _VOICES:
                    credible = np.zeros(windows + 1, bool)
                    credible[rows] = scores[:, CLASS_ROWS[name]].max(axis=1) > _CREDIBLE
                    held &= _hold(credible, 2)[1:]
            if name:
                held = _hold(held, 3) if name in CADENCED else held
                column = labels[:, stem.label]
                column[(_hold(faint | held, 2) | np.roll(heard, -1)) & (column == 0)] = UNSURE
                column[held] = 1
        events = labels[:, 1:]
        labels[:, 0] = np.where(
            (events == 1).any(axis=1), 0, np.where(events.any(axis=1), UNSURE, 1)
        )
        return Targets(labels, names, taught)

    def _place(self, stem: Stem, level_db: float) -> Track:
        recipe, rng = self._recipe, self._rng
        count, length = recipe.data.scene_hops * recipe.features.hop_frames, len(stem.energy)
        places = np.arange(count) * self._tempo(stem)
        if stem.kind == "noise":
            places = (places + rng.integers(length)) % length
        else:
            cumulative = stem.energy.cumsum()
            moment = np.searchsorted(cumulative, rng.random() * cumulative[-1])
            start, kind = moment - rng.uniform(0.05, 0.85) * places[-1], rng.random()
            if stem.kind == "talk":
                start = -rng.uniform(0, 0.6) * places[-1] * (kind < 0.3)
            elif kind < 0.5 and start > 0:  # a sudden start alone must not pass for a bang
                start = -rng.uniform(0, 0.4) * places[-1]
            places += start
            if stem.kind != "talk" and rng.random() < recipe.augmentation.scenes.repeat_share:
                # Not a beep, whose repeats could make an alarm's cadence.
                places %= np.inf if self._cadenced(stem) else length * (1 + max(rng.normal(), 0))
        frames = np.where((places >= 0) & (places < length), places, -1).astype(np.intp)
        hops = (stem.energy[frames] * (frames >= 0)).reshape(recipe.data.scene_hops, -1).mean(1)
        return Track(stem, frames, amplitude(level_db), (hops[:-1] + hops[1:]) / 2)

    def _tempo(self, stem: Stem) -> float:
        """Repeating or skipping frames changes the tempo, unless spectra span their edges."""
        settings, rng = self._recipe.augmentation, self._rng
        fixed = (
            self._recipe.features.history_samples or stem.kind == "noise" or self._cadenced(stem)
        )
        if fixed or rng.random() > settings.sounds.tempo_share:
            return 1.0
        return log_uniform(
            rng, *(settings.voices if stem.kind == "talk" else settings.sounds).tempo
        )

    def _brief(self, stem: Stem) -> bool:
        """Such a sound leaves most of a scene empty, where others can teach something."""
        seconds = (stem.energy > _HEARD).sum() * HOP_SECONDS / self._recipe.features.hop_frames
        return bool(seconds < _BRIEF_SECONDS) and not self._cadenced(stem)

    def _cadenced(self, stem: Stem) -> bool:
        return bool(stem.label) and self._recipe.data.classes[stem.label - 1] in CADENCED


def _hold(flags: NDArray[np.bool_], windows: int) -> NDArray[np.bool_]:
    """True for this many windows after each that is."""
    return np.convolve(flags, np.ones(windows + 1))[: len(flags)] > 0
