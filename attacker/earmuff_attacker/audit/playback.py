"""Plays the scenes to bundles exactly as a device would, and keeps the codes that leave it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmuff.arrays import Codes
from earmuff.bundle import Bundle
from earmuff.pipeline.degradation import Degradation
from earmuff_attacker.audit.folds import FOLDS, Fold
from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.scenes import Scenario
from earmuff_attacker.audit.trial import Mark, Trial
from earmuff_data.scenes.playback import play
from earmuff_data.scenes.scene import Scene

STUDY = -1
"""The fold of scenes from outside the audited split: attackers learn from them, and no more."""


@dataclass(frozen=True)
class Target:
    """A bundle under attack. A control needs less audio, since it is far from any limit."""

    bundle: Bundle
    degradation: Degradation
    control: bool = False
    encode: Callable[[Scene, Bundle, Degradation], Codes] = play


@dataclass(frozen=True)
class Observation:
    """A mark, with the codes of its scene's empty twin, if it has one, and then of its scene."""

    mark: Mark
    codes: tuple[Codes, ...]


@dataclass(frozen=True)
class Job:
    """One trial, and the targets that hear it, by their place in the list."""

    scenario: Scenario
    trial: Trial
    listeners: list[int]
    study: bool


def schedule(
    scenarios: Iterable[Scenario],
    targets: Sequence[Target],
    folds: Sequence[Fold],
    study: Sequence[Fold],
    size: Size,
    seed: int,
) -> Iterator[Job]:
    rate = targets[0].bundle.sample_rate
    for scenario in scenarios:
        count = max(int(np.ceil(scenario.trials(size) / FOLDS)), 2) * FOLDS
        for_control, key = max(count * scenario.control_share, 3 * FOLDS), scenario.topics[0].name
        for index in range(count):
            listeners = [i for i, t in enumerate(targets) if index < for_control or not t.control]
            yield Job(scenario, Trial(folds, rate, index, count, (seed, key)), listeners, False)
            # A table of counts learns from few recordings; an attacker on floats overfits them.
            floats = [i for i in listeners if not targets[i].bundle.manifest.discrete]
            if study and scenario.studied and floats:
                yield Job(scenario, Trial(study, rate, index, count, (seed, key, 1)), floats, True)


def listen(job: Job, targets: Sequence[Target]) -> Iterator[tuple[int, Observation]]:
    """Make a batch, and play it to each target."""

    def codes(scene: Scene) -> list[Codes]:
        mixed = Scene(scene.sample_rate, scene.seconds, noise=scene.audio(), seed=scene.seed)
        listeners = (targets[index] for index in job.listeners)
        return [target.encode(mixed, target.bundle, target.degradation) for target in listeners]

    if batch := job.scenario.make(job.trial):
        twins = [codes(batch.empty)] if batch.empty else []
        for scene, marks in batch.spoken:
            marks = [replace(mark, fold=STUDY) for mark in marks] if job.study else marks
            for index, *versions in zip(job.listeners, *twins, codes(scene), strict=True):
                yield from ((index, Observation(mark, tuple(versions))) for mark in marks)
