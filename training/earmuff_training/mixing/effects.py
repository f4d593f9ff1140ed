"""Ways to make a new sound from a recorded one."""

import numpy as np
import soxr
from numpy.random import Generator
from scipy import signal

from earmuff.arrays import Audio
from earmuff_data.scenes.levels import amplitude, at_level


def change_speed(audio: Audio, speed: float) -> Audio:
    # Round ratios resample several times faster.
    return soxr.resample(audio, round(40 * speed), 40, "MQ")


def glide(audio: Audio, rate: int, rng: Generator) -> Audio:
    """Play it at a speed that wanders, which gives a voice another tune."""
    span = int(rng.uniform(0.15, 0.7) * rate)
    speeds = rng.lognormal(0, rng.uniform(0.05, 0.2), 2 * len(audio) // span + 2)
    places = np.interp(np.arange(2 * len(audio)) / span, np.arange(len(speeds)), speeds).cumsum()
    # Oversampled, a straight line between two samples is near enough.
    fine, places = soxr.resample(audio, 1, 3, "LQ"), 3 * places[places < len(audio)]
    return np.interp(places, np.arange(len(fine)), fine).astype(np.float32)


def around_energy(audio: Audio, size: int, rng: Generator) -> Audio:
    """`size` samples of a longer clip, around a moment drawn by its energy."""
    if len(audio) <= size:
        return audio
    energy = np.square(audio[::16], dtype=np.float64).cumsum()
    centre = 16 * int(np.searchsorted(energy, rng.random() * energy[-1]))
    start = min(max(centre - size // 2, 0), len(audio) - size)
    return audio[start : start + size]


def one_burst(audio: Audio, rate: int, rng: Generator) -> Audio:
    """From one dip in level to the next, around a loud moment: a single bark of many."""
    step = rate // 50
    power = np.square(np.pad(audio, (0, -len(audio) % step))).reshape(-1, step).mean(axis=1)
    moment = rng.choice(np.flatnonzero(power >= power.max() / 4))
    dips = np.flatnonzero(power < power[moment] / 100)
    start, end = (
        dips[dips < moment].max(initial=0),
        dips[dips > moment + 10].min(initial=len(power)),
    )
    return audio[start * step : (end + 1) * step]


def blend(first: Audio, second: Audio, rate: int, rng: Generator) -> Audio:
    """`second` laid over `first`, a little softer, with their peaks together."""
    shift = int(np.abs(first).argmax()) - int(np.abs(second).argmax())
    second = np.pad(second, (max(shift, 0), len(first)))[max(-shift, 0) :][: len(first)]
    return at_level(first, rate, 0) + at_level(second, rate, -rng.uniform(0, 10))


def add_harmonics(audio: Audio, rate: int, rng: Generator) -> Audio:
    """Rectifying a sound's treble gives overtones that follow its pitch and its level."""
    treble = signal.butter(2, [0.2, 0.5], "bandpass", output="sos")
    top = signal.butter(4, rng.uniform(0.4, 0.5), "highpass", output="sos")
    overtones = signal.sosfilt(top, np.abs(signal.sosfilt(treble, audio + 1e-9)))
    return audio + (overtones * amplitude(rng.uniform(-8, 8))).astype(np.float32)


def whisper(audio: Audio, rate: int, rng: Generator) -> Audio:
    """Keep the formants and lose the pitch: short spectra get random phases."""
    half = rate // 250
    padded = np.pad(np.diff(audio), (half, 2 * half))
    taper = np.hanning(2 * half)
    pieces = np.lib.stride_tricks.sliding_window_view(padded, 2 * half)[::half]
    spectra = np.abs(np.fft.rfft(pieces * taper))
    hissed = np.fft.irfft(spectra * np.exp(2j * np.pi * rng.random(spectra.shape))) * taper**0.5
    return (hissed[:-1, half:] + hissed[1:, :half]).ravel().astype(np.float32)
