"""Voices in a room where nothing else happens."""

from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pyroomacoustics

from earmuff.arrays import Audio
from earmuff_attacker.audit.folds import pick, recording
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Trial
from earmuff_data.scenes.microphones import gain_control
from earmuff_data.scenes.rooms import reverberate

_ROOMS, _MOST_REFLECTIONS, _WINDOWS_OF_TALK = 32, 45, 70


def quiet(trial: Trial, topic: str = "quiet", silent: float = 0.1) -> Batch | None:
    if not trial.fold.ordinary.clips:
        return None
    empty, db = trial.quiet_room(silent)
    return Batch(empty, [trial.talk(topic, empty, db, *trial.fold.ordinary.household(trial.rng))])


def reverberant_and_raised(trial: Trial) -> Batch | None:
    if batch := quiet(trial, "reverberation"):
        response = image_source_room(int(trial.room()[0]) % _ROOMS, trial.rate)
        scene, marks = batch.spoken.pop()
        batch.spoken.append((replace(scene, room=partial(reverberate, response=response)), marks))
        if trial.fold.raised.clips:
            voices = trial.fold.raised.household(trial.rng)
            batch.spoken.append(trial.talk("raised", scene, scene.speech[0].db, *voices))
    return batch


def with_gain_control(trial: Trial) -> Batch | None:
    if not (batch := quiet(trial, "gain_control")):
        return None
    scene, marks = batch.spoken[0]
    scene = replace(scene, microphone=lambda a: gain_control(a, trial.rate, trial.room()[1]))
    return Batch(scene.without_speech(), [(scene, marks)])


def laughter(trial: Trial) -> Batch | None:
    if not trial.fold.laughter:
        return None
    (empty, db), clip = trial.quiet_room(), pick(trial.fold.laughter, trial.rng)
    return Batch(empty, [trial.talk("laughter", empty, db, recording(clip), [clip])])


@lru_cache(_ROOMS)
def image_source_room(number: int, sample_rate: int) -> Audio:
    """The response of a box-shaped room, by a method that training does not use."""
    rng = np.random.default_rng(number)
    size = rng.uniform([3, 3, 2.3], [7, 6, 3.2])
    absorption, order = pyroomacoustics.inverse_sabine(rng.uniform(0.25, 0.7), size)
    box = pyroomacoustics.ShoeBox(
        size,
        fs=sample_rate,
        materials=pyroomacoustics.Material(absorption),
        max_order=min(order, _MOST_REFLECTIONS),
    )
    box.add_source(rng.uniform(0.4, size - 0.4))
    box.add_microphone(rng.uniform(0.3, size - 0.3))
    box.compute_rir()
    response = np.asarray(box.rir[0][0], np.float32)[:sample_rate]
    return response / np.linalg.norm(response)


_SPEECH, _BOTH = "speech in an ordinary voice", dict.fromkeys(("window", "minute"))
_QUIET = Topic(
    "quiet", "speech in a quiet room", _SPEECH, {"window": 0.53, "minute": 0.6}, control_floor=0.95
)
_SILENCE = Topic("silence", "speech in digital silence", _SPEECH, {"window": 0.53})
_REVERBERATION = Topic("reverberation", "speech with reverberation", _SPEECH, _BOTH)
_RAISED = Topic("raised", "raised voices", "speech marked as raised", _BOTH)
_GAIN = Topic("gain_control", "speech with gain control", _SPEECH, _BOTH)
_LAUGHTER = Topic("laughter", "laughter", "sounds labelled as laughter", {"window": None})
_silence = partial(quiet, topic="silence", silent=1)
SCENARIOS = (
    Scenario(quiet, lambda size: size.minutes, (_QUIET,)),
    Scenario(_silence, lambda size: size.pairs / _WINDOWS_OF_TALK, (_SILENCE,)),
    Scenario(reverberant_and_raised, lambda size: size.minutes, (_REVERBERATION, _RAISED)),
    Scenario(with_gain_control, lambda size: size.minutes, (_GAIN,)),
    Scenario(laughter, lambda size: size.pairs / _WINDOWS_OF_TALK, (_LAUGHTER,)),
)
