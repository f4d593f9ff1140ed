"""The sounds of the teaching benchmark, and the rooms that they are played in."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from earmuff.arrays import Audio
from earmuff_attacker.audit.groups import grouped
from earmuff_data.datasets.clips import EventClip, Response
from earmuff_data.datasets.corpus import Corpus, clip_audio
from earmuff_data.scenes.levels import at_level, faded, trim
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.rooms import measured_response, reverberate
from earmuff_data.scenes.scene import Scene, Sound

RATE, TAKES, TRIES = 16000, 5, 15
FIXED = ("doorbell", "phone_ring", "appliance_beep", "clock_alarm", "ringtone", "bell")
KINDS = (
    "keys",
    "drawer",
    "cupboard",
    "door_slam",
    "keyboard_typing",
    "dishes",
    "paper",
    "clapping",
)


def fixed_sources(corpus: Corpus, count: int) -> list[EventClip]:
    """In the order of `FIXED`, and of each label at most four, spread over its clips."""
    clips = grouped(corpus.events, lambda clip: clip.label)
    spread = (clips[label][:: -(-len(clips[label]) // 4)] for label in FIXED if label in clips)
    return [clip for own in spread for clip in own][:count]


def kinds_of_sound(corpus: Corpus) -> dict[str, list[EventClip]]:
    """Those with five recordings to teach by, and at least five others."""
    clips = grouped(corpus.events, lambda clip: clip.label)
    return {label: clips[label] for label in KINDS if len(clips.get(label, ())) >= 2 * TAKES}


def in_room(clip: EventClip, room: Response, db: float, rng: Generator) -> Scene:
    """Its first ten seconds, 20 to 40 dB over the room's noise."""
    audio = at_level(faded(trim(clip_audio(clip), RATE)[: 10 * RATE], RATE), RATE, db)
    return Scene(
        RATE,
        len(audio) / RATE + 6,
        [Sound(audio, rng.uniform(2, 3))],
        noise=room_noise(4 * RATE, RATE, db - rng.uniform(20, 40), rng),
        room=partial(reverberate, response=measured_response(room, RATE)),
        seed=int(rng.integers(2**63)),
    )


def takes_and_tries(
    clips: Sequence[EventClip], rooms: Sequence[Response], rng: Generator
) -> tuple[list[Audio], list[Scene]]:
    """Five takes at one place, and 15 tries at others. One clip serves for all; several do not."""
    here, *elsewhere = (rooms[index] for index in rng.permutation(len(rooms)))
    shuffled = [clips[index] for index in rng.permutation(len(clips))]
    taught, later = np.resize(shuffled, TAKES), np.resize(shuffled[TAKES:] or shuffled, TRIES)
    takes = [in_room(clip, here, rng.uniform(-28, -22), rng).audio() for clip in taught]
    places = zip(later, np.resize(elsewhere, TRIES), strict=True)
    return takes, [in_room(clip, room, rng.uniform(-45, -20), rng) for clip, room in places]
