"""A bundle's bank: what its frozen encoder made of many scenes, and some audio to vary takes."""

import io
import shlex
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.typing import NDArray

from earmuff.arrays import Audio, Floats
from earmuff.bundle import BANK, ENCODER, Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.heads import Projection, sigmoid
from earmuff_training.teaching.variation import Stock, Variation

VECTOR_STEP = 1.25
"""Vectors are rounded to this, where a change of room moves each dimension by about 1."""

_LOGIT_STEP, _LOWEST_LOGIT = 0.25, -3.0
_TRACKS = ("speech", "noise", "sounds")


class Passage(NamedTuple):
    """One scene's windows: the built-in `scores`, and the projected hidden `vectors`.

    Its `kind` is talk, sounds, a class's label, twin, or spoken, which is its twin with speech.
    Its `part` is fit, tune or audit, which share no speaker or recording.
    """

    kind: str
    part: str
    scores: Floats
    vectors: Floats


@dataclass(frozen=True)
class Bank:
    projection: Projection
    passages: Sequence[Passage]
    stock: Stock
    credits: Sequence[str]

    def of(self, kind: str, *parts: str) -> list[Passage]:
        return [one for one in self.passages if one.kind == kind and one.part in parts]

    def of_variations(self, variations: Sequence[Variation], kind: str = "") -> list[Passage]:
        return [
            Passage(kind, "fit" if number % 2 else "audit", one.scores, self.projection(one.hidden))
            for number, one in enumerate(variations)
        ]


def pack(passages: Sequence[Passage]) -> dict[str, NDArray]:
    """As small integers, with time as the last axis, which compresses best."""
    kinds, parts, scores, vectors = zip(*passages, strict=True)
    chances = np.concatenate(scores).clip(1e-6, 1 - 1e-6)
    logits = np.log(chances / (1 - chances)).clip(_LOWEST_LOGIT)
    return {
        "kinds": np.array(kinds),
        "parts": np.array(parts),
        "ends": np.cumsum([len(own) for own in scores]),
        "logits": _rounded(logits / _LOGIT_STEP),
        "vectors": _rounded(np.concatenate(vectors) / VECTOR_STEP),
    }


def unpack(arrays: Mapping[str, NDArray]) -> list[Passage]:
    ends = arrays["ends"][:-1]
    scores = sigmoid(np.ascontiguousarray(arrays["logits"].T, np.float32) * _LOGIT_STEP)
    vectors = np.ascontiguousarray(arrays["vectors"].T, np.float32) * VECTOR_STEP
    names = arrays["kinds"].tolist(), arrays["parts"].tolist()
    return list(map(Passage, *names, np.split(scores, ends), np.split(vectors, ends)))


def encode_bank(bank: Bank, bundle: Bundle) -> bytes:
    rooms, file = bank.stock.rooms, io.BytesIO()
    arrays = {
        **pack(bank.passages),
        **bank.projection._asdict(),
        **{name: _to_opus(getattr(bank.stock, name), bundle.sample_rate) for name in _TRACKS},
        "rooms": (np.sign(rooms) * np.sqrt(np.abs(rooms)) * 127).round().astype(np.int8),
        "credits": np.array(bank.credits),
        "made_for": np.array(_made_for(bundle)),
    }
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()


def check_teachable(bundle: Bundle) -> None:
    if not bundle.teachable:
        raise EarmuffError(
            f"{bundle.name} cannot be taught, since its cloud decides or it is of an older format;"
            " start from `home`, or see `earmuff train --classifier-only`"
        )


def read_bank(bundle: Bundle) -> Bank:
    check_teachable(bundle)
    remedy = f"make one with `earmuff bank --model {shlex.quote(str(bundle.path))}`"
    try:
        with np.load(bundle.path / BANK) as file:
            arrays = dict(file)
        if arrays["made_for"] != _made_for(bundle):
            raise EarmuffError(f"the bank of {bundle.name} is for another encoder; {remedy}")
        rooms = arrays["rooms"].astype(np.float32) / 127
        tracks = (soundfile.read(io.BytesIO(arrays[name]), dtype="float32")[0] for name in _TRACKS)
        stock = Stock(rooms * np.abs(rooms), *tracks)
        projection = Projection(arrays["mean"], arrays["axes"])
        return Bank(projection, unpack(arrays), stock, arrays["credits"].tolist())
    except FileNotFoundError as error:
        raise EarmuffError(f"{bundle.name} has no bank to teach against; {remedy}") from error
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise EarmuffError(f"{bundle.path / BANK}: is damaged; copy the bundle again") from error


def _made_for(bundle: Bundle) -> str:
    """No threshold is part of it, so that a bank outlasts a calibration."""
    return f"{bundle.manifest.hashes[ENCODER]} {bundle.manifest.degradation}"


def _rounded(values: Floats) -> NDArray[np.int8]:
    return np.ascontiguousarray(values.round().clip(-127, 127).T, np.int8)


def _to_opus(audio: Audio, rate: int) -> NDArray[np.uint8]:
    file = io.BytesIO()
    soundfile.write(file, audio, rate, format="OGG", subtype="OPUS", compression_level=0.94)
    return np.frombuffer(file.getvalue(), np.uint8)
