"""Turns audio of any rate and any number of channels into what a model takes."""

import numpy as np

from earmuff.arrays import Audio, Floats
from earmuff.errors import EarmuffError

LOWEST_RATE, HIGHEST_RATE, MOST_CHANNELS = 4000, 768_000, 256
PIECE_SECONDS = 0.1
_LOUDEST = 1e6  # a float file may hold anything, and the resampler must not overflow
_FADE_FRAMES = 128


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
        self._weights = np.full(channels, 1 / channels, np.float32)
        self._resampler = None
        if from_rate != to_rate:
            import soxr

            self._resampler = soxr.ResampleStream(from_rate, to_rate, 1)

    def push(self, block: Floats) -> Audio:
        if self._channel:
            block = block[:, self._channel - 1]
        if block.size and not -_LOUDEST <= block.min() <= block.max() <= _LOUDEST:
            block = np.where(np.abs(block) <= _LOUDEST, block, np.float32(0))
        audio = np.ascontiguousarray(block) if self._channel else self._mix(block)
        return self._resampler.resample_chunk(audio) if self._resampler else audio

    def flush(self) -> Audio:
        """What the resampler still holds at the end."""
        nothing = np.zeros(0, np.float32)
        return self._resampler.resample_chunk(nothing, last=True) if self._resampler else nothing

    def _mix(self, block: Floats) -> Audio:
        """The mean, in which a channel is turned over from the piece where it would cancel."""
        mix = block @ self._weights
        for start in range(0, len(block), self._piece):
            piece, mixed = block[start : start + self._piece], mix[start : start + self._piece]
            if np.vdot(mixed, mixed) * len(self._weights) ** 2 >= np.vdot(piece, piece) / 2:
                continue
            loudest = np.einsum("fc,fc->c", piece, piece).argmax()
            agreement = piece[:, loudest] @ piece * np.sign(self._weights[loudest])
            self._weights = np.copysign(self._weights, agreement)
            before = mixed[:_FADE_FRAMES].copy()
            mix[start:] = block[start:] @ self._weights
            fade = np.linspace(1, 0, len(before), dtype=np.float32)
            mixed[:_FADE_FRAMES] += fade * (before - mixed[:_FADE_FRAMES])
        return mix
