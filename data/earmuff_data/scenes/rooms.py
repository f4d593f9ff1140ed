"""What rooms do to sound. A response has unit energy, so that it keeps a level."""

import numpy as np
from scipy import signal

from earmuff.arrays import Audio
from earmuff_data.datasets.clips import Response
from earmuff_data.datasets.corpus import clip_audio
from earmuff_data.scenes.levels import amplitude


def room_response(
    sample_rate: int, rng: np.random.Generator, decays: tuple[float, float] = (0.15, 1.0)
) -> Audio:
    """A random room: the direct sound, early reflections, and a tail whose treble dies first."""
    decay_seconds = np.exp(rng.uniform(*np.log(decays)))
    size = int(decay_seconds * sample_rate * 0.8)
    time = np.arange(size) / sample_rate
    noise = rng.standard_normal(size)
    bass = signal.lfilter([0.35], [1, -0.65], noise)
    tail = bass * 1e-3 ** (time / decay_seconds)
    tail += (noise - bass) * 1e-3 ** (time / (decay_seconds * rng.uniform(0.4, 1)))
    tail[: int(rng.uniform(0.002, 0.015) * sample_rate)] = 0
    tail /= np.linalg.norm(tail)
    tail[rng.integers(sample_rate // 500, sample_rate // 25, 8)] += rng.normal(0, 0.2, 8)
    tail[0] = amplitude(rng.uniform(-10, 10))
    return (tail / np.linalg.norm(tail)).astype(np.float32)


def measured_response(response: Response, sample_rate: int) -> Audio:
    """From just before the sound first arrives, so that it delays nothing."""
    audio = clip_audio(response, sample_rate)
    arrival = int(np.argmax(np.abs(audio) >= np.abs(audio).max() * amplitude(-20)))
    audio = audio[max(arrival - sample_rate // 500, 0) :]
    return audio / max(float(np.linalg.norm(audio)), 1e-10)


def reverberate(audio: Audio, response: Audio) -> Audio:
    return signal.oaconvolve(audio, response)[: len(audio)].astype(np.float32)
