"""Plays the scenes to bundles exactly as a device would, and keeps the codes that leave it."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from earmuff.arrays import Audio, Codes
from earmuff.bundle import Bundle
from earmuff.embedder import Embedder
from earmuff.pipeline.degradation import Degradation
from earmuff_attacker.audit import scenes
from earmuff_attacker.audit.folds import FOLDS, Cast
from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.scenes import SLOTS, Mark, Script, Shot
from earmuff_attacker.audit.stage import Stage

STUDY = -1
"""The fold of takes from outside the audited split: attackers learn from them, and no more."""
_STUDIED = (scenes.events, scenes.monologue, scenes.words)
_WINDOWS_OF_TALK = 70  # in a take, at least


@dataclass(frozen=True)
class Target:
    """A bundle under attack. A control needs less audio, since it is far from any limit."""

    bundle: Bundle
    degradation: Degradation
    control: bool = False


@dataclass(frozen=True)
class Heard:
    """The codes of one take, with speech and, for a paired scene, without."""

    spoken: Codes
    empty: Codes | None
    marks: list[Mark]
    fold: int


@dataclass(frozen=True)
class Session:
    """One take to make, and the targets that hear it, by their place in the list."""

    script: Script
    shot: Shot
    listeners: list[int]
    study: bool


def schedule(
    scripts: Iterable[Script],
    targets: Sequence[Target],
    cast: Cast,
    study_cast: Cast | None,
    size: Size,
    seed: int,
) -> Iterator[Session]:
    """Every take of these scripts. A take depends only on the clips, the seed and its number."""
    stage = Stage(targets[0].bundle.sample_rate)
    for script in scripts:
        key = [seed, zlib.crc32(script.__name__.encode())]
        takes, control_takes = _takes(script, size)
        study = study_cast if script in _STUDIED else None
        for index in range(takes):
            listeners = [i for i, t in enumerate(targets) if index < control_takes or not t.control]
            yield Session(script, Shot(stage, cast, index, takes, [*key, 0]), listeners, False)
            # A table of counts learns from few recordings; an attacker on floats overfits them.
            floats = [i for i in listeners if not targets[i].bundle.manifest.discrete]
            if study and floats:
                yield Session(script, Shot(stage, study, index, takes, [*key, 1]), floats, True)


def _takes(script: Script, size: Size) -> tuple[int, int]:
    """How many takes a script gets, and how many of them the control hears."""

    def whole_rounds(count: float) -> int:
        return max(int(np.ceil(count / FOLDS)), 2) * FOLDS

    if script in (scenes.events, scenes.other):
        takes = whole_rounds(size.pairs / SLOTS)
        return takes, whole_rounds(takes / 2)
    if script is scenes.words:
        return (whole_rounds(size.pairs / SLOTS / 2),) * 2
    if script in (scenes.silence, scenes.laughter):
        takes = whole_rounds(size.pairs / _WINDOWS_OF_TALK)
        return takes, whole_rounds(takes / 2)
    if script is scenes.monologue:
        return (max(size.minutes, 4 * FOLDS),) * 2
    takes = whole_rounds(size.minutes)
    return takes, max(whole_rounds(takes / 3), 3 * FOLDS)


def listen(session: Session, targets: Sequence[Target]) -> list[tuple[int, str, Heard]]:
    """Make a take and play it: (target, scene, codes). Its versions share a degradation draw."""
    shot = session.shot
    take = session.script(shot)
    if take is None:
        return []
    draw = int(shot.rng.integers(2**63))

    def codes(target: Target, audio: Audio) -> Codes:
        if target.bundle.sample_rate != shot.stage.rate:
            audio = soxr.resample(audio, shot.stage.rate, target.bundle.sample_rate)
        return Embedder(target.bundle, target.degradation, draw).push(audio, last=True)

    heard = []
    for index in session.listeners:
        empty = None if take.background is None else codes(targets[index], take.background)
        for scene, (audio, marks) in take.tracks.items():
            fold = STUDY if session.study else take.fold
            heard.append((index, scene, Heard(codes(targets[index], audio), empty, marks, fold)))
    return heard
