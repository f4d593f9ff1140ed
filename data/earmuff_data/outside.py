"""Anyone's encoder, in the place of a bundle that sends floats: for an audit or an evaluation."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from earmuff.arrays import Audio, Floats
from earmuff.bundle import ENCODER, Bundle, Manifest, Model, load_bundle
from earmuff.errors import EarmuffError
from earmuff.loading import load_object
from earmuff.pipeline.degradation import Degradation
from earmuff.pipeline.features import Features
from earmuff.pipeline.gate import OTHER
from earmuff.pipeline.runtime import Session, open_session
from earmuff_data.datasets.classes import HOME_CLASSES

Function = Callable[[Audio], ArrayLike]
Encoder = str | PathLike[str] | Function
"""A function of 16 kHz samples, its name as `FILE.py:function`, or the path of an ONNX file."""

_FEATURES = Features()
_MOST_DIMENSIONS, _SPARE_WINDOWS, _PROBE_SECONDS = 4096, 2, 60
_ONE_CALL = threading.Lock()  # an audit has threads, and a stranger's function may not allow them


@dataclass(frozen=True)
class Outside(Bundle):
    """It has `home`'s labels, which choose the sounds that are played. It has no files."""

    encoder_name: str | Function = ""
    start: Path = field(default_factory=Path.cwd)
    """Where the name was given. A worker that is used again may have started elsewhere."""

    def encode(self, audio: Audio) -> Floats:
        return _windows(self.encoder_name, self.start, audio)


def choose_model(model: Model | None, encoder: Encoder | None) -> Bundle:
    if encoder is None:
        return load_bundle("home" if model is None else model)
    if model is not None:
        raise EarmuffError("give a model or an encoder, not both")
    given = encoder if callable(encoder) else str(encoder)
    if callable(given):
        name = getattr(given, "__name__", "encoder")
        file = Path()
    else:
        file = Path(given if _is_onnx(given) else given.rpartition(":")[0]).expanduser()
        name = Path(given).name.replace(":", "-")
    noise = np.random.default_rng(0).normal(0, 0.05, _PROBE_SECONDS * _FEATURES.sample_rate)
    dim = _windows(given, Path.cwd(), noise.astype(np.float32)).shape[1]
    source = name.encode() + (file.read_bytes() if file.is_file() else b"")
    manifest = Manifest(
        labels=(OTHER, *HOME_CLASSES),
        rules={},
        discrete=False,
        embedding_dim=dim,
        features=_FEATURES,
        degradation=Degradation(),
        delay_hops=1,
        hashes={ENCODER: hashlib.sha256(source).hexdigest()},
    )
    return Outside(Path(name), manifest, encoder_name=given)


def _windows(encoder: str | Function, start: Path, audio: Audio) -> Floats:
    """(windows, dim), with as many windows as a bundle would give."""
    with _ONE_CALL:
        function = encoder if callable(encoder) else _load(encoder, start)
        rows = np.array(function(audio.copy()), "f")
    rows = rows[:, None] if rows.ndim == 1 else rows
    wanted = max(-(-len(audio) // _FEATURES.hop_samples) - 1, 1)
    shaped = rows.ndim == 2 and rows.size and rows.shape[1] <= _MOST_DIMENSIONS
    if not (shaped and abs(len(rows) - wanted) <= _SPARE_WINDOWS):
        raise EarmuffError(
            f"the encoder gave {rows.shape} for {len(audio)} samples; it must give ({wanted}, dim),"
            f" a row every {_FEATURES.hop_samples} samples, with dim at most {_MOST_DIMENSIONS}"
        )
    if not np.isfinite(rows).all():
        raise EarmuffError("the encoder gave NaN or infinity; check what it makes of silence")
    return rows.take(range(wanted), axis=0, mode="clip")


def _is_onnx(name: str) -> bool:
    return name.lower().endswith(".onnx")


@cache
def _load(name: str, start: Path) -> Function:
    if not _is_onnx(name):
        return load_object(name, start)
    try:
        return partial(_run_onnx, open_session((start / Path(name).expanduser()).read_bytes()))
    except Exception as error:  # ONNX Runtime's errors share no narrower base class
        raise EarmuffError(f"{name}: cannot be loaded as an ONNX model: {error}") from error


def _run_onnx(session: Session, audio: Audio) -> Floats:
    """A leading axis of one, for a batch, is added and taken away."""
    source = session.get_inputs()[0]
    try:
        rows = session.run(None, {source.name: audio[None] if len(source.shape) == 2 else audio})[0]
    except Exception as error:
        raise EarmuffError(
            f"the encoder's only input must take float32 samples of any length: {error}"
        ) from error
    return rows[0] if rows.ndim == 3 and len(rows) == 1 else rows
