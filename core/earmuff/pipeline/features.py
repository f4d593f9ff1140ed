"""Log-mel features, computed once per frame however many windows use the frame."""

from functools import cache
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from earmuff.arrays import Audio, Floats

POWER_FLOOR = 1e-10
HOP_SECONDS = 0.5
WINDOW_SECONDS = 1.0

_Samples = Annotated[int, Meta(ge=16, le=65536)]


class Features(Struct, frozen=True, forbid_unknown_fields=True):
    """Audio is cut into frames, and each frame gives one or more mel spectra: its channels.

    An FFT shorter than the frame is repeated across it, half overlapping, and never crosses into
    the next frame. So when degradation moves frames of this length, it only moves their features
    and adds no clicks to them. An FFT longer than the frame ends where the frame ends.
    """

    sample_rate: Annotated[int, Meta(ge=8000, le=192000)] = 16000
    frame_samples: _Samples = 800
    fft_sizes: Annotated[tuple[_Samples, ...], Meta(min_length=1)] = (800, 320)
    mels: Annotated[int, Meta(ge=1, le=512)] = 64
    window: Literal["hann", "hamming"] = "hann"

    def __post_init__(self) -> None:
        if self.hop_samples % self.frame_samples:
            raise ValueError(f"frame_samples must divide the hop of {self.hop_samples} samples")

    @property
    def hop_samples(self) -> int:
        return round(HOP_SECONDS * self.sample_rate)

    @property
    def hop_frames(self) -> int:
        return self.hop_samples // self.frame_samples

    @property
    def history_samples(self) -> int:
        """How far the longest FFT reaches back before its frame."""
        return max(max(self.fft_sizes) - self.frame_samples, 0)

    @property
    def channels(self) -> int:
        return sum(self.repeats(size) for size in self.fft_sizes)

    def repeats(self, fft_size: int) -> int:
        """How many FFTs of this size a frame has."""
        return max(self.frame_samples - fft_size, 0) // (fft_size // 2) + 1


def mel_power(audio: Audio, settings: Features, history: Audio | None = None) -> Floats:
    """(samples,) -> (frames, channels, mels), for the whole frames in `audio`.

    `history` is the `history_samples` that came before, silence by default.
    """
    step, reach = settings.frame_samples, settings.history_samples
    frames = len(audio) // step
    if not frames:
        return np.zeros((0, settings.channels, settings.mels), np.float32)
    if reach:
        audio = np.concatenate([np.zeros(reach, np.float32) if history is None else history, audio])
    audio, channels = np.ascontiguousarray(audio), []
    for size in settings.fft_sizes:
        taper, filters = _transform(settings, size)
        shape, item = (frames, settings.repeats(size), size), audio.itemsize
        first, strides = reach + min(step - size, 0), (step * item, size // 2 * item, item)
        spans = np.ndarray(shape, audio.dtype, audio, first * item, strides)
        spectra = np.abs(np.fft.rfft(spans * taper, norm="ortho"))
        spectra *= spectra
        channels.append(spectra.reshape(-1, len(filters)).dot(filters).reshape(*shape[:2], -1))
    return np.concatenate(channels, axis=1, dtype=np.float32)


def log_power(power: Floats) -> Floats:
    floored = power + POWER_FLOOR
    return np.log(floored, out=floored)


def log_mel(audio: Audio, settings: Features, history: Audio | None = None) -> Floats:
    """The natural logarithm of `mel_power`: what an encoder takes."""
    return log_power(mel_power(audio, settings, history))


def mel_frequencies(settings: Features) -> Floats:
    """The centres of the bands in Hz, between two outer edges, on Slaney's scale."""
    knee_hz, knee_mel, log_step = 1000.0, 15.0, np.log(6.4) / 27
    top = knee_mel + np.log(settings.sample_rate / 2 / knee_hz) / log_step
    mels = np.linspace(0, top, settings.mels + 2)
    above = knee_hz * np.exp(log_step * (mels - knee_mel))
    return np.where(mels < knee_mel, mels * knee_hz / knee_mel, above).astype(np.float32)


@cache
def _transform(settings: Features, size: int) -> tuple[Floats, Floats]:
    """Of one FFT size: its taper (size,), and its area-normalised triangles (bins, mels)."""
    taper = (np.hanning if settings.window == "hann" else np.hamming)(size + 1)[:-1]
    edges = mel_frequencies(settings).astype(np.float64)
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hz = np.fft.rfftfreq(size, 1 / settings.sample_rate)[:, None]
    triangles = np.minimum((hz - low) / (centre - low), (high - hz) / (high - centre)).clip(0)
    # The factor `size` undoes the orthonormal FFT, which is the form that NumPy keeps in float32.
    return taper.astype(np.float32), (triangles * 2 * size / (high - low)).astype(np.float32)
