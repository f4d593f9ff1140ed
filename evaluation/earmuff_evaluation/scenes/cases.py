"""The clips that scenes are made from, and what is known about each scene."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.clips import EventClip, Response, SpeechClip
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.scenes.scene import Scene


@dataclass(frozen=True)
class Case:
    """`condition` is how a sound is played, or a background's kind. `label` is a class.

    `moment` is the middle of a clip's loudest second, or the time at which an alarm starts.
    """

    condition: str
    label: str = OTHER
    source: str = ""
    dataset: str = ""
    speaker: str = ""
    hours: float = 0
    moment: float = 0
    raised: bool = False
    signal: str = ""


Cases = Iterable[tuple[Case, Scene]]
Job = Callable[[], Cases]
"""Makes a few scenes, in whichever process calls it."""


class Material:
    """A corpus as a model sees it: the class of each clip, without those that are ambiguous."""

    def __init__(self, corpus: Corpus, labels: Sequence[str], sample_rate: int) -> None:
        self.rate = sample_rate
        classes = {clip: class_of(clip.label, labels) or "" for clip in corpus.events}
        self.classes: dict[EventClip, str] = {c: k for c, k in classes.items() if k in labels}
        self.speech = corpus.speech
        self.rooms = [response for response in corpus.responses if response.label == "room"]
        self._speakers: dict[str, list[SpeechClip]] = defaultdict(list)
        for clip in corpus.speech:
            self._speakers[clip.speaker].append(clip)

    def speaker(self, rng: np.random.Generator) -> list[SpeechClip]:
        """One person's utterances, or none."""
        if not self.speech:
            return []
        return self._speakers[self.speech[rng.integers(len(self.speech))].speaker]

    def room(self, rng: np.random.Generator) -> Response | None:
        return self.rooms[rng.integers(len(self.rooms))] if self.rooms else None
