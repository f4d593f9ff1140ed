"""From a dry sound to what reaches a microphone: its colour, a wall, a room, an overload."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import signal

from earmuff.arrays import Audio
from earmuff_data.datasets.clips import Response
from earmuff_data.datasets.corpus import clip_audio
from earmuff_data.scenes.levels import amplitude
from earmuff_data.scenes.microphones import microphone_response, random_curve
from earmuff_data.scenes.rooms import room_response
from earmuff_data.scenes.synthesis import log_uniform
from earmuff_training.augmentation import Rooms
from earmuff_training.mixing.effects import change_speed

_COLOUR_TAPS = 256


class Propagation:
    def __init__(self, settings: Rooms, responses: Sequence[Response], sample_rate: int) -> None:
        self._settings, self._rate = settings, sample_rate
        self._rooms = [response for response in responses if response.label == "room"]
        self._microphones = [response for response in responses if response.label != "room"]

    def __call__(self, audio: Audio, rng: Generator) -> Audio:
        settings, response = self._settings, self._colour(rng)
        if rng.random() < settings.reverberant_share:
            response = signal.fftconvolve(self._room(rng), response)
        audio = signal.fftconvolve(audio, response)
        if rng.random() < settings.clipped_share:
            ceiling = np.abs(audio).max() * amplitude(rng.uniform(*settings.clipped_db))
            audio = audio.clip(-ceiling, ceiling)
        return audio

    def _colour(self, rng: Generator) -> Audio:
        settings = self._settings
        hz = np.fft.rfftfreq(_COLOUR_TAPS, 1 / self._rate).astype(np.float32)
        gain = 10 ** (random_curve(hz, rng.uniform(*settings.colour_db), rng) / 20)
        if rng.random() < settings.narrow_share:
            gain *= microphone_response(hz, rng) ** 0.5
            if self._microphones and rng.random() < settings.measured_share:
                gain *= np.abs(np.fft.rfft(self._measured(self._microphones, rng), _COLOUR_TAPS))
        if rng.random() < settings.wall_share:
            gain /= 1 + (hz / log_uniform(rng, *settings.wall_hz)) ** rng.uniform(1, 4)
        return (np.fft.fftshift(np.fft.irfft(gain)) * np.hanning(_COLOUR_TAPS)).astype(np.float32)

    def _room(self, rng: Generator) -> Audio:
        """A response, from nearer or farther than it was made. A measured room changes size."""
        settings = self._settings
        if self._rooms and rng.random() < settings.measured_share:
            speed = log_uniform(rng, *settings.measured_speed)
            response = change_speed(self._measured(self._rooms, rng), speed)[: self._rate]
        else:
            response = room_response(self._rate, rng, settings.decay_seconds)
        response[: self._rate // 400] *= amplitude(rng.uniform(*settings.direct_db))
        return response

    def _measured(self, responses: Sequence[Response], rng: Generator) -> Audio:
        """From a millisecond before the direct sound."""
        response = clip_audio(responses[int(rng.integers(len(responses)))], self._rate)
        direct = int((np.abs(response) > np.abs(response).max() / 2).argmax())
        return response[max(direct - self._rate // 1000, 0) :][: 2 * self._rate]
