"""What rooms do to sound. A response has unit energy, so that it keeps a level."""

import numpy as np
from scipy import signal

from earmuff.arrays import Audio
from earmuff_data.scenes.levels import amplitude


def room_response(sample_rate: int, rng: np.random.Generator) -> Audio:
    """A random room: the direct sound, early reflections, and a tail whose treble dies first."""
    decay_seconds = np.exp(rng.uniform(np.log(0.15), np.log(1.0)))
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


def reverberate(audio: Audio, response: Audio) -> Audio:
    return signal.oaconvolve(audio, response)[: len(audio)].astype(np.float32)
