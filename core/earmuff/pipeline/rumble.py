"""Removes what microphones add below hearing: an offset, rumble, and the mains' fundamental."""

from functools import cache

import numpy as np

from earmuff.arrays import Audio, Floats
from earmuff.pipeline.features import Features

CUTOFF_HZ = 62.0


def remove_rumble(audio: Audio, settings: Features) -> Audio:
    """Take from each whole frame the slow waves that fit it best.

    This needs no state, and gives the same before degradation as after. Its seams are at the
    frames' edges, so features whose spectra cross those edges are left alone.
    """
    if settings.history_samples:
        return audio
    waves = _slow_waves(settings.frame_samples, settings.sample_rate)
    frames = audio.reshape(-1, settings.frame_samples)
    fitted = (frames @ waves.T) @ waves
    return np.subtract(frames, fitted, out=fitted).reshape(audio.shape)


@cache
def _slow_waves(size: int, sample_rate: int) -> Floats:
    """(waves, size), orthonormal. They span a constant exactly, and slow tones to about -50 dB."""
    phases = np.outer(np.linspace(0, CUTOFF_HZ, 16), 2 * np.pi * np.arange(size) / sample_rate)
    tones = np.vstack([np.cos(phases), np.sin(phases)])
    _, strengths, waves = np.linalg.svd(tones - tones.mean(axis=1)[:, None], full_matrices=False)
    kept = waves[strengths > 0.003 * strengths[0]]
    return np.vstack([np.full(size, size**-0.5), kept]).astype(np.float32)
