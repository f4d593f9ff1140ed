"""Plays a bank's scenes to a bundle's encoder."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator

from earmuff.arrays import Audio, Floats
from earmuff.bundle import Bundle
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER
from earmuff_attacker.audit.folds import FOLDS, Fold
from earmuff_attacker.bank import scenes
from earmuff_data.datasets.clips import Clip, EventClip
from earmuff_data.scenes.playback import hear
from earmuff_data.scenes.scene import Scene
from earmuff_data.scenes.talk import talk
from earmuff_evaluation.scenes.alarms import ALARM
from earmuff_training.forgetting import standard_alarms

T = TypeVar("T")

_SOUNDS, _MUSIC, _CLASS_CLIPS, _SYNTHESISED, _REPEATED = 4200, 420, 160, 36, 720
_UTTERANCES, _IN_A_ROW, _SLOT_WINDOWS = 660, 12, 8


class Played(NamedTuple):
    """As a bank's `Passage`, before its vectors are projected."""

    kind: str
    part: str
    scores: Floats
    hidden: Floats


class Listening:
    """`share` scales every amount. Degradation is on and off in turn."""

    def __init__(self, bundle: Bundle, share: float, rng: Generator) -> None:
        self._bundle, self._share, self._rng = bundle, share, rng
        self._rate = bundle.sample_rate
        self._degradations = cycle([bundle.manifest.degradation.method, "none"])

    def to_fit(self, folds: Sequence[Fold]) -> Iterator[Played]:
        """One fold is kept for choosing thresholds."""
        parts = ["tune", *["fit"] * (FOLDS - 1)]
        talks = scenes.audit_scenes(scenes.TALK_MINUTES, folds, self._rate, self._share, "train")
        yield from (Played("talk", parts[fold], *self._hear(scene)) for fold, _, scene in talks)
        for part, fold in zip(parts, folds, strict=True):
            yield from self._utterances(fold, part, 1 / FOLDS)
            yield from self._sounds(fold, part, 1 / FOLDS)
            yield from self._classes(fold, part, 1 / FOLDS)

    def to_audit(self, folds: Sequence[Fold]) -> Iterator[Played]:
        rate, share = self._rate, self._share
        for _, _, scene in scenes.audit_scenes(scenes.TALK_MINUTES, folds, rate, share, "val"):
            yield Played("talk", "audit", *self._hear(scene))
        for _, twin, scene in scenes.audit_scenes(scenes.PAIR_TRIALS, folds, rate, share, "val"):
            assert twin
            degrade = next(self._degradations)
            yield Played("twin", "audit", *hear(twin, self._bundle, degrade))
            yield Played("spoken", "audit", *hear(scene, self._bundle, degrade))
        for fold in folds:
            yield from self._utterances(fold, "audit", 0.4 / FOLDS)
            yield from self._classes(fold, "audit", 0.75 / FOLDS)
        for seed in range(int(np.ceil(2 * share))):
            for scene in (
                standard_alarms(rate, seed).values() if ALARM in self._bundle.labels else ()
            ):
                yield Played(ALARM, "audit", *self._hear(scene))

    def repeats(self, fold: Fold, clips: Sequence[EventClip]) -> Iterator[Floats]:
        """(2, windows, dim): the same moments of sounds, in other rooms, company and order."""
        rng, rate, slot = self._rng, self._rate, _SLOT_WINDOWS * HOP_SECONDS
        for row in self._rows(self._cut(clips, _REPEATED, 2.5)):
            both = []
            for _ in range(2):
                slots, scene = rng.permutation(len(row)), self._row(row, 0, fold)
                scene = scenes.in_slots(row, slots.tolist(), slot, scene, rng.uniform(0.3, 0.5))
                if rng.random() < 0.25:
                    db = scene.sounds[0].db - rng.uniform(0, 15)
                    said = talk(fold.speech.clips, rate, (0, scene.seconds), db, rng)
                    scene = replace(scene, speech=said)
                hidden = self._hear(scene)[1]
                lengths = (int(len(audio) / rate / HOP_SECONDS) + 1 for audio in row)
                spans = zip(slots * _SLOT_WINDOWS, lengths, strict=True)
                both.append(np.concatenate([hidden[start : start + n] for start, n in spans]))
            yield np.stack(both)

    def _utterances(self, fold: Fold, part: str, share: float) -> Iterator[Played]:
        """A few words or a laugh, each on its own, as someone might offer them for a take."""
        clips = self._cut(fold.speech.clips, _UTTERANCES * share, 2)
        clips += self._cut(fold.laughter * 3, _UTTERANCES * share / 6, 2.5)
        for row in self._rows(clips):
            yield Played("talk", part, *self._hear(self._row(row, 2, fold)))

    def _sounds(self, fold: Fold, part: str, share: float) -> Iterator[Played]:
        made = self._made(OTHER, 2 * _SYNTHESISED * share, 4)
        for clips, pause in (
            (self._cut(fold.other, _SOUNDS * share, 3) + made, 1.0),
            (self._cut(fold.music, _MUSIC * share, 9), 0.5),
        ):
            for row in self._rows(clips):
                yield Played("sounds", part, *self._hear(self._row(row, pause, fold)))

    def _classes(self, fold: Fold, part: str, share: float) -> Iterator[Played]:
        """A class with few recordings has each in several rooms."""
        for label in self._bundle.labels[1:]:
            seconds = 9 if label == ALARM else 4
            clips = self._cut(fold.events.get(label, []) * 3, _CLASS_CLIPS * share, seconds)
            for row in self._rows(clips + self._made(label, _SYNTHESISED * share, seconds)):
                scores, hidden = self._hear(scene := self._row(row, 4, fold))
                for sound in scene.sounds:
                    start, end = (int(t / HOP_SECONDS) for t in (sound.start, scene.end(sound)))
                    own = slice(max(start - 3, 0), end + 2)
                    yield Played(label, part, scores[own], hidden[own])

    def _cut(self, clips: Sequence[Clip], most: float, seconds: float) -> list[Audio]:
        chosen = self._rng.permutation(len(clips))[: int(np.ceil(most * self._share))]
        return [scenes.around_loudest(clips[index], self._rate, seconds) for index in chosen]

    def _made(self, label: str, count: float, seconds: float) -> list[Audio]:
        return scenes.synthesised(label, round(count * self._share), self._rate, seconds, self._rng)

    def _rows(self, clips: list[T]) -> Iterator[list[T]]:
        return (clips[first : first + _IN_A_ROW] for first in range(0, len(clips), _IN_A_ROW))

    def _row(self, clips: Sequence[Audio], pause: float, fold: Fold) -> Scene:
        return scenes.in_a_row(clips, pause, fold.rooms, self._rate, self._rng)

    def _hear(self, scene: Scene) -> tuple[Floats, Floats]:
        return hear(scene, self._bundle, next(self._degradations))
