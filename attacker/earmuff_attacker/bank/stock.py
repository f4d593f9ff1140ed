"""The little audio that a bank carries, for `teach` to vary takes with."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from earmuff_attacker.audit.groups import pick
from earmuff_attacker.bank.scenes import any_room, around_loudest
from earmuff_data.datasets.clips import Clip
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.scenes.levels import amplitude, faded
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.recordings import utterance
from earmuff_training.teaching.variation import Stock

_ROOMS, _ROOM_SECONDS, _UTTERANCES, _NOISES, _SOUNDS, _DB = 32, 0.5, 36, 8, 24, -26


def make_stock(corpus: Corpus, rate: int, rng: Generator) -> Stock:
    """`corpus` has only clips that may be passed on as audio."""

    def some(clips: Sequence[Clip], count: int) -> list:
        return [pick(clips, rng) for _ in range(count if clips else 0)]

    measured, size = [r for r in corpus.responses if r.label == "room"], int(_ROOM_SECONDS * rate)
    rooms = [np.pad(any_room(measured, rate, rng), (0, size))[:size] for _ in range(_ROOMS)]
    speech = [faded(utterance(c, rate)[: 3 * rate], rate) for c in some(corpus.speech, _UTTERANCES)]
    noises = [room_noise(4 * rate, rate, 0, rng) for _ in range(_NOISES)]
    sounds = [around_loudest(clip, rate, 3) for clip in some(corpus.events, _SOUNDS)] or noises
    tracks = (np.concatenate(track) * amplitude(_DB) for track in (speech, noises, sounds))
    return Stock(np.array(rooms, np.float32), *(track.clip(-1, 1) for track in tracks))
