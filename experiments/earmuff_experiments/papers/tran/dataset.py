"""The thesis's dataset (section 4.1): one second of an event, half of them over speech."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, zip_longest

import numpy as np
import soxr

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip, clip_audio
from earmuff_data.scenes.levels import loudest_second
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.scene import Scene, Sound

CLASSES = ("dog_bark", "glass_break", "gun_shot")
OTHER_LABEL = len(CLASSES)
SCALE = 0.05
SPEECH_DB = -5
_SUBSETS = {"train-clean-100": "train", "dev-clean": "test"}


@dataclass(frozen=True)
class Sample:
    """`label` is an index into `CLASSES`, or `OTHER_LABEL`.

    With a `room`, which seeds its level and its noise, it is heard as a device would hear it.
    """

    event: EventClip | None
    label: int
    speech: SpeechClip | None
    room: int | None = None

    def audio(self, sample_rate: int) -> Audio:
        db, noise = 0.0, None
        if self.room is not None:
            rng = np.random.default_rng(self.room)
            db = rng.uniform(-25, 10)
            rate = int(rng.choice([16000, sample_rate]))  # or a narrow band would be a sound
            noise = room_noise(rate, rate, db - rng.uniform(40, 80), rng)
            noise = soxr.resample(noise, rate, sample_rate)
        sounds, speech = (
            [Sound(segment(clip, sample_rate), db=level)] if clip else []
            for clip, level in ((self.event, db), (self.speech, db + SPEECH_DB))
        )
        return Scene(sample_rate, 1, sounds, speech, noise=noise).audio()


@dataclass(frozen=True)
class Dataset:
    train: list[Sample]
    val: list[Sample]
    test: list[Sample]

    @property
    def clips(self) -> list[EventClip | SpeechClip]:
        samples = [*self.train, *self.val, *self.test]
        return [clip for sample in samples for clip in (sample.event, sample.speech) if clip]


def segment(clip: EventClip | SpeechClip, sample_rate: int) -> Audio:
    """The most energetic second, standardised and scaled. A shorter clip is padded first."""
    audio = clip_audio(clip, sample_rate)
    second = audio[loudest_second(audio, sample_rate)]
    second = np.pad(second, (0, sample_rate - len(second)))
    return ((second - second.mean()) * (SCALE / max(second.std(), 1e-10))).astype(np.float32)


def build_dataset(corpus: Corpus, per_class: int | None = None) -> Dataset:
    """The corpus's `train` and `val` are the thesis's development split, which it cuts 9:1.

    Where there is FSD50K, other sounds are left out. The dataset is the same for every seed.
    `per_class` limits each class in the development split and in the test split.
    """
    rng = np.random.default_rng(0)
    events = tuple(clip for clip in corpus.events if clip.dataset == "fsd50k") or corpus.events
    corpus = Corpus(events, _thesis_speech(corpus.speech))
    development, held_out = corpus.split("train", "val"), corpus.split("test")
    if shared := {c.speaker for c in development.speech} & {c.speaker for c in held_out.speech}:
        raise EarmuffError(f"speaker {min(shared)} is in test and in another split; keep one")
    train, val = [], []
    for group in _groups(development, "train or val", per_class, rng):
        tenth = max(len(group) // 10, 1)
        val += group[:tenth]
        train += group[tenth:]
    return Dataset(train, val, list(chain(*_groups(held_out, "test", per_class, rng))))


def with_other(dataset: Dataset, corpus: Corpus) -> Dataset:
    """For a device: the events at any level, and twice as many other sounds and empty rooms."""
    rng, events = np.random.default_rng(0), dataset.train
    clips = [c for c in corpus.split("train").events if class_of(c.label, CLASSES) == OTHER]
    others = [
        replace(sample, event=clips[rng.integers(len(clips))] if loud else None, label=OTHER_LABEL)
        for sample in 2 * events
        for loud in [clips and rng.random() < 0.7]
    ]
    return Dataset([replace(one, room=n) for n, one in enumerate(events + others)], [], [])


def _thesis_speech(clips: Sequence[SpeechClip]) -> tuple[SpeechClip, ...]:
    """LibriSpeech's subsets in the thesis's roles; failing that LibriSpeech, or any speech."""
    libri = [clip for clip in clips if clip.dataset == "librispeech"]
    official = [
        replace(clip, split=_SUBSETS[subset])
        for clip in libri
        if (subset := clip.path.parent.parent.parent.name) in _SUBSETS
    ]
    return tuple(official or libri or clips)


def _groups(
    corpus: Corpus, split: str, per_class: int | None, rng: np.random.Generator
) -> Iterator[list[Sample]]:
    """For each class, its half without speech and then its half with."""
    voices = _voices(corpus.speech, split, rng)
    for label, name in enumerate(CLASSES):
        clips = [clip for clip in corpus.events if class_of(clip.label, CLASSES) == name]
        if len(clips) < 4:
            raise EarmuffError(
                f"the thesis needs 4 or more clips of {name} in {split}, but found {len(clips)};"
                " give FSD50K with --data"
            )
        clips = [clips[i] for i in rng.permutation(len(clips))[:per_class]]
        half = len(clips) // 2
        yield [Sample(clip, label, None) for clip in clips[:half]]
        yield [Sample(clip, label, next(voices)) for clip in clips[half : 2 * half]]


def _voices(
    clips: Sequence[SpeechClip], split: str, rng: np.random.Generator
) -> Iterator[SpeechClip]:
    """Women and men by turns, each speaker once before any twice."""
    turns = []
    for sex in "FM":
        speakers: dict[str, list[SpeechClip]] = {}
        for clip in (clips[i] for i in rng.permutation(len(clips))):
            if clip.sex == sex:
                speakers.setdefault(clip.speaker, []).append(clip)
        if not speakers:
            raise EarmuffError(
                f"the thesis needs speech of both sexes in {split}, but found none marked {sex};"
                " give LibriSpeech's train-clean-100 and dev-clean with --data"
            )
        turns.append(cycle(filter(None, chain(*zip_longest(*speakers.values())))))
    return chain.from_iterable(zip(*turns, strict=True))


def paired(samples: Sequence[Sample], mixtures: int = 1) -> Iterator[tuple[Sample, Sample]]:
    """Each event without speech and with it, `mixtures` times, from these samples' own speech."""
    voices = cycle(sample.speech for sample in samples if sample.speech)
    for turn in range(mixtures):
        for sample in samples:
            speech = sample.speech if sample.speech and turn == 0 else next(voices)
            yield replace(sample, speech=None), replace(sample, speech=speech)
