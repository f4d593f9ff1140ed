"""A synthetic scene for the demo, made without SciPy. No model is trained or tuned on it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from earmuff.arrays import Audio
from earmuff_data.scenes.levels import at_level
from earmuff_data.scenes.scene import Scene, Sound
from earmuff_evaluation.scenes.signals import t3

SAMPLE_RATE = 16000
SECONDS = 30

Signal = NDArray[np.float64]


def _siren(time: Signal) -> Signal:
    hz = 650 + 750 * np.sin(np.pi * time / 3.5) ** 2
    phase = 2 * np.pi * np.cumsum(hz) / SAMPLE_RATE
    harmonics = np.arange(1, 5)
    return np.sin(np.pi * time / time[-1]).clip(0) ** 0.5 * (
        np.sin(np.outer(phase, harmonics)) @ (1 / harmonics**1.5)
    )


def _knocks(time: Signal) -> Signal:
    """Knuckles strike the modes of a wooden panel, of which the high ones die first."""
    hz = np.geomspace(90, 2500, 40) * np.random.default_rng(1).uniform(0.95, 1.05, 40)
    since = (time % 0.22)[:, None]
    return (np.sin(2 * np.pi * hz * since) * np.exp(-since * (25 + hz / 12))) @ hz**-0.7


@dataclass(frozen=True)
class Synthetic:
    name: str
    label: str
    start: float
    end: float
    shape: Callable[[Signal], Signal]

    def audio(self, speed: float = 1) -> Audio:
        time = np.arange(round((self.end - self.start) * SAMPLE_RATE)) / SAMPLE_RATE
        return at_level(self.shape(time * speed).astype(np.float32), SAMPLE_RATE, 0)


SOUNDS = (
    Synthetic("knocking", "door_knock", 2, 3.1, _knocks),
    Synthetic("a smoke alarm", "alarm", 6, 18, lambda time: t3(time, np.random.default_rng(0))),
    Synthetic("a siren", "siren", 21, 28, _siren),
)


def scene() -> Audio:
    """`SOUNDS`, in a slightly reverberant room with faint noise."""
    rng, samples = np.random.default_rng(0), SECONDS * SAMPLE_RATE
    room = rng.normal(0, 0.03, SAMPLE_RATE // 3) * np.geomspace(1, 1e-3, SAMPLE_RATE // 3)
    room[0] = 1
    noise = np.convolve(rng.normal(0, 1e-3, samples), np.geomspace(0.5, 0.01, 12), "same")

    def reverberate(dry: Audio) -> Audio:
        return np.fft.irfft(np.fft.rfft(dry) * np.fft.rfft(room, samples)).astype(np.float32)

    sounds = [Sound(sound.audio(), sound.start, -24) for sound in SOUNDS]
    return Scene(SAMPLE_RATE, SECONDS, sounds, (), noise.astype(np.float32), reverberate).audio()


def write_wav(path: Path, audio: Audio, repeats: int = 1) -> Path:
    with soundfile.SoundFile(path, "w", SAMPLE_RATE, 1, "PCM_16") as file:
        for _ in range(repeats):
            file.write(audio)
    return path
