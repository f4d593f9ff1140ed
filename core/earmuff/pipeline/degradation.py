"""Frame degradation (Liang et al. 2020), which makes speech unintelligible and keeps sounds."""

from contextlib import suppress
from typing import Annotated, Any, Literal, get_args

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError

Method = Literal["none", "drop", "clone", "replace", "shuffle"]
Order = NDArray[np.intp]

_REFILL_FRAMES = 10
_MOST_BLOCK_FRAMES = 200  # a stream is held back for a whole block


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


Degrade = str | Degradation | None
"""What a user asks for: a text for `parse_degradation`, whole settings, or the model's own."""


def parse_degradation(text: str) -> dict[str, Any]:
    """`drop:0.7` or `shuffle:5` -> the settings that it names. The number may be left out."""
    method, colon, number = (part.strip() for part in str(text).lower().partition(":"))
    if not colon and method in get_args(Method):
        return {"method": method}
    with suppress(ValueError):
        if method == "shuffle" and 1 <= int(number) <= _MOST_BLOCK_FRAMES:
            return {"method": method, "block_frames": int(number)}
        share = float(number.removesuffix("%").replace(",", ".")) / (100 if "%" in number else 1)
        if method in ("drop", "clone", "replace") and 0 <= share <= 1:
            return {"method": method, "delta": share}
    raise EarmuffError(
        "a degradation is none, shuffle, replace, drop or clone, with a share from 0 to 1 as in"
        f" drop:0.7, or a block of up to {_MOST_BLOCK_FRAMES} frames as in shuffle:5; got {text!r}"
    )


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


def clocked_order(frames: int, settings: Degradation, rng: np.random.Generator) -> Order:
    """The same for a stream, which keeps its clock. So frames are dropped or cloned in blocks of
    ten, each of which is then refilled by going round again, or cut.
    """
    if settings.method not in ("drop", "clone"):
        return frame_order(frames, settings, rng)
    order = np.arange(frames)
    for first in range(0, frames, _REFILL_FRAMES):
        block = order[first : first + _REFILL_FRAMES]
        block[:] = first + np.resize(frame_order(len(block), settings, rng), len(block))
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
        self._block = settings.block_frames if settings.method == "shuffle" else _REFILL_FRAMES
        if not self._block:
            raise EarmuffError(f"'{settings}' needs a whole file; give a block, as in shuffle:5")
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
        if settings.method != "replace":
            done = frames if last else frames - frames % self._block
            order = clocked_order(done, settings, self._rng)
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
