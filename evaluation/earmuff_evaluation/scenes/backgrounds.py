"""Scenes that should raise no event: recordings by their kind, talk, and empty rooms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.clips import EventClip, Response, SpeechClip
from earmuff_data.datasets.corpus import clip_audio
from earmuff_data.scenes.levels import level_db
from earmuff_data.scenes.noise import mains_hum, room_noise, whine
from earmuff_data.scenes.recordings import utterance
from earmuff_data.scenes.rooms import measured_response, reverberate, room_response
from earmuff_data.scenes.scene import Scene, Sound, generator
from earmuff_data.scenes.talk import talk
from earmuff_evaluation.scenes.cases import Case, Cases, Job, Material
from earmuff_evaluation.scenes.clips import faint_noise

KINDS = {
    "music": ("music", "song"),
    "households": (
        *("household", "kitchen", "air_conditioner", "blender", "boiling_water", "book"),
        *("brushing_teeth", "chopping", "clock_tick", "cupboard", "cutlery", "dishes"),
        *("dishwasher", "drawer", "eat", "exercise_bike", "footsteps", "fridge", "frying_pan"),
        *("hair_dryer", "juicer", "keyboard_typing", "microwave", "peel", "plates", "shaver"),
        *("stove_burner", "stove_fan", "sweep", "washing_machine"),
    ),
    "weather": ("weather", "rain", "thunderstorm", "wind"),
    "crowds": ("crowd", "children_playing"),
}
"""Each kind of lasting background, and the labels that datasets give it."""
OTHER_SOUNDS = "other_sounds"
TALK, TALK_MEASURED, TALK_SIMULATED = "talk", "talk_in_measured_rooms", "talk_in_simulated_rooms"
_MOST_UTTERANCES, _UTTERANCES_PER_SCENE = 5000, 20


def kind_of(label: str) -> str:
    return next((kind for kind, names in KINDS.items() if label in (kind, *names)), OTHER_SOUNDS)


def background_jobs(material: Material, seed: int, simulated_rooms: bool) -> Iterator[Job]:
    """Each `other` clip whole, and each utterance once: dry, and again in rooms."""
    for clip, label in material.classes.items():
        if label == OTHER:
            yield partial(_recording, clip, material.rate, seed)
    turns = defaultdict(list)
    for index in generator(seed).permutation(len(material.speech))[:_MOST_UTTERANCES]:
        said = material.speech[index]
        turns[said.dataset, said.speaker, said.raised].append(said)
    for key, theirs in sorted(turns.items()):
        for first in range(0, len(theirs), _UTTERANCES_PER_SCENE):
            turn, rng = theirs[first : first + _UTTERANCES_PER_SCENE], generator(seed, key, first)
            room = material.room(rng.spawn(1)[0])
            yield partial(_talk, turn, room, simulated_rooms, material.rate, rng)


def _recording(clip: EventClip, rate: int, seed: int) -> Cases:
    audio, rng = clip_audio(clip, rate), generator(seed, "whole", clip.source, clip.path.name)
    noise, seconds = faint_noise(level_db(audio), rate, rng), len(audio) / rate
    case = Case(kind_of(clip.label), OTHER, clip.source, clip.dataset, hours=seconds / 3600)
    yield case, Scene(rate, seconds, [Sound(audio)], noise=noise, seed=int(rng.integers(2**63)))


def _talk(
    turn: Sequence[SpeechClip],
    room: Response | None,
    simulated: bool,
    rate: int,
    rng: np.random.Generator,
) -> Cases:
    first = turn[0]
    db = rng.uniform(-28, -15) if first.raised else rng.uniform(-43, -23)
    most = 1.1 * sum(len(utterance(clip, rate)) for clip in turn) / rate
    said = talk(turn, rate, (0, most), db, rng)[: len(turn)]
    seconds = said[-1].start + len(said[-1].audio) / rate
    noise = room_noise(8 * rate, rate, db - rng.uniform(17, 42), rng)
    scene = Scene(rate, seconds, (), said, noise, seed=int(rng.integers(2**63)))
    case = Case(TALK, OTHER, first.speaker, first.dataset, first.speaker, seconds / 3600)
    case = replace(case, raised=first.raised)
    yield case, scene
    responses = {TALK_MEASURED: measured_response(room, rate)} if room else {}
    if simulated:
        responses[TALK_SIMULATED] = room_response(rate, rng)
    for kind, response in responses.items():
        in_room = replace(scene, room=partial(reverberate, response=response))
        yield replace(case, condition=kind), in_room


def empty_rooms(rate: int, seed: int) -> Cases:
    rng, empty = generator(seed), Scene(rate, 15, seed=seed)
    yield Case("silence", hours=15 / 3600), empty
    for number in range(12):
        noises = {
            "hum": mains_hum(rate, rng.uniform(-60, -30), rng),
            "room_noise": room_noise(15 * rate, rate, rng.uniform(-70, -40), rng),
            "sound_machine": room_noise(15 * rate, rate, rng.uniform(-40, -20), rng),
            "whine": whine(rate, rng.uniform(-60, -40), rng),
        }
        for name, noise in noises.items():
            yield (
                Case(name, source=f"{seed} {number}", hours=15 / 3600),
                replace(empty, noise=noise),
            )
