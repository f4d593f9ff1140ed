"""Draws dry sounds and talk from a corpus and from the synthesisers, varied at random."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict
from numpy.random import Generator
from numpy.typing import NDArray

from earmuff.arrays import Audio
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip, clip_audio
from earmuff_data.scenes import synthesis
from earmuff_data.scenes.levels import amplitude, level_db, trim
from earmuff_data.scenes.synthesis import log_uniform
from earmuff_training.mixing import calls, effects
from earmuff_training.recipe import Recipe

_FAVOUR = 3
_MUSIC = ("music", "song")
_LEAST_SECONDS = 5
_STEADY = (*synthesis.CADENCED, "vacuum_cleaner")  # a wandering pitch would make them another sound
SYNTHESISERS = synthesis.SYNTHESISERS | {
    "dog_bark": (calls.barks,),
    "cat": (calls.meows,),
    "baby_cry": (calls.cries,),
    OTHER: (*synthesis.SYNTHESISERS[OTHER], calls.babble, calls.babble),
}


class Sound(NamedTuple):
    """`label` is a class's number, and `name` the dataset's own label, or a synthesiser's."""

    audio: Audio
    label: int = 0
    name: str = ""


class Sounds:
    """All chance comes from the generator that a method is given."""

    def __init__(self, corpus: Corpus, recipe: Recipe) -> None:
        data, self._rate = recipe.data, recipe.features.sample_rate
        self._settings, self._voices = recipe.augmentation.sounds, recipe.augmentation.voices
        self._samples = round(max(data.scene_hops * HOP_SECONDS, _LEAST_SECONDS) * self._rate)
        self._time = np.arange(self._samples) / self._rate
        self.labels = (OTHER, *data.classes)
        self._clips: dict[str | None, list[EventClip]] = defaultdict(list)
        for clip in corpus.events:
            self._clips[class_of(clip.label, self.labels)].append(clip)
        self._odds = {name: self._even_odds(clips) for name, clips in self._clips.items()}
        recorded = {clip.label for name in self.labels for clip in self._clips[name]}
        made = (make for name in self.labels for make in SYNTHESISERS.get(name, ()))
        self.names = tuple(sorted(recorded | {f"({make.__name__})" for make in made}))
        self._class_odds = _shares(1 + _FAVOUR * np.isin(data.classes, data.favoured))
        self._synthetic = asdict(recipe.augmentation.synthetic)
        odds = asdict(recipe.augmentation.voice_odds)
        vocal = [clip for clip in self._clips[OTHER] if clip.label in odds]
        self._talk: list[SpeechClip | EventClip] = [*corpus.speech, *vocal]
        self._talk_odds = _shares(
            [odds["raised"] if clip.raised else 1 for clip in corpus.speech]
            + [odds[clip.label] for clip in vocal]
        )

    def event(self, rng: Generator) -> Sound:
        return self._sound(1 + int(rng.choice(len(self._class_odds), p=self._class_odds)), rng)

    def other(self, rng: Generator) -> Sound:
        return self._sound(0, rng)

    def talk(self, rng: Generator) -> Sound:
        """A scene's length of utterances, each at its own pitch and near 0 dB, maybe whispered."""
        settings, rate = self._voices, self._rate
        pieces: list[Audio] = []
        while sum(map(len, pieces)) < self._samples:
            audio = self._utterance(rng)
            audio *= amplitude(rng.uniform(-4, 4) - level_db(audio))
            pause = log_uniform(rng, *settings.pause_seconds) - settings.pause_seconds[0]
            pieces.append(np.pad(audio, (0, int(pause * rate) + 1)))
        audio = np.concatenate(pieces)[: self._samples]
        whispered = rng.random() < settings.whisper_share
        return Sound(effects.whisper(audio, rate, rng) if whispered else audio)

    def _utterance(self, rng: Generator) -> Audio:
        settings, rate = self._voices, self._rate
        if rng.random() < settings.babble_share:
            return calls.babble(self._time, rate, rng).astype(np.float32)
        clip = self._talk[rng.choice(len(self._talk), p=self._talk_odds)]
        audio = trim(effects.around_energy(clip_audio(clip, rate), 4 * rate, rng), rate)
        speeds = settings.child_speed if rng.random() < settings.child_share else settings.speed
        audio = effects.change_speed(audio, log_uniform(rng, *speeds))
        return effects.glide(audio, rate, rng) if rng.random() < settings.glide_share else audio

    def _sound(self, label: int, rng: Generator) -> Sound:
        settings, rate, name = self._settings, self._rate, self.labels[label]
        clips, makers = self._clips[name], SYNTHESISERS.get(name, ())
        if makers and (rng.random() < self._synthetic[name] or not clips):
            make = makers[rng.integers(len(makers))]
            audio = make(self._time, rate, rng).astype(np.float32)
            return Sound(audio, label, f"({make.__name__})")
        if not clips:  # a small validation split may lack a class
            return self.other(rng)
        clip = clips[rng.choice(len(clips), p=self._odds[name])]
        audio = effects.around_energy(clip_audio(clip, rate), self._samples, rng)
        if rng.random() < settings.cut_share and name not in synthesis.CADENCED:
            audio = effects.one_burst(audio, rate, rng)
        if rng.random() < settings.blend_share:
            twins = [twin for twin in clips if twin.label == clip.label]
            twin = clip_audio(twins[rng.integers(len(twins))], rate)
            audio = effects.blend(audio, effects.around_energy(twin, len(audio), rng), rate, rng)
        speed = log_uniform(rng, *settings.speed)
        if name in synthesis.CADENCED:
            speed **= 0.4
        elif not label and rng.random() < settings.strange_share:
            audio, speed = audio[:: rng.choice([1, -1])], log_uniform(rng, *settings.strange_speed)
        audio = effects.change_speed(audio, speed)
        if rng.random() < settings.glide_share and name not in _STEADY:
            audio = effects.glide(audio, rate, rng)
        if rng.random() < settings.harmonics_share:
            audio = effects.add_harmonics(audio, rate, rng)
        return Sound(audio, label, clip.label)

    def _even_odds(self, clips: Sequence[EventClip]) -> NDArray[np.float64]:
        """Odds that favour rare labels and sources, so that no dataset or recording dominates."""
        labels = Counter((clip.dataset, clip.label) for clip in clips)
        sources = Counter(clip.source for clip in clips)
        odds = _shares([(labels[c.dataset, c.label] * sources[c.source]) ** -0.5 for c in clips])
        music = np.isin([clip.label for clip in clips], _MUSIC)
        if music.any() and not music.all():
            share = self._settings.music_share
            odds[music], odds[~music] = (
                _shares(odds[music]) * share,
                _shares(odds[~music]) * (1 - share),
            )
        return odds


def _shares(odds: Sequence[float] | NDArray) -> NDArray[np.float64]:
    return np.divide(odds, np.sum(odds))
