"""All that a cloud needs of a gated bundle, as plain data that a device can bring along."""

from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta, Struct

from earmuff.bundle import MAX_CODES, Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import event_scores
from earmuff.pipeline.gate import OTHER, class_bits
from earmuff.text.names import plain_name
from earmuff.verdict import Verdict, read_verdict

MAX_BYTES = 5000
"""In Base64, this leaves room in the 8 KB of metadata that gRPC accepts."""

MAX_NAME_CHARACTERS = 64
_HEADLINE_BYTES = 1500

_Name = Annotated[str, Meta(min_length=1, max_length=MAX_NAME_CHARACTERS)]


class Row(Struct, frozen=True, array_like=True):
    label: _Name
    score: Annotated[float, Meta(ge=0, le=1)]
    join_windows: Annotated[int, Meta(ge=0, le=120)]


class Table(Struct, frozen=True):
    """A row for each class after `other`. A code is a set of them, or else the number of one."""

    name: _Name
    sets: bool
    rows: Annotated[tuple[Row, ...], Meta(min_length=1, max_length=MAX_CODES - 1)]
    audit: Verdict

    def __post_init__(self) -> None:
        labels = [row.label for row in self.rows]
        if any(plain_name(name) != name for name in [self.name, *labels]):
            raise ValueError("names are of letters and digits in lower case, joined by _")
        if len({OTHER, *labels}) <= len(labels):
            raise ValueError(f"labels must differ from each other, and from '{OTHER}'")
        if not self.audit.headline.isprintable():
            raise ValueError("the audit's headline must be one line of text")


def encode_table(bundle: Bundle) -> bytes:
    """Empty for a bundle that no table can stand for, such as one that sends floats or tokens."""
    manifest, labels = bundle.manifest, bundle.labels[1:]
    if not manifest.gated:
        return b""
    codes = class_bits(len(labels) + 1) if manifest.sends_sets else np.arange(len(labels) + 1)
    verdict = read_verdict(bundle)
    headline = " ".join(verdict.headline.split()).encode()[:_HEADLINE_BYTES].decode(errors="ignore")
    try:
        rows = tuple(
            Row(label, round(scores[label], 4), manifest.rule(label).join_windows)
            for label, scores in zip(labels, event_scores(bundle, codes[1:]), strict=True)
        )
        name = plain_name(bundle.name[:32]) or "model"
        table = Table(name, manifest.sends_sets, rows, Verdict(verdict.status, headline))
        decode_table(encoded := msgspec.json.encode(table))
    except (KeyError, ValueError, EarmuffError):
        return b""
    return encoded


def decode_table(encoded: bytes) -> Table:
    if len(encoded) > MAX_BYTES:
        raise EarmuffError(f"a table has at most {MAX_BYTES} bytes, but got {len(encoded)}")
    try:
        return msgspec.json.decode(encoded, type=Table)
    except (ValueError, RecursionError) as error:
        raise EarmuffError(f"bad table of classes: {error!s:.200}") from error
