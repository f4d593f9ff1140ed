"""What was heard, arranged as the examples that attackers learn from and are scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from earmuff.arrays import Codes
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_attacker.audit.groups import grouped
from earmuff_attacker.audit.playback import STUDY, Observation
from earmuff_attacker.audit.protocol import SPAN_SECONDS
from earmuff_attacker.audit.scenes import Topic
from earmuff_attacker.audit.trial import Mark

Indices = NDArray[np.intp]
Scores = NDArray[np.float64]
"""(examples, secrets): higher where that secret is likelier."""


@dataclass(frozen=True)
class Sample:
    """Examples, one row each. When `paired`, rows 2i and 2i + 1 differ only by the speech.

    `codes` is (examples, windows) of symbols under `symbols`, or (examples, windows, dim) of
    floats. Where codes are sets of classes, `sets` has that of each symbol.

    AUC compares examples within a `stratum` only: normally a fold, because attackers trained on
    different folds score on different scales, and pooling them drags AUC under 0.5.
    """

    codes: Codes
    secret: Indices
    fold: Indices
    stratum: Indices
    speaker: Indices
    recording: Indices
    known: Indices
    symbols: int
    secrets: int
    paired: bool
    sets: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.secret)

    def __getitem__(self, rows: NDArray) -> "Sample":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)})

    @property
    def stream(self) -> bool:
        return self.codes.shape[1] > 1

    @property
    def classes(self) -> NDArray[np.bool_]:
        """(symbols, classes): the events that each symbol holds."""
        if not self.sets:
            return np.eye(self.symbols, dtype=bool)[:, 1:]
        bits = range(max(max(self.sets).bit_length(), 1))
        return np.array([[members >> bit & 1 for bit in bits] for members in self.sets], bool)

    @property
    def scored(self) -> NDArray[np.bool_]:
        return self.fold != STUDY

    @property
    def folds(self) -> list[int]:
        """Those that hold something to tell apart, and whose other folds have it to learn from."""
        return [
            int(fold)
            for fold in np.unique(self.fold[self.scored])
            if len(np.intersect1d(self.secret[self.fold == fold], self.secret[self.fold != fold]))
            > 1
        ]


def gather(
    observations: Sequence[Observation], topic: Topic, span: str, most: int
) -> Sample | None:
    """The examples for one span, at most `most` (or pairs) to be scored; None if too few."""
    rows = [(seen, at) for seen in observations for at in _examples(seen.mark, span)]
    parts = grouped(rows, lambda row: row[0].mark.fold == STUDY).values()
    rows = [
        part[index]
        for part in parts
        for index in np.linspace(0, len(part) - 1, min(len(part), most)).astype(int)
    ]
    if not rows:
        return None
    marks, copies = [seen.mark for seen, _ in rows], 1 + topic.paired

    def numbered(names: Sequence[str]) -> Indices:
        return np.unique(names, return_inverse=True)[1].repeat(copies)

    secret = np.tile([0, 1], len(rows)) if topic.paired else numbered([m.secret for m in marks])
    fold, known = np.repeat([m.fold for m in marks], copies), numbered([m.known for m in marks])
    codes, sets = as_symbols(np.stack([c[at] for seen, at in rows for c in seen.codes]))
    sample = Sample(
        codes=codes,
        secret=secret,
        fold=fold,
        stratum=known if topic.room_known else fold,
        speaker=numbered([mark.speaker for mark in marks]),
        recording=numbered([mark.recording for mark in marks]),
        known=known,
        symbols=len(sets),
        secrets=int(secret.max()) + 1,
        paired=topic.paired,
        sets=sets,
    )
    return sample if sample.folds else None


def as_symbols(codes: Codes) -> tuple[Codes, tuple[int, ...]]:
    """Sets of classes, numbered from the empty one, with the set of each number. Floats stay.

    A code of one byte is a set of one: its token, or its class.
    """
    if codes.dtype.kind == "f":
        return codes, ()
    sets = np.union1d(codes, 0)
    members = [1 << n >> 1 for n in sets.tolist()] if codes.itemsize == 1 else sets.tolist()
    return np.searchsorted(sets, codes), tuple(members)


def _examples(mark: Mark, span: str) -> list[Sequence[int]]:
    """The windows of each."""
    if span == "window":
        return [[window] for window in mark.windows]
    length = round(SPAN_SECONDS[span] / HOP_SECONDS) if span in SPAN_SECONDS else len(mark.stretch)
    return [mark.stretch[i : i + length] for i in range(0, len(mark.stretch) - length + 1, length)]
