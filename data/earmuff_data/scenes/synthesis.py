"""Synthetic sounds for training: what the datasets have too few of, and what sounds like it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import signal

Wave = NDArray[np.float64]
_SECONDS = 4


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _clock(rate: int) -> Wave:
    return np.arange(_SECONDS * rate) / rate


def _tone(hz: Wave, rate: int, rng: Generator, harmonics: int) -> Wave:
    """A tone that follows `hz`, with a random timbre."""
    phase = (2 * np.pi * (np.cumsum(hz) / rate % 1)).astype(np.float32)
    slope, even = rng.uniform(0.3, 2.5), rng.choice([0.05, 0.5, 1.0])
    wave = np.sin(phase)
    for k in range(2, min(harmonics, int(rate / 2 / hz.max())) + 1):
        wave += np.sin(k * phase) * (_log_uniform(rng, 0.3, 1.5) * k**-slope * (k % 2 or even))
    return wave.astype(np.float64)


def _soften(gate: NDArray, rate: int, rng: Generator) -> Wave:
    pole = np.exp(-1 / (_log_uniform(rng, 0.0005, 0.015) * rate))
    return signal.lfilter([1 - pole], [1, -pole], gate + 1e-9)


def alarm(rate: int, rng: Generator) -> Wave:
    """Smoke and gas alarms (three long beeps, four short, unbroken pulses) and alarm clocks."""
    time = _clock(rate)
    beep, period, count, pause = [
        (0.5, 1.0, 3, 1.0),
        (0.5, 1.0, 3, 1.0),
        (0.1, 0.2, 4, rng.uniform(0.3, 2)),
        (0.06, 0.125, 4, 0.5),
        ((free := _log_uniform(rng, 0.06, 0.7)), free * rng.uniform(1.15, 2.2), 1, 0.0),
        (free, free * rng.uniform(1.15, 2.2), 1, 0.0),
    ][rng.integers(6)]
    cycle = time * rng.uniform(0.85, 1.15) % (period * count + pause)
    gate = (cycle < period * count) & (cycle % period < beep)
    pitch = rng.choice([rng.uniform(2700, 3700), rng.uniform(900, 4300), 520], p=[0.6, 0.32, 0.08])
    warble = signal.sawtooth(2 * np.pi * time * rng.choice([1 / period, rng.uniform(4, 30)]))
    hz = pitch * (1 + rng.choice([0, 0.003, 0.02, 0.08]) * warble)
    return _tone(hz, rate, rng, 11) * _soften(gate, rate, rng)


def siren(rate: int, rng: Generator) -> Wave:
    """A wail, a yelp or two tones in turn, passing by, sometimes with its echo."""
    time, low = _clock(rate), rng.uniform(400, 850)
    kind = rng.integers(3)
    period = [rng.uniform(2.5, 9), rng.uniform(0.12, 0.6), rng.uniform(0.7, 2.2)][kind]
    sweep = (
        signal.sawtooth(2 * np.pi * (time / period + rng.random()), rng.uniform(0.3, 0.8)) + 1
    ) / 2
    if kind == 2:
        hz = low * np.where(sweep > 0.5, rng.uniform(1.12, 1.45), 1)
    else:
        hz = low + (rng.uniform(1100, 1800) - low) * sweep ** rng.uniform(0.5, 1.2)
    wave = _tone(hz * (1 + rng.normal(0, 0.008) * time), rate, rng, 9)
    wave += rng.uniform(0, 0.6) * np.roll(wave, rng.integers(rate // 50, rate // 3))
    return wave * np.exp(rng.normal(0, 0.2) * time)


def music(rate: int, rng: Generator) -> Wave:
    """A few voices, plucked or held, in one key, with or without drums."""
    time = _clock(rate)
    beat, root = rng.uniform(0.14, 0.5), _log_uniform(rng, 55, 130)
    scale = np.add.outer([0, 12], [0, 2, rng.choice([3, 4]), 5, 7, 9]).ravel()
    wave = np.zeros_like(time)
    for _ in range(rng.integers(1, 5)):
        length = beat * rng.choice([1, 1, 2, 4])
        note = (time / length).astype(int)
        semitones = rng.choice(scale, note[-1] + 1) + 12 * rng.integers(0, 3)
        vibrato = 1 + rng.choice([0, 0, 0.01]) * np.sin(2 * np.pi * rng.uniform(4, 7) * time)
        envelope = np.exp(-(time - note * length) * rng.choice([0.5, 3, 9]))
        voice = _tone((root * 2 ** (semitones / 12))[note] * vibrato, rate, rng, 10)
        wave += voice * _soften(envelope, rate, rng) * rng.uniform(0.3, 1)
    if rng.random() < 0.5:
        since = time % (2 * beat)
        wave += rng.uniform(0, 3) * np.sin(2 * np.pi * 60 * since) * np.exp(-since * 20)
        hiss = rng.standard_normal(len(time)) * np.exp(-(time % beat) * rng.uniform(20, 80))
        wave += rng.uniform(0, 1) * hiss
    return wave


def hum(rate: int, rng: Generator) -> Wave:
    """The buzz of the mains, or one steady tone at any pitch but a smoke alarm's."""
    mains = rng.random() < 0.5
    pitch = rng.choice([50, 60, 100, 120]) if mains else _log_uniform(rng, 80, 7000)
    if 2500 < pitch < 4000:
        pitch /= 2
    return _tone(np.full(_SECONDS * rate, float(pitch)), rate, rng, rng.choice([1, 4, 30]))


def clicks(rate: int, rng: Generator) -> Wave:
    """Switches and digital glitches."""
    wave = np.zeros(_SECONDS * rate)
    places = rng.integers(len(wave), size=rng.integers(1, 25))
    wave[places] = rng.normal(0, 1, len(places))
    ring = np.arange(int(_log_uniform(rng, 0.0002, 0.02) * rate) + 1)
    return signal.oaconvolve(wave, rng.normal(size=len(ring)) * np.exp(-5 * ring / len(ring)))


def static(rate: int, rng: Generator) -> Wave:
    """Plain white to brown noise, which is not a tap or a vacuum cleaner however loud it is."""
    pole = rng.choice([0, 0, 0.5, 0.9, 0.99])
    return signal.lfilter([1], [1, -pole], rng.standard_normal(_SECONDS * rate))


Synthesiser = Callable[[int, Generator], Wave]

POSITIVES: dict[str, tuple[Synthesiser, float]] = {"alarm": (alarm, 0.45), "siren": (siren, 0.3)}
"""For a class, what synthesises it, and the share of its training sounds made that way."""

NEGATIVES: tuple[Synthesiser, ...] = (music, music, music, hum, clicks, static)
