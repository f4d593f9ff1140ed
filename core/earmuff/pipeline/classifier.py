"""The cloud's half of the pipeline: codes, as bytes or arrays, to class scores."""

import numpy as np
from numpy.typing import NDArray

from earmuff.arrays import Codes, Floats
from earmuff.bundle import Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER, class_bits

TAUGHT_SCORE = 0.5
"""How often a taught class is right in a home is not known."""

CONTEXT_WINDOWS = 8
"""A classifier of tokens reads each with those before it, this many in all."""

_LARGEST = 1e6


class Context:
    """For one recording: tokens -> (windows, `CONTEXT_WINDOWS`), the newest last. Before its start
    they are null. Other codes stand alone, and pass unchanged.
    """

    def __init__(self, bundle: Bundle) -> None:
        self._past = np.zeros((CONTEXT_WINDOWS - 1) * bool(bundle.manifest.codebook), np.uint8)

    def push(self, codes: Codes) -> Codes:
        if not len(self._past):
            return codes
        joined = np.concatenate([self._past, codes])
        self._past = joined[len(codes) :]
        return joined[np.arange(len(codes))[:, None] + np.arange(CONTEXT_WINDOWS)]


def code_dtype(bundle: Bundle) -> np.dtype:
    """One window's code on the wire. Its `itemsize` is the same for every window."""
    manifest = bundle.manifest
    if manifest.discrete:
        return np.dtype("<u4" if manifest.sends_sets else np.uint8)
    return np.dtype(("<f4", (manifest.embedding_dim,)))


def code_names(bundle: Bundle) -> tuple[str, ...]:
    """What a discrete code is made of: classes or tokens, after the one for nothing."""
    codebook = bundle.manifest.codebook
    return (OTHER, *codebook.sounds) if codebook else bundle.labels


def decode_codes(bundle: Bundle, data: bytes) -> Codes:
    """The inverse of `codes.tobytes()`, refusing what the bundle's encoder cannot have sent."""
    dtype = code_dtype(bundle)
    if len(data) % dtype.itemsize:
        raise EarmuffError(f"a code has {dtype.itemsize} bytes, but got {len(data)}")
    codes = np.frombuffer(data, dtype)
    manifest = bundle.manifest
    count = len(code_names(bundle))
    limit = 2 ** (count - 1) if manifest.sends_sets else count if manifest.discrete else _LARGEST
    if not (np.abs(codes) < limit).all():
        raise EarmuffError(f"a code must be a number under {limit:g}")
    return codes


def class_scores(bundle: Bundle, codes: Codes) -> Floats:
    """Run the classifier (C): codes -> (windows, labels), from 0 to 1.

    Tokens that come without their `Context` are a whole recording.
    """
    if codes.ndim == 1:
        codes = Context(bundle).push(codes)
    if not len(codes):
        return np.zeros((0, len(bundle.labels)), np.float32)
    inputs = codes.astype(np.int64 if bundle.manifest.discrete else np.float32)
    scores = bundle.classifier.run(None, {"codes": inputs})[0]
    if new := len(bundle.labels) - len(bundle.manifest.built_in):  # C ignores their bits
        return np.hstack([scores, heard(bundle, codes)[:, -new:] * np.float32(TAUGHT_SCORE)])
    return scores


def heard(bundle: Bundle, codes: Codes, given: Floats | None = None) -> NDArray[np.bool_]:
    """(windows, labels): the classes of each window. `other` is among them only on its own.

    Where the cloud decides, scores that are `given` spare running its classifier again.
    """
    classes = len(bundle.labels)
    if not bundle.manifest.sends_sets:
        scores = class_scores(bundle, codes) if given is None or bundle.manifest.gated else given
        return scores.argmax(axis=1)[:, None] == np.arange(classes)
    members = (codes[:, None] & class_bits(classes)) > 0
    members[:, 0] = codes == 0
    return members


def event_scores(bundle: Bundle, codes: Codes) -> list[dict[str, float]]:
    """For each window, the score of each event that it holds."""
    windows: list[dict[str, float]] = [{} for _ in codes]
    members = heard(bundle, codes) & [label != OTHER for label in bundle.labels]
    if members.any():
        scores = class_scores(bundle, codes)
        for window, column in np.argwhere(members).tolist():
            windows[window][bundle.labels[column]] = float(scores[window, column])
    return windows
