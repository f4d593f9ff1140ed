"""Synthetic barks, meows and cries, and a child's babble that is none of them.

All four come from one model of a voice, so that being synthetic tells a network nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d
from scipy.signal import fftconvolve

from earmuff_data.scenes.rooms import room_response
from earmuff_data.scenes.synthesis import Wave, log_uniform

_STEPS_A_SECOND, _OVERLAP = 200, 4


class _Throat(NamedTuple):
    """`formants`, their `widths` and `gains` are (4, 1). `tilt` takes away treble."""

    formants: Wave
    widths: Wave
    gains: Wave
    roughness: float
    breath: float
    tilt: float

    def call(self, pitch: Wave, mouth: Wave, loudness: Wave, rate: int, rng: Generator) -> Wave:
        """Each curve has a value a step. `mouth` multiplies the formants: (4, steps)."""
        steps, step = len(pitch), rate // _STEPS_A_SECOND
        jitter = 1 + 0.1 * self.roughness * _smooth(rng.standard_normal(steps), 3)
        hz = np.interp(np.arange(steps * step) / step, np.arange(steps), pitch * jitter)
        phase = 2 * np.pi * np.cumsum(hz) / rate
        orders = np.arange(1, rate / 2 / pitch.max(), dtype=np.float32)[:, None]
        buzz = np.cos(orders * (phase % (2 * np.pi)).astype(np.float32)).sum(0) / len(orders) ** 0.5
        buzz *= 1 + self.roughness * rng.random() * np.cos(phase / rng.choice([2, 2, 3, 7.3]))
        buzz += self.breath * rng.standard_normal(len(buzz)) * (1 + 0.7 * np.cos(phase))
        size = _OVERLAP * step
        taper, bins = np.hanning(size + 1)[:-1], np.fft.rfftfreq(size, 1 / rate)
        off = (bins - (self.formants * mouth)[..., None]) / self.widths[..., None]
        gain = (self.gains[..., None] / (1 + off**2)).sum(0) * (1 + bins / 1000) ** -self.tilt
        frames = sliding_window_view(np.pad(buzz, size // 2), size)[::step][:steps]
        shaped = np.fft.irfft(np.fft.rfft(frames * taper) * gain * loudness[:, None]) * taper
        wave = np.zeros((steps + _OVERLAP, step))
        for shift, part in enumerate(np.split(shaped, _OVERLAP, axis=1)):
            wave[shift : shift + steps] += part
        return wave.ravel()


def _throat(formants: list[float], size: float, rough: float, rng: Generator) -> _Throat:
    centres = np.array(formants)[:, None] * size * rng.lognormal(0, 0.1, (4, 1))
    gains = np.array([[1], [0.6], [0.35], [0.12]]) * rng.lognormal(0, 0.6, (4, 1))
    widths = rng.uniform(0.6, 2, (4, 1)) * (80 + centres[0] / 14)
    breath = min(rough * log_uniform(rng, 0.3, 2), 1.2)
    return _Throat(centres, widths, gains, rough, breath, rng.uniform(0, 1.5))


def _smooth(curve: Wave, steps: int) -> Wave:
    return uniform_filter1d(curve, max(steps, 1), mode="nearest")


def _line(seconds: float, places: list[float], values: list[float], blur: float = 0.05) -> Wave:
    """A value a step, through `values` at shares of the length, and blurred over such a share."""
    steps = int(seconds * _STEPS_A_SECOND)
    return _smooth(np.interp(np.linspace(0, 1, steps), places, values), int(blur * steps))


def _arch(seconds: float, start: float, end: float, peak: float) -> Wave:
    return _line(seconds, [0, peak, 1], [start, 1, end], 0.25)


def _with_pause(wave: Wave, seconds: float, rate: int) -> Wave:
    return np.pad(wave, (0, int(seconds * rate)))


def barks(time: Wave, rate: int, rng: Generator) -> Wave:
    """Short and hoarse, from a mouth that opens and shuts. Without an echo, they are croaks."""
    size, usual = log_uniform(rng, 0.55, 1.9), log_uniform(rng, 0.12, 0.32)
    throat = _throat([750, 1350, 2300, 3400], size**0.5, rng.uniform(0.15, 1), rng)
    throat = throat._replace(tilt=rng.uniform(0.5, 2.2))
    pitch, gap = log_uniform(rng, 330, 560) * size, log_uniform(rng, 0.08, 0.7)
    shape = rng.uniform(0.5, 0.9), rng.uniform(0.4, 0.8), rng.uniform(0.2, 0.5)
    waves = []
    for _ in range(rng.integers(1, 8)):
        seconds = usual * rng.uniform(0.85, 1.2)
        loudness = _line(seconds, [0, rng.uniform(0.08, 0.25), 0.5, 1], [0, 1, 0.8, 0]) ** 1.5
        mouth = _arch(seconds, 0.65, 0.55, shape[2]) ** np.array([[1], [0.6], [0.1], [0]])
        hz = pitch * rng.uniform(0.95, 1.05) * _arch(seconds, *shape)
        wave = throat.call(hz, mouth, loudness * rng.uniform(0.6, 1), rate, rng)
        waves.append(_with_pause(wave, gap * rng.uniform(0.6, 1.6), rate))
    return fftconvolve(np.concatenate(waves), room_response(rate, rng, (0.2, 0.6)))


def meows(time: Wave, rate: int, rng: Generator) -> Wave:
    """One smooth rise and fall, from a close vowel through an open one to a round one."""
    size, usual = log_uniform(rng, 0.55, 1.9), log_uniform(rng, 0.35, 1.5)
    throat = _throat([1500, 2500, 3900, 5600], size**0.35, log_uniform(rng, 0.02, 0.5), rng)
    waves = []
    for _ in range(rng.integers(1, 4)):
        seconds, peak = usual * rng.uniform(0.75, 1.3), rng.uniform(0.2, 0.55)
        levels = [0, rng.uniform(0.1, 0.8), 1, rng.uniform(0.2, 0.8), 0]
        starts = rng.uniform([0.45, 1, 1, 1], [0.8, 1.35, 1.15, 1])
        ends = rng.uniform([0.45, 0.55, 0.8, 1], [0.8, 0.85, 0.95, 1])
        mouth = np.stack([_arch(seconds, *edges, peak) for edges in zip(starts, ends, strict=True)])
        hz = 680 * size * _arch(seconds, *rng.uniform([0.6, 0.6, 0.15], [0.95, 0.95, 0.55]))
        wave = throat.call(hz, mouth, _line(seconds, [0, 0.1, peak, 0.8, 1], levels), rate, rng)
        waves.append(_with_pause(wave, rng.uniform(0.3, 1.2), rate))
    return np.concatenate(waves)


def cries(time: Wave, rate: int, rng: Generator) -> Wave:
    """Wavering wails, with a gasp between some."""
    pitch, usual = log_uniform(rng, 380, 600), log_uniform(rng, 0.4, 1.3)
    throat = _throat([1250, 2300, 3500, 5400], 1, log_uniform(rng, 0.08, 0.9), rng)
    waves = []
    for _ in range(rng.integers(3, 7)):
        seconds, peak = usual * log_uniform(rng, 0.35, 1.4), rng.uniform(0.15, 0.5)
        levels = [0, rng.uniform(0.4, 1), 1, rng.uniform(0.4, 1), 0]
        loudness = _line(seconds, [0, 0.06, peak, 0.85, 1], levels)
        beats = np.linspace(0, seconds * rng.uniform(5, 14), len(loudness))
        loudness *= 1 + rng.uniform(0, 0.4) * np.sin(2 * np.pi * beats)
        hz = pitch * _arch(seconds, rng.uniform(0.75, 0.95), rng.uniform(0.65, 0.9), peak)
        hz *= 1 + 0.1 * _smooth(rng.standard_normal(len(hz)), 15)
        opening = _arch(seconds, rng.uniform(0.6, 1), rng.uniform(0.75, 1), 0.15)
        wave = throat.call(hz, opening ** np.array([[1], [0.5], [0], [0]]), loudness, rate, rng)
        waves.append(_with_pause(wave, rng.uniform(0.05, 0.25), rate))
        if rng.random() < 0.5:
            rise = _line(rng.uniform(0.07, 0.18), [0, 1], [1, 1.2]) * rng.uniform(600, 1200)
            faint = np.hanning(len(rise)) * rng.uniform(0.05, 0.3)
            gasp = throat._replace(breath=2).call(rise, np.ones((4, 1)), faint, rate, rng)
            waves.append(_with_pause(gasp, 0.08, rate))
    return np.concatenate(waves)


def babble(time: Wave, rate: int, rng: Generator) -> Wave:
    """Sung or called syllables, each with a vowel and a note of its own, and the last drawn out."""
    pitch, usual = log_uniform(rng, 220, 560), log_uniform(rng, 0.14, 0.35)
    throat = _throat(
        [620, 1750, 3300, 4400], (pitch / 330) ** 0.25, log_uniform(rng, 0.02, 0.3), rng
    )
    waves = []
    for _ in range(rng.integers(1, 4)):
        lengths = usual * rng.lognormal(0, 0.3, rng.integers(1, 7))
        lengths[-1] *= rng.uniform(1, 3)
        syllable = np.arange(len(lengths)).repeat((lengths * _STEPS_A_SECOND).astype(int))
        notes, vowels = rng.normal(0, 0.17, len(lengths)), rng.uniform(-1, 1, (4, len(lengths)))
        slide = np.linspace(0, rng.normal(0, 0.25), len(syllable))
        mouth = np.exp(_smooth(vowels[:, syllable], 10) * np.array([[0.55], [0.5], [0.1], [0.03]]))
        edges = _smooth(np.diff(syllable, prepend=-1, append=len(lengths))[1:] * 1.0, 11) > 0
        loudness = np.where(edges, rng.uniform(0, 0.5, len(lengths))[syllable], 1)
        loudness = _smooth(loudness, 7) * np.hanning(len(syllable)) ** 0.3
        hz = pitch * np.exp(_smooth(notes[syllable], 16) + slide)
        waves.append(_with_pause(throat.call(hz, mouth, loudness, rate, rng), usual, rate))
    return np.concatenate(waves)
