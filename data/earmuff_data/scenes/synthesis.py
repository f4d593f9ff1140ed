"""Synthetic sounds for training: what the datasets have too few of, and what sounds like it."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import interpolate, signal

Wave = NDArray[np.float64]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _tone(hz: Wave, rate: int, rng: Generator, harmonics: int) -> Wave:
    """A tone that follows `hz`, with a random timbre."""
    phase = (2 * np.pi * (np.cumsum(hz) / rate % 1)).astype(np.float32)
    slope, even = rng.uniform(0.3, 2.5), rng.choice([0.05, 0.5, 1.0])
    wave = np.sin(phase)
    for k in range(2, min(harmonics, int(rate / 2 / hz.max())) + 1):
        wave += np.sin(k * phase) * (log_uniform(rng, 0.3, 1.5) * k**-slope * (k % 2 or even))
    return wave.astype(np.float64)


def _soften(gate: NDArray, rate: int, rng: Generator) -> Wave:
    pole = np.exp(-1 / (log_uniform(rng, 0.0005, 0.015) * rate))
    return signal.lfilter([1 - pole], [1, -pole], gate + 1e-9)


def _pulses(time: Wave, on: float, period: float, count: int, pause: float) -> NDArray[np.bool_]:
    cycle = time % (period * count + pause)
    return (cycle < period * count) & (cycle % period < on)


def _sounder(pitch: float, gate: NDArray, time: Wave, rate: int, rng: Generator) -> Wave:
    warble = signal.sawtooth(2 * np.pi * time * rng.choice([1, 2, rng.uniform(4, 30)]))
    hz = pitch * (1 + rng.choice([0, 0, 0.002, 0.01, 0.04]) * warble)
    return _tone(hz, rate, rng, 15) * _soften(gate, rate, rng)


def _horn(time: Wave, rate: int, rng: Generator) -> Wave:
    """A buzz that a resonator makes loudest between 1.5 and 4 kHz."""
    pitch, centre = log_uniform(rng, 110, 900), rng.uniform(1500, 3600)
    orders = np.arange(1, rate / 2 / pitch)[:, None]
    octaves = np.log2(orders * pitch / centre) / rng.uniform(0.25, 0.9)
    gains = np.exp(-(octaves**2) + rng.normal(0, 0.5, orders.shape)) + rng.uniform(0, 0.03)
    phases = 2 * np.pi * (orders * np.arange(1024) / 1024 + rng.random(orders.shape))
    return (gains * np.sin(phases)).sum(axis=0)[(time * pitch % 1 * 1024).astype(int)]


def three_pulses(time: Wave, rate: int, rng: Generator) -> Wave:
    """The evacuation signal of ISO 8201: a piezo, a 520 Hz bedroom alarm, or a horn."""
    on, period = rng.uniform(0.44, 0.62), rng.uniform(0.9, 1.1)
    gate = _pulses(time * rng.uniform(0.93, 1.07), on, period, 3, rng.uniform(0.7, 1.3))
    pitches = [rng.uniform(2700, 3700), rng.uniform(1800, 4200), rng.uniform(480, 570), 0]
    if pitch := rng.choice(pitches, p=[0.4, 0.4, 0.08, 0.12]):
        return _sounder(pitch, gate, time, rate, rng)
    return _horn(time, rate, rng) * _soften(gate, rate, rng)


def four_pulses(time: Wave, rate: int, rng: Generator) -> Wave:
    """A carbon monoxide alarm: four short pulses, and about five seconds of silence."""
    period = rng.uniform(0.18, 0.23)
    gate = _pulses(time, period * rng.uniform(0.42, 0.6), period, 4, rng.uniform(3.8, 5.6))
    pitch = rng.choice([rng.uniform(2700, 3800), rng.uniform(500, 545)], p=[0.85, 0.15])
    return _sounder(pitch, gate, time, rate, rng)


def unbroken_pulses(time: Wave, rate: int, rng: Generator) -> Wave:
    """A smoke alarm that pulses without a pause, at a piezo's pitch."""
    period = log_uniform(rng, 0.14, 1.0)
    gate = _pulses(time, period * rng.uniform(0.5, 0.85), period, 1, 0)
    return _sounder(rng.uniform(2750, 3600), gate, time, rate, rng)


def building_sounder(time: Wave, rate: int, rng: Generator) -> Wave:
    """Narrower than a siren (BS 5839), falling each second (DIN 33404), or a whoop (NEN 2575)."""
    kind, low, high = rng.integers(4), rng.uniform(460, 540), rng.uniform(1120, 1280)
    if kind == 0:
        period = rng.uniform(3.6, 4.4)
        rise = np.minimum(time % period / (period - 0.5), 1)
        return _tone(low + (high - low) * rise, rate, rng, 7) * _soften(rise < 1, rate, rng)
    if kind == 1:
        return _tone(high - (high - low) * (time * rng.uniform(0.9, 1.1) % 1), rate, rng, 7)
    sweep = time * log_uniform(rng, 1, 9) % 1
    shape = [sweep, sweep, sweep > 0.5, 1 - np.abs(1 - 2 * sweep)][rng.integers(4)]
    low = rng.choice([rng.uniform(760, 880), rng.uniform(2300, 3000)], p=[0.7, 0.3])
    return _tone(low * (1 + rng.uniform(0.12, 0.28) * shape), rate, rng, 7)


def beeps(time: Wave, rate: int, rng: Generator) -> Wave:
    """An alarm clock, an appliance that has finished, or a detector's low battery."""
    pitch, kind = log_uniform(rng, 900, 4500), rng.integers(4)
    if kind == 0:
        period = rng.uniform(0.1, 0.16)
        gate = _pulses(time, period / 2, period, rng.choice([2, 4, 4]), rng.uniform(0.3, 0.8))
    elif kind == 1:
        pitch = rng.choice([pitch, rng.uniform(2700, 3700)])
        gate = (time > 0.1) & (time < 0.1 + log_uniform(rng, 0.025, 0.7))
    else:
        period, count = log_uniform(rng, 0.3, 1.6), rng.choice([2, 3, 4, 5, 5, 6, 99])
        gate = _pulses(time, period * rng.uniform(0.25, 0.65), period, count, 99)
        if 2600 < pitch < 3750:  # there, this is a smoke alarm
            pitch = rng.uniform(1900, 2450)
    end = np.flatnonzero(gate)[-1] + rate // 10
    return _sounder(pitch, gate[:end], time[:end], rate, rng)


def finished(time: Wave, rate: int, rng: Generator) -> Wave:
    """An oven's even beeps, which begin like the evacuation signal but go on without its pause."""
    period, count = rng.uniform(0.8, 1.2), rng.choice([4, 5, 5, 6, 7])
    own = time[time < period * count]
    gate = _pulses(own, period * rng.uniform(0.4, 0.62), period, count, 99)
    return _sounder(rng.uniform(1700, 2500), gate, own, rate, rng)


def knocks(time: Wave, rate: int, rng: Generator) -> Wave:
    """Knuckles on a door: a few quick, even blows on one set of damped modes."""
    ring = time[: rate // 4]
    hz = log_uniform(rng, 70, 220) * log_uniform(rng, 5, 25) ** rng.random((24, 1))
    decay = log_uniform(rng, 20, 70) * (hz / 200) ** rng.uniform(0.3, 0.7)
    modes = np.sin(2 * np.pi * hz * ring) * np.exp(-decay * ring) * (hz / 200) ** -rng.uniform(0, 1)
    gains, gap = rng.normal(size=len(hz)), rng.uniform(0.13, 0.3)
    click = log_uniform(rng, 0.05, 1.5) * np.exp(-ring * log_uniform(rng, 80, 600))
    wave = np.zeros(3 * rate)
    for blow in range(rng.integers(2, 8)):
        start = int((1 + blow + rng.normal(0, 0.05)) * gap * rate)
        sound = rng.normal(gains, 0.25) @ modes + click * rng.standard_normal(len(ring))
        wave[start : start + len(ring)] += sound * rng.uniform(0.5, 1)
    return wave


def siren(time: Wave, rate: int, rng: Generator) -> Wave:
    """A wail, a yelp or two tones in turn, passing by, sometimes with its echo."""
    low = rng.uniform(400, 850)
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


def music(time: Wave, rate: int, rng: Generator) -> Wave:
    """A few voices, plucked or held, in one key, with or without drums."""
    beat, root = rng.uniform(0.14, 0.5), log_uniform(rng, 55, 130)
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


def hum(time: Wave, rate: int, rng: Generator) -> Wave:
    """The buzz of the mains, or one steady tone."""
    mains = rng.random() < 0.5
    pitch = rng.choice([50, 60, 100, 120]) if mains else log_uniform(rng, 150, 7500)
    return _tone(np.full(len(time), float(pitch)), rate, rng, rng.choice([1, 4, 30]))


def clicks(time: Wave, rate: int, rng: Generator) -> Wave:
    """Switches and digital glitches."""
    wave = np.zeros(len(time))
    places = rng.integers(len(wave), size=rng.integers(1, 25))
    wave[places] = rng.normal(0, 1, len(places))
    ring = np.arange(int(log_uniform(rng, 0.0002, 0.02) * rate) + 1)
    return signal.oaconvolve(wave, rng.normal(size=len(ring)) * np.exp(-5 * ring / len(ring)))


def static(time: Wave, rate: int, rng: Generator) -> Wave:
    """White to brown noise, which is no tap or vacuum cleaner, or wind, which is no siren."""
    pole = rng.choice([0, 0, 0.5, 0.9, 0.99])
    noise = signal.lfilter([1], [1, -pole], rng.standard_normal(len(time)))
    return _howl(noise / noise.std(), time, rate, rng) if rng.random() < 0.6 else noise


def _howl(noise: Wave, time: Wave, rate: int, rng: Generator) -> Wave:
    """Gusts make the noise louder, and raise the breathy whistles of a few gaps."""

    def wander(hz: float) -> Wave:
        knots = np.arange(0, time[-1] + 2 / hz, 1 / hz)
        return interpolate.CubicSpline(knots, rng.standard_normal(len(knots)))(time)

    gust = wander(log_uniform(rng, 0.25, 1.2)) + rng.uniform(0.05, 0.25) * wander(5)
    wave, sway = noise * log_uniform(rng, 0.03, 1.5), rng.uniform(0.03, 0.22)
    for _ in range(rng.integers(1, 4)):
        phase = 2 * np.pi * np.cumsum(log_uniform(rng, 300, 1500) * np.exp(sway * gust)) / rate
        breath = log_uniform(rng, 8, 150)
        whistle = wander(breath) * np.cos(phase) + wander(breath) * np.sin(phase)
        wave += whistle * rng.uniform(0.3, 1)
    return wave * np.exp(rng.uniform(0.1, 0.7) * gust)


SYNTHESISERS: dict[str, tuple[Callable[[Wave, int, Generator], Wave], ...]] = {
    "alarm": (
        *[three_pulses] * 10,
        *[four_pulses] * 2,
        *[unbroken_pulses] * 3,
        *[building_sounder] * 3,
    ),
    "beep": (beeps, beeps, finished),
    "siren": (siren,),
    "door_knock": (knocks,),
    "other": (music, music, hum, clicks, static, static, static),
}
"""For a class, what makes its sounds from a clock and its rate, each as often as it is listed."""

CADENCED = ("alarm", "beep")
"""Classes known by their timing. Their pauses belong to them, and their tempo must not change."""
