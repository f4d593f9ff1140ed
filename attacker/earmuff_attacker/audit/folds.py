"""Who speaks and what sounds in an audit, dealt into folds that share no speaker or recording."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip

FOLDS = 3
_HOUSEHOLD_SPEAKERS = 3
_LEAST_CLIPS_OF_A_WORD = 2 * FOLDS

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def pick(items: Sequence[T], rng: np.random.Generator) -> T:
    return items[int(rng.integers(len(items)))]


class Speakers:
    """Utterances by speaker, and by household: a few speakers who always talk together.

    A minute of one speaker would repeat the same few utterances. Fixed households give it more,
    and can still be resampled for an interval.
    """

    def __init__(self, clips: Sequence[SpeechClip]) -> None:
        self.clips = clips
        self.by_name = grouped(clips, lambda clip: clip.speaker)
        names = list(self.by_name)
        count = -(-len(names) // _HOUSEHOLD_SPEAKERS)
        self._head = {name: names[index % count] for index, name in enumerate(names)}
        self._households = grouped(clips, lambda clip: self._head[clip.speaker])

    def household(self, rng: np.random.Generator) -> tuple[str, list[SpeechClip]]:
        name = self._head[pick(self.clips, rng).speaker]
        return name, self._households[name]


@dataclass(frozen=True)
class Fold:
    index: int
    speech: Speakers
    ordinary: Speakers
    raised: Speakers
    words: list[SpeechClip]
    events: dict[str, list[EventClip]]
    other: list[EventClip]
    laughter: list[EventClip]


def recording(clip: EventClip) -> str:
    return clip.source or str(clip.path)


def deal(corpus: Corpus, labels: Sequence[str], rng: np.random.Generator) -> list[Fold]:
    """Spread each kind of speaker, and each label's recordings, evenly over the folds."""
    speakers = grouped(corpus.speech, lambda clip: clip.speaker)
    speaker_fold = _spread(
        {
            name: (any(clip.raised for clip in clips), clips[0].sex, clips[0].dataset)
            for name, clips in speakers.items()
        },
        rng,
    )
    classes = {clip.label: class_of(clip.label, labels) for clip in corpus.events}
    recording_fold = _spread(
        {recording(clip): (classes[clip.label] or "", clip.label) for clip in corpus.events}, rng
    )
    texts = Counter(clip.text.casefold() for clip in corpus.speech if len(clip.text.split()) == 1)
    words = {text for text, count in texts.most_common(50) if count >= _LEAST_CLIPS_OF_A_WORD}

    def fold(index: int) -> Fold:
        speech = [clip for clip in corpus.speech if speaker_fold[clip.speaker] == index]
        sounds = [clip for clip in corpus.events if recording_fold[recording(clip)] == index]
        by_class = grouped(sounds, lambda clip: classes[clip.label])
        # Laughter is part of the secret, so it is never a background.
        laughs = grouped(by_class.pop(OTHER, []), lambda clip: "laugh" in clip.label.casefold())
        return Fold(
            index=index,
            speech=Speakers(speech),
            ordinary=Speakers([clip for clip in speech if not clip.raised]),
            raised=Speakers([clip for clip in speech if clip.raised]),
            words=[clip for clip in speech if clip.text.casefold() in words],
            events={name: clips for name, clips in by_class.items() if name},
            other=laughs.get(False, []),
            laughter=laughs.get(True, []),
        )

    return [fold(index) for index in range(FOLDS)]


def _spread(kinds: dict[str, tuple], rng: np.random.Generator) -> dict[str, int]:
    names = sorted(kinds)
    order = sorted((names[i] for i in rng.permutation(len(names))), key=kinds.__getitem__)
    return {name: index % FOLDS for index, name in enumerate(order)}
