"""What a bank holds: the audit's own scenes, and many sounds in a row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator

from earmuff.arrays import Audio
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_attacker.audit.folds import Fold
from earmuff_attacker.audit.groups import pick
from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.scenes import scenarios
from earmuff_attacker.audit.trial import Trial
from earmuff_data.datasets.clips import Clip, Response
from earmuff_data.scenes.levels import at_level, faded, trim
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.recordings import excerpt
from earmuff_data.scenes.rooms import measured_response, reverberate, room_response
from earmuff_data.scenes.scene import Scene, Sound
from earmuff_data.scenes.synthesis import SYNTHESISERS

TALK_MINUTES = {
    "quiet": 45,  # and as many in measured rooms
    "reverberation": 24,
    "television": 18,
    "silence": 9,
    "gain_control": 9,
    "dc_offset": 6,
    "raised": 15,
    "laughter": 6,
    "word": 6,
}
PAIR_TRIALS = {"event_under": 6, "other": 6, "household": 9, "music": 6, "hiss": 3}


def audit_scenes(
    counts: dict[str, int], folds: Sequence[Fold], rate: int, share: float, seed: str
) -> Iterator[tuple[int, Scene | None, Scene]]:
    """Scenes with speech, each after its fold and its twin."""
    for scenario in scenarios():
        name = scenario.topics[0].name
        count = int(np.ceil(counts.get(name, 0) * share))
        for index in range(count):
            trial = Trial(folds, rate, Size(0, count, 0), 60, count, (0, seed, name), index)
            if batch := scenario.make(trial):
                yield from ((trial.fold.index, batch.empty, scene) for scene, _ in batch.spoken)


def around_loudest(clip: Clip, rate: int, seconds: float) -> Audio:
    audio, middle = excerpt(clip, rate)
    start = max(round((middle - seconds / 2) * rate), 0)
    return faded(trim(audio[start : start + round(seconds * rate)], rate), rate)


def synthesised(label: str, count: int, rate: int, seconds: float, rng: Generator) -> list[Audio]:
    makers, time = SYNTHESISERS.get(label, ()), np.arange(round(seconds * rate)) / rate
    waves = (makers[n % len(makers)](time, rate, rng) for n in range(count if makers else 0))
    return [faded(at_level(wave.astype(np.float32), rate, 0), rate) for wave in waves]


def any_room(measured: Sequence[Response], rate: int, rng: Generator) -> Audio:
    if measured and rng.random() < 0.5:
        return measured_response(pick(measured, rng), rate)
    return room_response(rate, rng)


def in_a_row(
    clips: Sequence[Audio], pause: float, rooms: Sequence[Response], rate: int, rng: Generator
) -> Scene:
    """In one room, each at a level of its own, with a mean `pause` between them."""
    db, sounds, time = rng.uniform(-40, -15), [], 1 + rng.uniform(0, HOP_SECONDS)
    for audio in clips:
        sounds.append(Sound(audio, time, db - rng.uniform(0, 10)))
        time += len(audio) / rate + pause * rng.uniform(0.7, 1.3)
    noise = room_noise(4 * rate, rate, db - rng.uniform(20, 50), rng)
    room = partial(reverberate, response=any_room(rooms, rate, rng)) if rng.random() < 0.6 else None
    return Scene(rate, np.ceil(time), sounds, noise=noise, room=room, seed=int(rng.integers(2**63)))


def in_slots(
    clips: Sequence[Audio], slots: Sequence[int], slot_seconds: float, scene: Scene, late: float
) -> Scene:
    """The scene's levels and room, with each clip `late` into its slot."""
    placed = zip(clips, slots, scene.sounds, strict=True)
    sounds = [Sound(audio, slot * slot_seconds + late, sound.db) for audio, slot, sound in placed]
    return replace(scene, sounds=sounds, seconds=(len(slots) + 0.5) * slot_seconds)
