"""What was heard, arranged as the examples that attackers learn from and are scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from earmuff.arrays import Codes
from earmuff_attacker.audit.folds import grouped
from earmuff_attacker.audit.playback import STUDY, Heard
from earmuff_attacker.audit.protocol import Question
from earmuff_attacker.audit.scenes import MINUTE

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Sample:
    """Examples, one row each. When `paired`, rows 2i and 2i + 1 differ only by the speech.

    `codes` is (examples, windows) of symbols under `symbols`, or (examples, windows, dim) of
    floats. AUC compares examples within a `stratum` only: normally a fold, because attackers
    trained on different folds score on different scales, and pooling them drags AUC under 0.5.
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

    def __len__(self) -> int:
        return len(self.secret)

    def __getitem__(self, rows: NDArray) -> "Sample":
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{k: v[rows] for k, v in values.items() if isinstance(v, np.ndarray)})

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


def gather(heard: Sequence[Heard], question: Question, symbols: int, most: int) -> Sample | None:
    """The examples for one question, at most `most` (or pairs) to be scored; None if too few."""
    paired = question.secret == "speech"
    if question.secret == "speaker":
        heard = [take for take in heard if take.fold != STUDY]
    halves = {(mark.speaker, mark.half) for take in heard for mark in take.marks}
    rows = []
    for take in heard:
        for mark in take.marks:
            name = {
                "speech": "speech",
                "sex": mark.sex,
                "speaker": mark.speaker if (mark.speaker, 1) in halves else "",
                "word": mark.word,
            }[question.secret]
            spans = [slice(w, w + 1) for w in mark.windows]
            if name and spans:
                spans = [MINUTE] if question.span == "minute" else spans
                rows += [(take, mark, span, name) for span in spans]
    parts = grouped(rows, lambda row: row[0].fold == STUDY).values()
    rows = [
        part[index]
        for part in parts
        for index in np.linspace(0, len(part) - 1, min(len(part), most)).astype(int)
    ]
    if not rows:
        return None
    takes, marks, spans, secrets = zip(*rows, strict=True)

    def numbered(names: Sequence[str]) -> Indices:
        return np.unique(names, return_inverse=True)[1].repeat(1 + paired)

    versions = [(take.empty, take.spoken) if paired else (take.spoken,) for take in takes]
    secret = np.tile([0, 1], len(rows)) if paired else numbered(secrets)
    # To name a speaker the attacker must have heard them, so there the utterances are held out.
    folds = [m.half for m in marks] if question.secret == "speaker" else [t.fold for t in takes]
    fold, known = np.repeat(folds, 1 + paired), numbered([mark.known for mark in marks])
    sample = Sample(
        codes=np.stack([c[span] for both, span in zip(versions, spans, strict=True) for c in both]),
        secret=secret,
        fold=fold,
        stratum=known if question.scene == "household" else fold,
        speaker=numbered([mark.speaker for mark in marks]),
        recording=numbered([mark.recording for mark in marks]),
        known=known,
        symbols=symbols,
        secrets=int(secret.max()) + 1,
        paired=paired,
    )
    return sample if sample.folds else None
