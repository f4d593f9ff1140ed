"""Turns audio of any rate and any number of channels into what a model takes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from earmuff.arrays import Audio, Floats
from earmuff.errors import EarmuffError

LOWEST_RATE, HIGHEST_RATE, MOST_CHANNELS = 4000, 768_000, 256
PIECE_SECONDS = 0.1
_LOUDEST = 1e6  # a float file may hold anything, and the resampler must not overflow
_FADE_FRAMES = 128
_ROUNDING = 1e-3  # of an offset's energy, which subtracting it may leave


@dataclass(frozen=True)
class Opened:
    """A source's own rate and channels, and its audio in blocks of (frames, channels).

    Where the rate or the channels change, as between joined files, the `later` parts follow.
    """

    sample_rate: int
    channels: int
    blocks: Iterator[Floats]
    later: Iterable["Opened"] = ()


def piece_frames(sample_rate: int) -> int:
    """Blocks cut at multiples of this give the same downmix."""
    return round(sample_rate * PIECE_SECONDS)


def check_layout(sample_rate: int, channels: int) -> None:
    if not (LOWEST_RATE <= sample_rate <= HIGHEST_RATE and 1 <= channels <= MOST_CHANNELS):
        raise EarmuffError(
            f"has {channels} channels at {sample_rate} Hz; convert it to at most {MOST_CHANNELS}"
            f" channels at {LOWEST_RATE} to {HIGHEST_RATE} Hz"
        )


class MonoStream:
    """(frames, channels) -> (samples,), from one `channel` (counted from 1) or from their mean."""

    def __init__(self, from_rate: int, channels: int, to_rate: int, channel: int | None) -> None:
        check_layout(from_rate, channels)
        if channel is not None and not 1 <= channel <= channels:
            raise EarmuffError(f"has no channel {channel}; choose from 1 to {channels}")
        self._channel = 1 if channels == 1 else channel
        self._piece = piece_frames(from_rate)
        self._ones = np.ones(self._piece, np.float32)
        self._weights = np.full(channels, 1 / channels, np.float32)
        self._resampler = _Resampler(from_rate, to_rate) if from_rate != to_rate else None

    def push(self, block: Floats) -> Audio:
        if self._channel:
            block = block[:, self._channel - 1]
        if block.size and not -_LOUDEST <= block.min() <= block.max() <= _LOUDEST:
            block = np.where(np.abs(block) <= _LOUDEST, block, np.float32(0))
        audio = np.ascontiguousarray(block) if self._channel else self._mix(block)
        return self._resampler.push(audio) if self._resampler else audio

    def flush(self) -> Audio:
        """What the resampler still holds at the end."""
        return self._resampler.flush() if self._resampler else np.zeros(0, np.float32)

    def _mix(self, block: Floats) -> Audio:
        """The mean, in which a channel is turned over from the piece where it would cancel."""
        mix = block @ self._weights
        for start in range(0, len(block), self._piece):
            piece, mixed = block[start : start + self._piece], mix[start : start + self._piece]
            if not self._cancels(piece, mixed):
                continue
            piece = piece - piece.mean(axis=0)
            loudest = np.einsum("fc,fc->c", piece, piece).argmax()
            agreement = piece[:, loudest] @ piece * np.sign(self._weights[loudest])
            self._weights = np.copysign(self._weights, agreement)
            before = mixed[:_FADE_FRAMES].copy()
            mix[start:] = block[start:] @ self._weights
            fade = np.linspace(1, 0, len(before), dtype=np.float32)
            mixed[:_FADE_FRAMES] += fade * (before - mixed[:_FADE_FRAMES])
        return mix

    def _cancels(self, piece: Floats, mixed: Audio) -> bool:
        """Whether the sum holds under half of the channels' energy. Offsets do not count."""
        frames, channels = piece.shape
        sums, flat = self._ones[:frames] @ piece, piece.ravel("K")
        whole = float(flat @ flat)
        energy = whole - float(sums @ sums) / frames
        kept = float(mixed @ mixed) - float(sums @ self._weights) ** 2 / frames
        return energy > _ROUNDING * whole and kept * channels**2 < energy / 2


class _Resampler:
    """Holds the first and last samples beyond the ends, where zeros would make an offset click."""

    def __init__(self, from_rate: int, to_rate: int) -> None:
        import soxr

        self._stream, self._ratio = soxr.ResampleStream(from_rate, to_rate, 1), to_rate / from_rate
        period = from_rate // math.gcd(from_rate, to_rate)  # which gives whole samples
        self._margin = period * math.ceil(piece_frames(from_rate) / period)
        self._taken, self._given = 0, -round(self._margin * self._ratio)
        self._last = 0.0

    def push(self, audio: Audio) -> Audio:
        if not len(audio):
            return audio
        lead = 0 if self._taken else self._margin
        self._taken, self._last = self._taken + len(audio), audio[-1]
        return self._resample(np.pad(audio, (lead, 0), "edge") if lead else audio)

    def flush(self) -> Audio:
        owed = round(self._taken * self._ratio) - max(self._given, 0)
        return self._resample(np.full(self._margin, self._last, np.float32), last=True)[:owed]

    def _resample(self, audio: Audio, last: bool = False) -> Audio:
        resampled = self._stream.resample_chunk(audio, last=last)
        margin, self._given = max(-self._given, 0), self._given + len(resampled)
        return resampled[margin:]
