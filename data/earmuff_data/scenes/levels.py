"""Levels, in dB of RMS. A sound's is that of its loudest second, and speech's is its RMS."""

import numpy as np

from earmuff.arrays import Audio


def amplitude(db: float) -> float:
    return float(10 ** (db / 20))


def level_db(audio: Audio) -> float:
    """The RMS level against full scale; -200 for silence."""
    return float(10 * np.log10(np.square(audio).mean(dtype=np.float64) + 1e-20))


def loudest_second(audio: Audio, sample_rate: int) -> slice:
    """Where the most energetic second lies, to 10 ms; all of a shorter clip."""
    step = sample_rate // 100
    if len(audio) <= sample_rate:
        return slice(0, len(audio))
    energy = np.square(audio[: len(audio) // step * step]).reshape(-1, step).sum(axis=1)
    start = int(np.convolve(energy, np.ones(100), "valid").argmax()) * step
    return slice(start, start + sample_rate)


def at_level(audio: Audio, sample_rate: int, db: float) -> Audio:
    """Scale a clip so that its loudest second has this level."""
    return audio * np.float32(amplitude(db - level_db(audio[loudest_second(audio, sample_rate)])))


def trim(audio: Audio, sample_rate: int) -> Audio:
    """Without its ends that are 30 dB under its peak, but for 50 ms of each."""
    heard = np.flatnonzero(np.abs(audio) >= np.abs(audio).max() * amplitude(-30))
    margin = sample_rate // 20
    return audio[max(heard[0] - margin, 0) : heard[-1] + margin]


def faded(audio: Audio, sample_rate: int) -> Audio:
    """With 10 ms of fade at each end, since the click of a cut would be a sound of its own."""
    ramp = np.linspace(0, 1, min(sample_rate // 100, len(audio) // 2), dtype=np.float32)
    return audio * np.concatenate([ramp, np.ones(len(audio) - 2 * len(ramp), "f"), ramp[::-1]])
