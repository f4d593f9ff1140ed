"""Stems: single sounds, augmented once and then kept for the mixer to use several times."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from numpy.random import Generator

from earmuff.arrays import Audio, Floats
from earmuff.pipeline.features import Features
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip, clip_audio
from earmuff_data.scenes import synthesis
from earmuff_data.scenes.levels import amplitude, at_level, level_db, trim
from earmuff_data.scenes.microphones import microphone_response, random_curve
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.rooms import reverberate, room_response
from earmuff_training.recipe import DataSettings

ROOM = "(room)"
_LONGEST_SECONDS = 5
_SYNTHETIC_OTHER_SHARE = 0.14
_STRANGE_SHARE = 0.2
_COLOUR_TAPS = 256
_FAVOUR = 3
_VOICES = ("laughing",)  # labelled as events, yet as secret as speech


@dataclass(frozen=True)
class Stem:
    """Scaled so that its loudest second is at 0 dB."""

    audio: Floats  # (frames, samples)
    energy: Floats  # (frames,), the mean square of each frame's samples
    label: int = 0
    fine: int = 0


class StemMaker:
    """Makes a random stem of each kind. All chance comes from the generator that it is given."""

    def __init__(self, corpus: Corpus, data: DataSettings, features: Features) -> None:
        self._features, self._rate = features, features.sample_rate
        self.labels = (OTHER, *data.classes)
        self._clips: dict[str | None, list[EventClip]] = defaultdict(list)
        for clip in corpus.events:
            self._clips[class_of(clip.label, self.labels)].append(clip)
        self._odds = {name: _even_odds(clips) for name, clips in self._clips.items()}
        own = {clip.label for name in self.labels for clip in self._clips[name]}
        synthetic = {f"({make.__name__})" for make in synthesis.NEGATIVES}
        self.fine_labels = (ROOM, *sorted(own | synthetic | set(data.classes)))
        favoured = np.isin(data.classes, data.favoured)
        odds = 1 + _FAVOUR * favoured
        self._class_odds = odds / odds.sum()
        laughter = [clip for clip in self._clips[OTHER] if clip.label in _VOICES]
        self._voices: list[SpeechClip | EventClip] = [*corpus.speech, *laughter]
        odds = np.array(
            [4.0 if clip.raised else 1.0 for clip in corpus.speech] + [6] * len(laughter)
        )
        self._voice_odds = odds / odds.sum()

    def event(self, rng: Generator) -> Stem:
        label = 1 + int(rng.choice(len(self._class_odds), p=self._class_odds))
        name = self.labels[label]
        synthesise, share = synthesis.POSITIVES.get(name, (None, 0))
        if synthesise and rng.random() < share:
            return self._sound(synthesise(self._rate, rng).astype(np.float32), label, name, rng)
        return self._recorded(label, rng)

    def other(self, rng: Generator) -> Stem:
        if self._clips[OTHER] and rng.random() > _SYNTHETIC_OTHER_SHARE:
            return self._recorded(0, rng)
        make = synthesis.NEGATIVES[rng.integers(len(synthesis.NEGATIVES))]
        return self._sound(make(self._rate, rng).astype(np.float32), 0, f"({make.__name__})", rng)

    def speech(self, rng: Generator) -> Stem:
        """One or two utterances without their outer silence, at another pitch, maybe whispered."""
        pieces: list[Audio] = []
        while sum(map(len, pieces)) < 3 * self._rate and len(pieces) < 3:
            clip = self._voices[rng.choice(len(self._voices), p=self._voice_odds)]
            excerpt = _excerpt(clip_audio(clip, self._rate), self._rate, rng)
            utterance = trim(excerpt, self._rate)
            level = level_db(utterance) + rng.uniform(-3, 3)
            pause = int(rng.uniform(0, 0.5) * self._rate)
            pieces.append(np.pad(utterance * amplitude(-level), (0, pause)))
        audio = np.concatenate(pieces)[: _LONGEST_SECONDS * self._rate]
        if rng.random() < 0.6:
            audio = self._change_speed(audio, np.exp(rng.uniform(-0.2, 0.3)))
        if rng.random() < 0.06:
            audio = _whisper(audio, self._rate, rng)
        return self._stem(self._record(audio, 0.45, rng))

    def room(self, rng: Generator) -> Stem:
        return self._stem(room_noise(_LONGEST_SECONDS * self._rate, self._rate, 0, rng))

    def _recorded(self, label: int, rng: Generator) -> Stem:
        name = self.labels[label]
        if not self._clips[name]:  # a small validation split may lack a class
            return self.room(rng)
        clips, odds = self._clips[name], self._odds[name]
        clip = clips[rng.choice(len(clips), p=odds)]
        audio = _excerpt(clip_audio(clip, self._rate), self._rate, rng)
        if rng.random() < 0.25:  # two recordings of a sound make a third
            twins = [twin for twin in clips if twin.label == clip.label]
            twin = clip_audio(twins[rng.integers(len(twins))], self._rate)
            audio = _blend(audio, _excerpt(twin, self._rate, rng), self._rate, rng)
        if not label and rng.random() < _STRANGE_SHARE:
            # Homes hold far more sounds than any dataset: make new ones, which raise nothing too.
            audio = self._change_speed(
                audio[:: rng.choice([1, -1])], np.exp(rng.uniform(-0.6, 0.6))
            )
        elif rng.random() < 0.85:
            audio = self._change_speed(audio, np.exp(rng.uniform(-0.22, 0.22)))
        return self._sound(audio, label, clip.label, rng)

    def _sound(self, audio: Audio, label: int, fine: str, rng: Generator) -> Stem:
        return self._stem(self._record(audio, 0.35, rng), label, self.fine_labels.index(fine))

    def _change_speed(self, audio: Audio, speed: float) -> Audio:
        # Round ratios resample several times faster.
        return soxr.resample(audio, round(40 * speed), 40, "MQ")

    def _record(self, audio: Audio, reverberant_share: float, rng: Generator) -> Audio:
        """Coloured, through a room, into a microphone that may overload."""
        audio = np.pad(audio, (int(rng.integers(self._features.frame_samples)), 0))
        hz = np.fft.rfftfreq(_COLOUR_TAPS, 1 / self._rate).astype(np.float32)
        colour = 10 ** (random_curve(hz, rng.uniform(0, 6), rng) / 20)
        if rng.random() < 0.3:
            colour *= microphone_response(hz, rng) ** 0.5
        response = np.fft.fftshift(np.fft.irfft(colour)) * np.hanning(_COLOUR_TAPS).astype("f")
        if rng.random() < reverberant_share:
            response = np.convolve(room_response(self._rate, rng), response)
        audio = reverberate(np.pad(audio, (0, len(response) // 2)), response)
        if rng.random() < 0.15:
            ceiling = np.abs(audio).max() * amplitude(-rng.uniform(3, 26))
            audio = audio.clip(-ceiling, ceiling)
        return audio

    def _stem(self, audio: Audio, label: int = 0, fine: int = 0) -> Stem:
        size = self._features.frame_samples
        audio = np.pad(audio, (0, max(self._rate - len(audio), -len(audio) % size)))
        audio = at_level(audio, self._rate, 0)
        energy = np.square(audio).reshape(-1, size).mean(axis=1)
        return Stem(audio.reshape(-1, size), energy, label, fine)


def _even_odds(clips: Sequence[EventClip]) -> Floats:
    """Odds that favour rare labels and sources, so that one long recording cannot dominate."""
    labels = Counter((clip.dataset, clip.label) for clip in clips)
    sources = Counter(clip.source for clip in clips)
    odds = np.array([(labels[c.dataset, c.label] * sources[c.source]) ** -0.5 for c in clips])
    return odds / odds.sum()


def _excerpt(audio: Audio, rate: int, rng: Generator) -> Audio:
    """A few seconds of a long clip, around a moment drawn by its energy."""
    size = _LONGEST_SECONDS * rate
    if len(audio) <= size:
        return audio
    energy = np.square(audio[::16], dtype=np.float64).cumsum()
    centre = 16 * int(np.searchsorted(energy, rng.random() * energy[-1]))
    start = min(max(centre - size // 2, 0), len(audio) - size)
    return audio[start : start + size]


def _blend(first: Audio, second: Audio, rate: int, rng: Generator) -> Audio:
    """`second` laid over `first`, a little softer, with their peaks together."""
    shift = int(np.abs(first).argmax()) - int(np.abs(second).argmax())
    second = np.pad(second, (max(shift, 0), len(first)))[max(-shift, 0) :][: len(first)]
    softer = -rng.uniform(0, 10)
    return at_level(first, rate, 0) + at_level(second, rate, softer)


def _whisper(audio: Audio, rate: int, rng: Generator) -> Audio:
    """Keep the formants and lose the pitch: short spectra get random phases."""
    half = rate // 250
    padded = np.pad(np.diff(audio), (half, 2 * half))
    taper = np.hanning(2 * half)
    pieces = np.lib.stride_tricks.sliding_window_view(padded, 2 * half)[::half]
    spectra = np.abs(np.fft.rfft(pieces * taper))
    hissed = np.fft.irfft(spectra * np.exp(2j * np.pi * rng.random(spectra.shape))) * taper**0.5
    return (hissed[:-1, half:] + hissed[1:, :half]).ravel().astype(np.float32)
