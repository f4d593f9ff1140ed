"""Speakers, in households that have enough to say for a long scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from earmuff_attacker.audit.groups import grouped
from earmuff_data.datasets.corpus import SpeechClip
from earmuff_data.scenes.recordings import utterance

_HOUSEHOLD_SECONDS, _CLIPS_TO_TIME, _RATE = 300, 40, 16000


@dataclass(frozen=True)
class Household:
    """Speakers of one dataset and sex who always talk together. They have `seconds` of speech.

    One speaker would repeat the same few utterances. Fixed households have more, and can still be
    resampled for an interval.
    """

    name: str
    clips: Sequence[SpeechClip]
    seconds: float


def utterance_seconds(clips: Sequence[SpeechClip]) -> dict[str, float]:
    """Each dataset's mean, from a sample, since a corpus may be too large to decode."""
    return {
        dataset: float(np.mean([len(utterance(clip, _RATE)) for clip in sample])) / _RATE
        for dataset, own in grouped(clips, lambda clip: clip.dataset).items()
        for sample in [own[:: -(-len(own) // _CLIPS_TO_TIME)]]
    }


class Speakers:
    def __init__(self, clips: Sequence[SpeechClip], seconds: Mapping[str, float]) -> None:
        self.clips = clips
        self.by_name = grouped(clips, lambda clip: clip.speaker)
        self.households: list[Household] = []
        kinds = grouped(self.by_name.values(), lambda own: (own[0].dataset, own[0].sex))
        for (dataset, _), speakers in kinds.items():
            enough = int(sum(map(len, speakers)) * seconds[dataset] / _HOUSEHOLD_SECONDS)
            count = min(max(enough, 1), len(speakers))
            for first in range(count):
                own = [clip for speaker in speakers[first::count] for clip in speaker]
                self.households.append(Household(own[0].speaker, own, len(own) * seconds[dataset]))
        self._ends = np.cumsum([household.seconds for household in self.households])

    def household(self, place: float) -> Household:
        """The one whose speech lies at this place, from 0 to 1, of all the speech."""
        return self.households[self._ends.searchsorted(place * self._ends[-1])]
