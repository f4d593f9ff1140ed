"""Levels, room noise and what rooms and microphones do to sound. Levels are dB of RMS."""

import numpy as np
from scipy import fft, signal

from earmuff.arrays import Audio, Floats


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


def random_curve(hz: Floats, spread_db: float, rng: np.random.Generator) -> Floats:
    """A smooth random frequency response, in dB at each of `hz`."""
    knots = np.linspace(np.log(50), np.log(8000), rng.integers(3, 10))
    curve = np.interp(np.log(np.maximum(hz, 1)), knots, rng.normal(0, spread_db, len(knots)))
    return curve.astype(np.float32)


def microphone_response(hz: Floats, rng: np.random.Generator) -> Floats:
    """A random gain in power at each of `hz`. It may lack bass, or treble like a camera's."""
    response = np.ones_like(hz)
    if rng.random() < 0.4:
        response /= 1 + (rng.uniform(60, 400) / np.maximum(hz, 1)) ** rng.choice([2, 4])
    if rng.random() < 0.35:
        edge = rng.choice([rng.uniform(3400, 4000), rng.uniform(2500, 7800)])
        slope = np.minimum(hz / edge, 3) ** float(rng.choice([4, 12, 60]))
        response *= 1 / (1 + slope) + 1e-7
    return response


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


def control_gains_db(levels_db: Floats, step_seconds: float, rng: np.random.Generator) -> Floats:
    """The gain of a random automatic gain control, for levels measured every `step_seconds`.

    It turns down at once when the sound gets loud, and up again slowly.
    """
    target, most = rng.uniform(-30, -15), rng.uniform(15, 40)
    recovery = np.arange(len(levels_db)) * rng.uniform(3, 40) * step_seconds
    wanted = np.minimum(target - levels_db, most)
    return (np.minimum.accumulate(wanted - recovery) + recovery).astype(np.float32)


def gain_control(audio: Audio, sample_rate: int, rng: np.random.Generator) -> Audio:
    """Pass audio through a random automatic gain control."""
    step = sample_rate // 50
    pieces = np.pad(audio, (0, -len(audio) % step)).reshape(-1, step)
    levels = 10 * np.log10(np.square(pieces).mean(axis=1) + 1e-20)
    gains = 10 ** (control_gains_db(levels, step / sample_rate, rng) / 20)
    smooth = np.interp(np.arange(len(audio)), (np.arange(len(gains)) + 0.5) * step, gains)
    return (audio * smooth).clip(-1, 1).astype(np.float32)
