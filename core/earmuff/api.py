"""The Python API. Bad input raises `EarmuffError`, with the cause and the remedy.

`audio` is a file's path, or an array with its `sample_rate`. An array is (samples,) or
(samples, channels), of floats with full scale at 1, or of 8, 16 or 32-bit PCM. Channels are mixed
unless `channel` (from 1) picks one.

`model` is a shipped bundle's name, a bundle's folder, or what `load_bundle` returned. `degrade` is
as in "none", "shuffle:5" or "drop:0.7", by default as the model says. Degradation is random, so
only "none" or a `seed` gives the same answer every time. `only` lists the classes to send; by
default all are.
"""

from collections.abc import Collection, Iterator
from functools import cache
from numbers import Integral
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike

from earmuff.arrays import Audio, Codes
from earmuff.audio.channels import MOST_CHANNELS, check_layout, piece_frames
from earmuff.audio.degraded import choose_steps
from earmuff.audio.files import (
    BLOCK_PIECES,
    AudioPath,
    Opened,
    mono_blocks,
    read_blocks,
    read_native,
)
from earmuff.bundle import SHIPPED, Bundle, Model, load_bundle
from earmuff.embedder import Heard
from earmuff.errors import EarmuffError
from earmuff.offline import Window, stream_events, stream_heard, stream_windows
from earmuff.pipeline.degradation import Method, degrade_clip
from earmuff.pipeline.events import Event

_load_shipped = cache(load_bundle)


def classify(
    audio: AudioPath | ArrayLike,
    sample_rate: int | None = None,
    *,
    model: Model = "home",
    degrade: str | None = None,
    channel: int | None = None,
    only: Collection[str] | None = None,
    seed: int | None = None,
) -> list[Event]:
    """The events that a device and a cloud would find: `label`, `start`, `end` and `score`."""
    bundle = _bundle(model)
    batches = _heard(bundle, audio, sample_rate, degrade, channel, only, seed)
    return list(stream_events(bundle, (batch.codes for batch in batches)))


def classify_windows(
    audio: AudioPath | ArrayLike,
    sample_rate: int | None = None,
    *,
    model: Model = "home",
    degrade: str | None = None,
    channel: int | None = None,
    only: Collection[str] | None = None,
    seed: int | None = None,
) -> list[Window]:
    """Every half second: `start`, the `labels` sent, their best `label`, and `scores` by label."""
    bundle = _bundle(model)
    return list(
        stream_windows(bundle, _heard(bundle, audio, sample_rate, degrade, channel, only, seed))
    )


def embed(
    audio: AudioPath | ArrayLike,
    sample_rate: int | None = None,
    *,
    model: Model = "home",
    degrade: str | None = None,
    channel: int | None = None,
    only: Collection[str] | None = None,
    seed: int | None = None,
) -> Codes:
    """Exactly what a device would send. Row `i` is for the second that starts at `i / 2`.

    A discrete model gives (windows,) of uint32, in which bit `i - 1` stands for `labels[i]`. A
    float model gives (windows, dim) of float32.
    """
    batches = _heard(_bundle(model), audio, sample_rate, degrade, channel, only, seed)
    return np.concatenate([batch.codes for batch in batches])


def degrade(
    audio: AudioPath | ArrayLike,
    sample_rate: int | None = None,
    *,
    preset: str | None = None,
    method: Method | None = None,
    delta: float | None = None,
    frame_ms: float | None = None,
    pool_frames: int | None = None,
    block_frames: int | None = None,
    seed: int | None = None,
    channel: int | None = None,
) -> tuple[Audio, int]:
    """Degraded mono audio, and its sample rate, which is the input's.

    Give a `preset` ("none", "low", "high" or "full"), or a `method` ("drop", "clone", "replace" or
    "shuffle") and any of its settings. By default 70% of 60 ms frames are replaced from up to 50
    frames away. A shuffle is over the whole recording unless `block_frames` is given.
    """
    steps = choose_steps(
        preset,
        method,
        delta=delta,
        frame_ms=frame_ms,
        pool_frames=pool_frames,
        block_frames=block_frames,
    )
    if isinstance(audio, str | PathLike):
        samples, rate = read_native(audio, channel)
    else:
        opened = _open_array(audio, sample_rate)
        rate = opened.sample_rate
        samples = np.concatenate(list(mono_blocks(opened, rate, channel)))
    rng = np.random.default_rng(seed)
    for step in steps:
        samples = degrade_clip(samples, rate, step, rng)
    return samples, rate


def _bundle(model: Model) -> Bundle:
    """Shipped bundles are loaded once. A folder is read at every call, as it may have changed."""
    shipped = isinstance(model, str) and model.isidentifier() and (SHIPPED / model).is_dir()
    return _load_shipped(str(model)) if shipped else load_bundle(model)


def _heard(
    bundle: Bundle,
    audio: AudioPath | ArrayLike,
    sample_rate: int | None,
    degrade: str | None,
    channel: int | None,
    only: Collection[str] | None,
    seed: int | None,
) -> Iterator[Heard]:
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise EarmuffError(f"a seed is a whole number from 0, but got {seed!r}")
    if isinstance(audio, str | PathLike):
        blocks = read_blocks(audio, bundle.sample_rate, channel)
    else:
        blocks = mono_blocks(_open_array(audio, sample_rate), bundle.sample_rate, channel)
    return stream_heard(bundle, blocks, degrade, [only] if isinstance(only, str) else only, seed)


def _open_array(audio: ArrayLike, sample_rate: int | None) -> Opened:
    array = np.asarray(audio)
    if array.dtype.kind != "f" and array.dtype.str[1:] not in ("u1", "i1", "i2", "i4"):
        raise EarmuffError(
            f"audio is a path, or an array of floats or 8, 16 or 32-bit PCM, but got {array.dtype}"
        )
    if sample_rate is None:
        raise EarmuffError("an array needs its rate, as in classify(samples, sample_rate=16000)")
    if not array.size:
        raise EarmuffError("the array is empty; give at least one sample")
    frames = array[:, None] if array.ndim == 1 else array
    if frames.ndim != 2 or frames.shape[1] > min(len(frames), MOST_CHANNELS):
        raise EarmuffError(
            f"an array is (samples,) or (samples, channels), but got {array.shape}; transpose it"
        )
    rate, channels = round(sample_rate), frames.shape[1]
    check_layout(rate, channels)
    scale = np.float32(1 if array.dtype.kind == "f" else 2 ** (1 - 8 * array.itemsize))
    zero = np.float32(array.dtype.kind == "u")
    size = piece_frames(rate) * BLOCK_PIECES
    pieces = (frames[start : start + size] for start in range(0, len(frames), size))
    return Opened(rate, channels, (piece.astype(np.float32) * scale - zero for piece in pieces))
