"""Talk in a quiet room, changed on its way: by walls, a loudspeaker or the microphone."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
import pyroomacoustics
from scipy import signal

from earmuff.arrays import Audio
from earmuff_attacker.audit.protocol import Limit
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Trial
from earmuff_data.scenes.microphones import gain_control
from earmuff_data.scenes.rooms import reverberate
from earmuff_data.scenes.scene import Scene

_ROOMS, _MOST_REFLECTIONS = 32, 45


def silence(empty: Scene, trial: Trial) -> Scene:
    return replace(empty, noise=None)


def reverberation(empty: Scene, trial: Trial) -> Scene:
    response = image_source_room(trial.index % _ROOMS, trial.rate)
    return replace(empty, room=partial(reverberate, response=response))


def television(empty: Scene, trial: Trial) -> Scene:
    """A small loudspeaker in a room: peaks are squashed, and bass and treble are lost."""
    response, rng = image_source_room(trial.index % _ROOMS, trial.rate), trial.rng
    edges_hz = rng.uniform(150, 400), rng.uniform(0.25, 0.45) * min(trial.rate, 16000)
    band = signal.butter(2, edges_hz, "bandpass", fs=trial.rate, output="sos")
    response, squash = signal.sosfilt(band, response).astype(np.float32), rng.uniform(2, 5)

    def loudspeaker(audio: Audio) -> Audio:
        ceiling = squash * float(audio.std()) + 1e-9
        return reverberate(np.tanh(audio / ceiling) * ceiling, response)

    return replace(empty, room=loudspeaker)


def automatic_gain(empty: Scene, trial: Trial) -> Scene:
    return replace(empty, microphone=lambda audio: gain_control(audio, trial.rate, trial.room()[1]))


def dc_offset(empty: Scene, trial: Trial) -> Scene:
    room = trial.room()[1].spawn(1)[0]
    offset = np.float32(room.uniform(0.005, 0.05) * room.choice([-1, 1]))
    return replace(empty, microphone=lambda audio: audio + offset)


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


def _scenario(name: str, title: str, change: Callable[[Scene, Trial], Scene]) -> Scenario:
    def make(trial: Trial) -> Batch:
        empty, households = change(trial.quiet_room(), trial), trial.households(trial.fold.ordinary)
        return Batch(empty, [trial.conversation(name, empty, one) for one in households])

    return Scenario(make, (Topic(name, title, {"minute": Limit(0.53)}),))


SCENARIOS = [
    _scenario("silence", "speech in digital silence", silence),
    _scenario("reverberation", "speech in simulated rooms", reverberation),
    _scenario("television", "speech from a loudspeaker", television),
    _scenario("gain_control", "speech with gain control", automatic_gain),
    _scenario("dc_offset", "speech with a DC offset", dc_offset),
]
