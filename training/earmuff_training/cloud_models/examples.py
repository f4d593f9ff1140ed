"""What a classifier learns from: the codes of clips, played in many rooms and under speech."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import astuple
from itertools import chain
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import NDArray

from earmuff.arrays import Audio, Codes, Floats
from earmuff.bundle import EXAMPLES, Bundle, load_bundle
from earmuff.embedder import Coder
from earmuff_data.datasets.corpus import Corpus, EventClip, clip_audio
from earmuff_data.scenes.levels import faded, loudest_second, trim
from earmuff_data.scenes.playback import hear
from earmuff_evaluation.scenes.backgrounds import background_jobs, empty_rooms
from earmuff_evaluation.scenes.cases import Material
from earmuff_training.mixing.effects import change_speed
from earmuff_training.teaching.bank import read_bank
from earmuff_training.teaching.takes import Take
from earmuff_training.teaching.variation import Stock, variations

CLASS_SECONDS = 1200
TALK = "(talk)"
"""The label of examples that hold speech alone."""

_MARGIN_SECONDS, _SCENE_SECONDS, _UTTERANCES = 3, 10, 2000


class Example(NamedTuple):
    """One scene's codes. Each window's `role` is 1 for the sound, 0 for none, or -1 if unsure."""

    label: str
    codes: Codes
    roles: NDArray[np.int8]


class Played(NamedTuple):
    """The same before the device has chosen its codes: the encoder's outputs and hidden vectors."""

    label: str
    outputs: Floats
    hidden: Floats
    roles: NDArray[np.int8]

    def sent(self, bundle: Bundle) -> Example:
        return Example(self.label, Coder(bundle).push(self.outputs, last=True), self.roles)


def play_talk(bundle: Bundle, corpus: Corpus) -> list[Played]:
    """Some of its speech, dry and in rooms, and empty rooms."""
    speech, rate = corpus.speech[:: len(corpus.speech) // _UTTERANCES + 1], bundle.sample_rate
    jobs = background_jobs(Material(Corpus((), speech, corpus.responses), (), rate), 0, False)
    cases = chain(chain.from_iterable(job() for job in jobs), empty_rooms(rate, 0))
    heard = (hear(scene, bundle) for _, scene in cases)
    return [Played(TALK, *both, np.ones(len(both[0]), np.int8)) for both in heard]


class Player:
    """The rooms, voices and noise are those of `home`'s bank."""

    def __init__(self, bundle: Bundle) -> None:
        home, self._bundle = load_bundle("home"), bundle
        parts = astuple(read_bank(home).stock)
        self._stock = Stock(
            *(soxr.resample(a.T, home.sample_rate, bundle.sample_rate).T for a in parts)
        )

    def clips(
        self, label: str, clips: Sequence[EventClip], seconds: float, speeds: Sequence[float] = (1,)
    ) -> Iterator[Played]:
        """About so many `seconds` of scenes. Of more clips than fit, an even choice is played."""
        chosen = clips[:: int(len(clips) * len(speeds) * _SCENE_SECONDS // seconds) + 1]
        waves = (clip_audio(clip, self._bundle.sample_rate) for clip in chosen)
        varied = [wave if s == 1 else change_speed(wave, s) for wave in waves for s in speeds]
        return self.waves(label, varied, seconds)

    def waves(self, label: str, waves: Sequence[Audio], seconds: float) -> Iterator[Played]:
        for one in variations(
            [*map(self._take, waves)], self._bundle, self._stock, seconds, seed=0
        ):
            roles = np.select([one.present, one.absent], [1, 0], -1).astype(np.int8)
            yield Played(label, one.scores, one.hidden, roles)

    def _take(self, audio: Audio) -> Take:
        rate = self._bundle.sample_rate
        loudest, margin = loudest_second(audio, rate), _MARGIN_SECONDS * rate
        audio = faded(
            trim(audio[max(loudest.start - margin, 0) : loudest.stop + margin], rate), rate
        )
        return Take(audio, "", 0, len(audio) / rate, 0, audio[:0])


def encode_examples(examples: Sequence[Example]) -> bytes:
    labels, codes, roles = zip(*examples, strict=True)
    arrays = {"codes": np.concatenate(codes), "roles": np.concatenate(roles)}
    ends, file = np.cumsum([len(own) for own in codes]), io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, labels=np.array(labels), ends=ends, **arrays)
    return file.getvalue()


def stored_examples(bundle: Bundle) -> list[Example]:
    """Those that a bundle of tokens carries, by which a new classifier knows other sounds."""
    if EXAMPLES not in bundle.manifest.hashes:
        return []
    stored = np.load(io.BytesIO(bundle.read(EXAMPLES)))
    parts = (np.split(stored[name], stored["ends"][:-1]) for name in ("codes", "roles"))
    return list(map(Example, stored["labels"].tolist(), *parts))
