"""Steady backgrounds."""

import numpy as np
from scipy import fft

from earmuff.arrays import Audio
from earmuff_data.scenes.levels import amplitude, at_level, level_db
from earmuff_data.scenes.microphones import random_curve


def room_noise(samples: int, sample_rate: int, db: float, rng: np.random.Generator) -> Audio:
    """Steady noise of a random colour, from white to brown, sometimes with mains hum."""
    size = fft.next_fast_len(samples, real=True)
    hz = fft.rfftfreq(size, 1 / sample_rate).astype(np.float32)
    slope = np.log2(np.maximum(hz, rng.uniform(20, 200))) * -rng.uniform(0, 6)
    shape = 10 ** ((slope + random_curve(hz, rng.uniform(0, 4), rng)) / 20)
    spectrum = rng.standard_normal(2 * len(hz), np.float32).view(np.complex64) * shape
    if rng.random() < 0.3:
        harmonics = np.arange(1, rng.integers(2, 12))
        bins = np.round(harmonics * rng.choice([50, 60, 100, 120]) * size / sample_rate).astype(int)
        strength = np.linalg.norm(spectrum) * amplitude(rng.uniform(-15, 20))
        spectrum[bins] += strength * rng.random(len(bins)) / harmonics ** rng.uniform(0.5, 2)
    noise = fft.irfft(spectrum, size)[:samples].astype(np.float32)
    return noise * np.float32(amplitude(db - level_db(noise)))


def mains_hum(sample_rate: int, db: float, rng: np.random.Generator) -> Audio:
    """One second, which loops."""
    harmonics = np.arange(1, rng.integers(2, 12))
    phases = 2 * np.pi * np.outer(np.arange(sample_rate) / sample_rate, harmonics)
    waves = np.sin(phases * rng.choice([50, 60]) + rng.uniform(0, 2 * np.pi, len(harmonics)))
    second = waves @ (rng.uniform(0.2, 1, len(harmonics)) / harmonics)
    return at_level(second.astype(np.float32), sample_rate, db)


def whine(sample_rate: int, db: float, rng: np.random.Generator) -> Audio:
    """One second, which loops, of a power supply's tone between 1 and 7.5 kHz."""
    hz = rng.integers(1000, min(7500, sample_rate // 2))
    second = np.sin(2 * np.pi * hz * np.arange(sample_rate) / sample_rate)
    return at_level(second.astype(np.float32), sample_rate, db)
