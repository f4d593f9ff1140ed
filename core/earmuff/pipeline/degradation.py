"""Frame degradation (Liang et al. 2020), which makes speech unintelligible and keeps sounds."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError

Method = Literal["none", "drop", "clone", "replace", "shuffle"]
Order = NDArray[np.intp]


class Degradation(Struct, frozen=True, forbid_unknown_fields=True):
    """How audio is cut into frames, and what is done to them.

    `delta` is the share of frames dropped, cloned or replaced. `pool_frames` is the paper's K: a
    replacement comes from at most that many frames away. `shuffle` moves every frame within its
    block of `block_frames`, or within the whole file where that is 0.
    """

    method: Method = "none"
    delta: float = 0.7
    frame_ms: Annotated[float, Meta(ge=1, le=1000)] = 50
    pool_frames: int = 5
    block_frames: int = 5

    def __post_init__(self) -> None:
        if not 0 <= self.delta <= 1:
            raise EarmuffError(f"delta is a share of frames, from 0 to 1, but got {self.delta}")
        if not 1 <= self.frame_ms <= 1000:
            raise EarmuffError(f"a frame lasts from 1 to 1000 ms, but got {self.frame_ms}")
        if self.pool_frames < 1 or self.block_frames < 0:
            raise EarmuffError("the pool needs at least 1 frame, and a block cannot be negative")

    def frame_samples(self, sample_rate: int) -> int:
        return round(self.frame_ms * sample_rate / 1000)

    def __str__(self) -> str:
        frames = f"{self.frame_ms:g} ms frames"
        if self.method == "none":
            return "none"
        if self.method == "shuffle":
            where = f"in blocks of {self.block_frames}" if self.block_frames else "over the file"
            return f"shuffle {frames} {where}"
        pool = f" from {self.pool_frames} each side" if self.method == "replace" else ""
        return f"{self.method} {self.delta:.0%} of {frames}{pool}"


def frame_order(frames: int, settings: Degradation, rng: np.random.Generator) -> Order:
    """For each frame of the degraded clip, the original frame that it is a copy of."""
    order = np.arange(frames)
    if settings.method == "none":
        return order
    if settings.method == "shuffle":
        block = settings.block_frames or frames + 1
        return (order // block + rng.random(frames)).argsort()
    targets = rng.choice(frames, round(settings.delta * frames), replace=False)
    if settings.method == "drop":
        return np.delete(order, targets)
    if settings.method == "clone":
        return np.insert(order, targets, targets)
    order[targets] = _neighbours(targets, frames, settings.pool_frames, rng.random(len(targets)))
    return order


def _neighbours(targets: Order, frames: int, pool: int, draws: NDArray[np.float64]) -> Order:
    """For each target, another frame within `pool` of it, picked by a draw from [0, 1)."""
    low, high = np.maximum(targets - pool, 0), np.minimum(targets + pool, frames - 1)
    picks = low + (draws * (high - low)).astype(np.intp)
    return np.minimum(picks + (picks >= targets), high)


def degrade_clip(
    audio: Audio, sample_rate: int, settings: Degradation, rng: np.random.Generator
) -> Audio:
    """Degrade a whole clip. What is left after the last whole frame stays in place."""
    size = settings.frame_samples(sample_rate)
    frames = len(audio) // size
    whole = audio[: frames * size].reshape(frames, size)
    return np.concatenate(
        [whole[frame_order(frames, settings, rng)].ravel(), audio[frames * size :]]
    )


class StreamDegrader:
    """Degrades an endless stream, keeping its duration.

    A seed gives the same output however the stream is cut up. A stream has no length to take a
    share of, so `replace` picks each frame with probability `delta`.
    """

    def __init__(self, settings: Degradation, sample_rate: int, rng: np.random.Generator) -> None:
        whole_file = settings.method == "shuffle" and not settings.block_frames
        if whole_file or settings.method in ("drop", "clone"):
            raise EarmuffError(
                f"'{settings}' needs a whole file; a stream takes replace, a local shuffle or none"
            )
        self._settings = settings
        self._rng = rng
        self._size = settings.frame_samples(sample_rate)
        self._held = np.zeros(0, np.float32)
        self._sent_frames = 0  # at the start of `_held`, kept as the pool of those to come

    def push(self, audio: Audio, last: bool = False) -> Audio:
        """Return the degraded audio that is ready, and with `last` all that remains."""
        settings = self._settings
        if settings.method == "none":
            return audio
        held = np.concatenate([self._held, audio]) if len(self._held) else audio
        frames = len(held) // self._size
        if settings.method == "shuffle":
            done = frames if last else frames - frames % settings.block_frames
            order = frame_order(done, settings, self._rng)
            keep = done
        else:
            done = frames if last else max(frames - settings.pool_frames, self._sent_frames)
            targets = np.arange(self._sent_frames, done)
            chosen, draws = self._rng.random((len(targets), 2)).T
            picks = _neighbours(targets, frames, settings.pool_frames, draws)
            order = np.where(chosen < settings.delta, picks, targets)
            keep = max(done - settings.pool_frames, 0)
        self._held, self._sent_frames = held[keep * self._size :].copy(), done - keep
        degraded = held[: frames * self._size].reshape(frames, self._size).take(order, 0).ravel()
        return np.concatenate([degraded, held[frames * self._size :]]) if last else degraded
