"""Smoke alarms, real and synthesised: in rooms, under other sounds, and beside each class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import signal

from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.clips import EventClip, Response, SpeechClip
from earmuff_data.datasets.corpus import clip_audio
from earmuff_data.scenes.levels import amplitude, at_level, faded, trim
from earmuff_data.scenes.recordings import excerpt
from earmuff_data.scenes.rooms import measured_response, reverberate
from earmuff_data.scenes.scene import Scene, Sound, generator
from earmuff_data.scenes.talk import talk
from earmuff_evaluation.scenes import signals
from earmuff_evaluation.scenes.backgrounds import TALK, kind_of
from earmuff_evaluation.scenes.cases import Case, Cases, Job, Material
from earmuff_evaluation.scenes.clips import faint_noise

ALARM, REAL = "alarm", "real"
UNDER_SOUND, PAIR, WITHOUT_ALARM = "under_sound", "pair", "without_alarm"
_MOST_REAL, _ROOMS_EACH, _PAIRS_PER_CLASS = 5, 6, 18

_Alarm = EventClip | str
"""A recording, or the name of a standard signal."""


def alarm_jobs(material: Material, seed: int) -> Iterator[Job]:
    rng, rate, sounds = generator(seed, ALARM), material.rate, defaultdict(list)
    for clip, label in material.classes.items():
        sounds[kind_of(clip.label) if label == OTHER else label].append(clip)

    def some(clips: Sequence[EventClip], most: int) -> list[EventClip]:
        return [clips[index] for index in rng.permutation(len(clips))[:most]]

    alarms: list[_Alarm] = [*signals.SIGNALS, *some(sounds.pop(ALARM, []), _MOST_REAL)]
    for number, alarm in enumerate(alarms):
        for draw in range(_ROOMS_EACH):
            own = generator(seed, ALARM, number, draw)
            yield partial(_in_rooms, alarm, material.room(own), rate, own)
        if material.speech:
            own = generator(seed, ALARM, number, TALK)
            yield partial(_under_talk, alarm, material.speaker(own), rate, own)
    # A name draws its own clips, so that models with other classes still hear the same.
    for name, clips in sorted(sounds.items()):
        rng = generator(seed, ALARM, name)
        for alarm in alarms:
            yield partial(_under_sound, alarm, some(clips, 1)[0], name, rate, rng.spawn(1)[0])
        if material.classes[clips[0]] != OTHER:
            for number, clip in enumerate(some(clips, _PAIRS_PER_CLASS)):
                alarm = alarms[(number + seed) % len(alarms)]
                yield partial(_pair, alarm, clip, name, rate, rng.spawn(1)[0])


def _alone(alarm: _Alarm, rate: int, rng: Generator) -> tuple[Case, Scene]:
    if isinstance(alarm, str):
        audio = signals.synthesise(alarm, rate, rng)
        name, source = alarm, f"{alarm} {rng.integers(2**32)}"
    else:
        audio = at_level(trim(clip_audio(alarm, rate), rate)[: signals.SECONDS * rate], rate, 0)
        name, source = REAL, alarm.source
    start, db = 2 + rng.uniform(0, HOP_SECONDS), rng.uniform(-35, -18)
    sounds, noise = [Sound(audio, start, db)], faint_noise(db, rate, rng)
    seconds, seed = start + len(audio) / rate + 1, int(rng.integers(2**63))
    case = Case("alone", source=source, moment=start, signal=name)
    return case, Scene(rate, seconds, sounds, noise=noise, seed=seed)


def _in_rooms(alarm: _Alarm, room: Response | None, rate: int, rng: Generator) -> Cases:
    case, scene = _alone(alarm, rate, rng)
    yield case, scene
    if room:
        response = measured_response(room, rate)
        door = signal.lfilter(*signal.butter(1, 1000, fs=rate), response) * amplitude(-10)
        for name, path in (("measured_room", response), ("through_door", door.astype(np.float32))):
            heard = replace(scene, room=partial(reverberate, response=path))
            yield replace(case, condition=name), heard


def _under_talk(alarm: _Alarm, speech: Sequence[SpeechClip], rate: int, rng: Generator) -> Cases:
    case, scene = _alone(alarm, rate, rng)
    said = talk(speech, rate, (0, scene.seconds), scene.sounds[0].db, rng)
    return _twins(replace(case, condition=UNDER_SOUND, label=TALK), scene, said)


def _under_sound(alarm: _Alarm, clip: EventClip, name: str, rate: int, rng: Generator) -> Cases:
    """The other sound is as loud, starts first, and repeats to the end."""
    case, scene = _alone(alarm, rate, rng)
    loop = faded(trim(excerpt(clip, rate)[0], rate), rate)
    other = at_level(np.resize(loop, round(scene.seconds * rate)), rate, scene.sounds[0].db)
    return _twins(replace(case, condition=UNDER_SOUND, label=name), scene, [Sound(other)])


def _pair(alarm: _Alarm, clip: EventClip, label: str, rate: int, rng: Generator) -> Cases:
    """A class's clip in the middle of an alarm as loud."""
    case, scene = _alone(alarm, rate, rng)
    (audio, middle), (ringing,) = excerpt(clip, rate), scene.sounds
    sound = Sound(audio, (ringing.start + scene.end(ringing)) / 2 - middle, ringing.db)
    return _twins(replace(case, condition=PAIR, label=label, source=clip.source), scene, [sound])


def _twins(case: Case, alarm: Scene, others: Sequence[Sound]) -> Cases:
    """The alarm with the other sounds, and next those alone, to show what they raise themselves."""
    yield case, replace(alarm, sounds=[*alarm.sounds, *others])
    yield replace(case, condition=WITHOUT_ALARM), replace(alarm, sounds=others)
