"""The sounds that an audit's scenes are made of: talk, clips, room noise and rooms."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import pyroomacoustics
from numpy.typing import NDArray

from earmuff.arrays import Audio
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_attacker.audit.folds import pick
from earmuff_data.datasets.corpus import EventClip, SpeechClip, clip_audio
from earmuff_data.scenes.levels import amplitude, level_db, loudest_second
from earmuff_data.scenes.noise import room_noise

Clip = SpeechClip | EventClip
ROOMS = 32
_LONGEST_CLIP_SECONDS = 15
_NOISE_LOOP_SECONDS = 8
_MOST_REFLECTIONS = 45
_SPEAKING_DB = -6


class Stage:
    """Makes audio at one sample rate. Threads may share it."""

    def __init__(self, sample_rate: int) -> None:
        self.rate = sample_rate
        self.hop = round(HOP_SECONDS * sample_rate)
        cached_clips = 1024 * 16000 // sample_rate
        self.utterance = lru_cache(cached_clips)(self._utterance)
        self.sound = lru_cache(cached_clips // 2)(self._sound)
        self.response = lru_cache(ROOMS)(self._response)

    def _utterance(self, clip: Clip) -> Audio:
        """A clip without its silent ends, at 0 dB."""
        audio = clip_audio(clip, self.rate)
        step = self.rate // 50
        frames = np.pad(audio, (0, step - len(audio) % step)).reshape(-1, step)
        power = np.square(frames).mean(axis=1)
        loud = np.flatnonzero(power >= power.max() * 1e-3)
        audio = frames[max(loud[0] - 2, 0) : loud[-1] + 3].ravel()
        audio = self._faded(audio[: _LONGEST_CLIP_SECONDS * self.rate])
        return audio * np.float32(amplitude(-level_db(audio)))

    def _sound(self, clip: EventClip) -> tuple[Audio, int]:
        """A clip whose loudest second is at 0 dB, and the middle of that second."""
        audio = clip_audio(clip, self.rate)
        loudest = loudest_second(audio, self.rate)
        start = max(loudest.start - 4 * self.rate, 0)
        gain = np.float32(amplitude(-level_db(audio[loudest])))
        middle = (loudest.start + loudest.stop) // 2 - start
        return audio[start : loudest.stop + 4 * self.rate] * gain, middle

    def _faded(self, audio: Audio) -> Audio:
        """A cut must not click: it would be a sound that only scenes with speech have."""
        ramp = np.linspace(0, 1, min(self.rate // 100, len(audio) // 2), dtype=np.float32)
        audio = audio.copy()
        audio[: len(ramp)] *= ramp
        audio[len(audio) - len(ramp) :] *= ramp[::-1]
        return audio

    def talk(
        self, clips: Sequence[Clip], samples: int, pauses: float, rng: np.random.Generator
    ) -> Audio:
        """Utterances at 0 dB, each followed by a pause of up to `pauses` times its length."""
        track, position = np.zeros(samples, np.float32), 0
        while position < samples:
            for index in rng.permutation(len(clips)):
                audio = self.utterance(clips[index])[: samples - position]
                track[position : position + len(audio)] = audio
                position += len(audio) + int(len(audio) * rng.uniform(0, pauses)) + 1
                if position >= samples:
                    break
        return track

    def talk_through(
        self, clips: Sequence[Clip], samples: int, window: int, rng: np.random.Generator
    ) -> Audio:
        """Talk without a break, of which the second of this window is speech at 0 dB."""
        track = self.talk(clips, samples + 8 * self.hop, 0.1, rng)
        track = track[rng.integers(self.hop) :]
        levels = self.window_levels_db(track)[window : window + 7]
        shift = pick(np.flatnonzero(levels >= min(levels.max(), -3)).tolist(), rng)
        gain = np.float32(amplitude(-levels[shift]))
        return self._faded(track[shift * self.hop :][:samples]) * gain

    def around(self, audio: Audio, middle: int, samples: int, at: int) -> Audio:
        """`samples` of a clip, cut or padded so that its sample `middle` falls `at`."""
        start = middle - at
        piece = self._faded(audio[max(start, 0) : start + samples])
        return np.pad(piece, (max(-start, 0), samples - len(piece) - max(-start, 0)))

    def window_levels_db(self, audio: Audio) -> NDArray[np.float64]:
        hops = audio[: len(audio) // self.hop * self.hop].reshape(-1, self.hop)
        power = np.einsum("ij,ij->i", hops, hops).astype(np.float64) / self.hop
        return 10 * np.log10((power[:-1] + power[1:]) / 2 + 1e-20)

    def speaking(self, talk: Audio) -> NDArray[np.intp]:
        """The windows of `talk` that are mostly speech."""
        return np.flatnonzero(self.window_levels_db(talk) >= _SPEAKING_DB)

    def noise(
        self, samples: int, db: float, room: np.random.Generator, rng: np.random.Generator
    ) -> Audio:
        """`room` decides the noise's colour. It is a loop, which is cheaper than a new minute."""
        loop = room_noise(_NOISE_LOOP_SECONDS * self.rate, self.rate, db, room)
        return np.resize(np.roll(loop, rng.integers(len(loop))), samples)

    def _response(self, room: int) -> Audio:
        """A box-shaped room by the image-source method, which training does not use."""
        rng = np.random.default_rng(room)
        size = rng.uniform([3, 3, 2.3], [7, 6, 3.2])
        absorption, order = pyroomacoustics.inverse_sabine(rng.uniform(0.25, 0.7), size)
        box = pyroomacoustics.ShoeBox(
            size,
            fs=self.rate,
            materials=pyroomacoustics.Material(absorption),
            max_order=min(order, _MOST_REFLECTIONS),
        )
        box.add_source(rng.uniform(0.4, size - 0.4))
        box.add_microphone(rng.uniform(0.3, size - 0.3))
        box.compute_rir()
        response = np.asarray(box.rir[0][0], np.float32)[: self.rate]
        return response / np.linalg.norm(response)
