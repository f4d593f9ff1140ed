"""Who speaks and what sounds in an audit, dealt into folds that share no speaker or recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from earmuff.pipeline.gate import OTHER
from earmuff_attacker.audit.groups import grouped
from earmuff_attacker.audit.speakers import Speakers, utterance_seconds
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.clips import Response
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip

FOLDS = 3
_WORDS, _LEAST_CLIPS_OF_A_WORD = 8, 2 * FOLDS


@dataclass(frozen=True)
class Fold:
    """All folds have the same `rooms`, and the same `words` in other voices."""

    index: int
    speech: Speakers
    ordinary: Speakers
    raised: Speakers
    words: dict[str, list[SpeechClip]]
    events: dict[str, list[EventClip]]
    other: list[EventClip]
    music: list[EventClip]
    laughter: list[EventClip]
    rooms: list[Response]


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
    words = [text for text, count in texts.most_common(_WORDS) if count >= _LEAST_CLIPS_OF_A_WORD]
    seconds = utterance_seconds(corpus.speech)

    def fold(index: int) -> Fold:
        speech = [clip for clip in corpus.speech if speaker_fold[clip.speaker] == index]
        said = grouped(speech, lambda clip: clip.text.casefold())
        sounds = [clip for clip in corpus.events if recording_fold[recording(clip)] == index]
        by_class = grouped(sounds, lambda clip: classes[clip.label])
        kinds = grouped(by_class.pop(OTHER, []), _kind)
        events = {name: [c for c in clips if not c.voices] for name, clips in by_class.items()}
        return Fold(
            index=index,
            speech=Speakers(speech, seconds),
            ordinary=Speakers([clip for clip in speech if not clip.raised], seconds),
            raised=Speakers([clip for clip in speech if clip.raised], seconds),
            words={word: said[word] for word in words if word in said},
            events={name: clips for name, clips in events.items() if name and clips},
            other=kinds.get(OTHER, []),
            music=kinds.get("music", []),
            laughter=kinds.get("laughter", []),
            rooms=[response for response in corpus.responses if response.label == "room"],
        )

    return [fold(index) for index in range(FOLDS)]


def _kind(clip: EventClip) -> str:
    """Laughter and other voices are part of the secret, so they are never a background."""
    if "laugh" in clip.label:
        return "laughter"
    return "voices" if clip.voices else "music" if "music" in clip.label else OTHER


def _spread(kinds: dict[str, tuple], rng: np.random.Generator) -> dict[str, int]:
    names = sorted(kinds)
    order = sorted((names[i] for i in rng.permutation(len(names))), key=kinds.__getitem__)
    return {name: index % FOLDS for index, name in enumerate(order)}
