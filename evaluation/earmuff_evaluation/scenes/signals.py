"""The standard alarm signals. Training has its own, so that these are new to a model."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from earmuff.arrays import Audio
from earmuff_data.scenes.levels import at_level

Wave = NDArray[np.float64]
SECONDS = 16


def _three_pulses(time: Wave, rng: Generator) -> Wave:
    """ISO 8201: three of 0.5 s, 0.5 s apart, and 1.5 s of rest, each to within 10%."""
    cycle = time * rng.uniform(0.92, 1.08) % 4
    return _keyed(time, (cycle < 3) & (cycle % 1 < 0.5))


def _four_pulses(time: Wave, rng: Generator) -> Wave:
    """Carbon monoxide: four of 0.1 s, 0.1 s apart, and 5 s of rest."""
    cycle = time * rng.uniform(0.92, 1.08) % 5.7
    return _keyed(time, (cycle < 0.8) & (cycle % 0.2 < 0.1))


def _keyed(time: Wave, on: NDArray[np.bool_]) -> Wave:
    """With 3 ms to rise and to fall."""
    ramp = round(0.003 / time[1])
    return np.convolve(on, np.ones(ramp) / ramp, "same")


def _harmonics(time: Wave, hz: Wave | float, strengths: dict[int, float]) -> Wave:
    """Those that the sample rate can carry."""
    turns = np.cumsum(np.broadcast_to(hz, time.shape)) * time[1] % 1
    phase, wave = (2 * np.pi * turns).astype(np.float32), np.zeros(len(time))
    for number, strength in strengths.items():
        if number * np.max(hz) < 0.5 / time[1]:
            wave += strength * np.sin(number * phase)
    return wave


def _piezo(time: Wave, rng: Generator) -> Wave:
    return _harmonics(time, rng.uniform(2900, 3500), {1: 1, 2: rng.uniform(0.02, 0.2)})


def t3(time: Wave, rng: Generator) -> Wave:
    return _piezo(time, rng) * _three_pulses(time, rng)


def t3_520_hz(time: Wave, rng: Generator) -> Wave:
    """The square wave that wakes sleepers."""
    square = _harmonics(time, rng.uniform(500, 540), {k: 1 / k for k in range(1, 16, 2)})
    return square * _three_pulses(time, rng)


def t4(time: Wave, rng: Generator) -> Wave:
    return _piezo(time, rng) * _four_pulses(time, rng)


def horn(time: Wave, rng: Generator) -> Wave:
    """A building's horn: a diaphragm that is struck hundreds of times a second, and rings."""
    hz, ring = rng.uniform(200, 400), rng.uniform(1800, 3200)
    strengths = {k: 1 / (1 + ((k * hz - ring) / 600) ** 2) for k in range(1, 30)}
    return _harmonics(time, hz, strengths) * _three_pulses(time, rng)


def sweep(time: Wave, rng: Generator) -> Wave:
    """A European sounder: the British fast sweep, the German fall, or the Dutch slow whoop."""
    tones = [(800, 970, 1 / 7, 0), (1200, 500, 1, 0), (500, 1200, 3.5, 0.5)]
    start, end, seconds, rest = tones[rng.integers(len(tones))]
    cycle = time % (seconds + rest)
    hz = start + (end - start) * np.minimum(cycle / seconds, 1)
    return _harmonics(time, hz, {1: 1, 3: 0.5, 5: 0.2}) * _keyed(time, cycle < seconds)


SIGNALS: dict[str, Callable[[Wave, Generator], Wave]] = {
    make.__name__: make for make in (t3, t3_520_hz, t4, horn, sweep)
}


def synthesise(name: str, rate: int, rng: Generator) -> Audio:
    """`SECONDS` of a signal, from the start of its cadence, with its loudest second at 0 dB."""
    wave = SIGNALS[name](np.arange(SECONDS * rate) / rate, rng)
    return at_level(wave.astype(np.float32), rate, 0)
