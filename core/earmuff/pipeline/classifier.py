"""The cloud's half of the pipeline: codes, as bytes or arrays, to class scores."""

import numpy as np

from earmuff.arrays import Codes, Floats
from earmuff.bundle import Bundle
from earmuff.errors import EarmuffError

_LARGEST = 1e6


def code_dtype(bundle: Bundle) -> np.dtype:
    """One window's code on the wire. Its `itemsize` is the same for every window."""
    manifest = bundle.manifest
    return np.dtype(np.uint8) if manifest.discrete else np.dtype(("<f4", (manifest.embedding_dim,)))


def decode_codes(bundle: Bundle, data: bytes) -> Codes:
    """The inverse of `codes.tobytes()`, refusing what the bundle's encoder cannot have sent."""
    dtype = code_dtype(bundle)
    if len(data) % dtype.itemsize:
        raise EarmuffError(f"a code has {dtype.itemsize} bytes, but got {len(data)}")
    codes = np.frombuffer(data, dtype)
    limit = len(bundle.labels) if bundle.manifest.discrete else _LARGEST
    if not (np.abs(codes) < limit).all():
        raise EarmuffError(f"a code must be a number under {limit:g}")
    return codes


def class_scores(bundle: Bundle, codes: Codes) -> Floats:
    """Run the classifier (C): codes -> (windows, labels), each row summing to 1."""
    if not len(codes):
        return np.zeros((0, len(bundle.labels)), np.float32)
    inputs = codes.astype(np.int64 if bundle.manifest.discrete else np.float32)
    return bundle.classifier.run(None, {"codes": inputs})[0]
