"""The demo's scene: people take turns to speak in a quiet room, while sounds come and go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER
from earmuff_attacker.audit.folds import grouped, pick
from earmuff_attacker.audit.stage import Stage
from earmuff_attacker.intercept.turns import Turn
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, SpeechClip
from earmuff_data.scenes.acoustics import amplitude, at_level
from earmuff_experiments import synthetic

RATE = synthetic.SAMPLE_RATE
_VOICES = Path(__file__).parent / "voices"
_SYNTHETIC_LABELS = {"knocking": "door_knock", "a smoke alarm": "alarm", "a siren": "siren"}
_NOISE_DB, _SOUND_DB, _SPEECH_DB = -58, -26, (-34, -24)

Sounds = Iterator[tuple[str, Audio]]
"""Without end: a class's label, and a sound whose loudest second is at 0 dB."""


@dataclass(frozen=True)
class Played:
    label: str
    start: float
    end: float


@dataclass(frozen=True)
class Scene:
    audio: Audio
    turns: list[Turn]
    sounds: list[Played]
    synthetic: bool


def make_scene(corpus: Corpus | None, labels: Sequence[str], minutes: int, seed: int) -> Scene:
    """With a corpus, from its `val` split. Speech and sounds are timed independently."""
    rng, stage = np.random.default_rng(seed), Stage(RATE)
    if corpus is None:
        paths = sorted(_VOICES.glob("*.opus"))
        speech = [SpeechClip(path, "synthetic", path.stem.split("-")[0], "val") for path in paths]
        sounds = _synthetic_sounds(rng)
    else:
        speech = list(corpus.split("val").speech)
        sounds = _recorded_sounds(corpus.split("val"), labels, stage, rng)
    speakers = grouped(speech, lambda clip: clip.speaker)
    if len(speakers) < 2:
        raise EarmuffError("the demo needs two or more speakers in the val split; add more --data")
    audio = stage.noise(minutes * 60 * RATE, _NOISE_DB, rng, rng)

    def play(sound: Audio, start: float, db: float) -> float:
        place = audio[round(start * RATE) :][: len(sound)]
        place += sound[: len(place)] * amplitude(db)
        return round(start + len(place) / RATE, 2)

    played, time = [], 2.0
    while time < minutes * 60 - 1:
        label, sound = next(sounds)
        played.append(Played(label, time, play(sound, time, _SOUND_DB + rng.uniform(-3, 3))))
        time = round(played[-1].end + rng.uniform(5, 20), 2)
    names, turns, time = rng.permutation(sorted(speakers)).tolist(), list[Turn](), 9.0
    while time < minutes * 60 - 1:
        name, start = names[len(turns) % len(names)], time
        while time < min(start + 4, minutes * 60 - 1):
            time = play(stage.utterance(pick(speakers[name], rng)), time, rng.uniform(*_SPEECH_DB))
        turns.append(Turn(start, time, name))
        time = round(time + (time - start) * rng.uniform(0.6, 1.6), 2)
    return Scene(audio, turns, played, corpus is None)


def _synthetic_sounds(rng: np.random.Generator) -> Sounds:
    while True:
        for sound in synthetic.SOUNDS:
            time = np.arange(round((sound.end - sound.start) * RATE)) / RATE
            audio = sound.shape(time * rng.uniform(0.9, 1.1)).astype(np.float32)
            yield _SYNTHETIC_LABELS[sound.name], at_level(audio, RATE, 0)


def _recorded_sounds(
    corpus: Corpus, labels: Sequence[str], stage: Stage, rng: np.random.Generator
) -> Sounds:
    clips = grouped(corpus.events, lambda clip: class_of(clip.label, labels) or OTHER)
    names = sorted(clips.keys() - {OTHER})
    if not names:
        raise EarmuffError("the val split has no sound of the models' classes; add more --data")
    while True:
        for name in rng.permutation(names).tolist():
            yield name, np.trim_zeros(stage.sound(pick(clips[name], rng))[0])
