"""Plays the scenes to bundles exactly as a device would, and keeps the codes that leave it."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from earmuff.arrays import Codes
from earmuff.bundle import Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import heard
from earmuff.pipeline.degradation import Degradation
from earmuff.pipeline.gate import class_bits
from earmuff_attacker.audit.folds import FOLDS, Fold, deal
from earmuff_attacker.audit.protocol import SPAN_SECONDS, Size
from earmuff_attacker.audit.scenes import Scenario, scenarios
from earmuff_attacker.audit.trial import Mark, Trial
from earmuff_attacker.audit.workers import in_threads
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.scenes.playback import play
from earmuff_data.scenes.scene import Scene

STUDY = -1
"""The fold of scenes from outside the audited split: attackers learn from them, and no more."""

Question = tuple[str, str]
"""A topic's name, and a span of watching."""


def sent(scene: Scene, bundle: Bundle, degradation: Degradation) -> Codes:
    """Floats, tokens, or sets of classes whatever the bundle's format."""
    codes = play(scene, bundle, degradation)
    if not bundle.manifest.gated:
        return codes
    return heard(bundle, codes) @ class_bits(len(bundle.labels))


@dataclass(frozen=True)
class Target:
    """A bundle under attack. A control hears fewer scenes, and a minute of each at most."""

    bundle: Bundle
    degradation: Degradation
    control: bool = False
    encode: Callable[[Scene, Bundle, Degradation], Codes] = sent

    def span(self, asked: str) -> str:
        return "minute" if self.control and asked in SPAN_SECONDS else asked


@dataclass(frozen=True)
class Observation:
    """A mark, with the codes of its scene's empty twin, if it has one, and then of its scene."""

    mark: Mark
    codes: tuple[Codes, ...]


Observations = dict[tuple[int, str], list[Observation]]
"""By a target's place in its list, and a topic's name."""


@dataclass(frozen=True)
class _Job:
    scenario: Scenario
    trial: Trial
    listeners: dict[int, Target]
    topics: set[str]
    study: bool = False


def observe(
    targets: Sequence[Target],
    questions: Sequence[Question],
    corpus: Corpus,
    study: Corpus,
    size: Size,
    seed: int,
) -> Observations:
    """Attackers are scored on `corpus`, and may learn from `study` too."""
    rng, labels = np.random.default_rng(seed), targets[0].bundle.labels
    speakers = {clip.speaker for clip in corpus.speech}
    if len(speakers) < FOLDS:
        raise EarmuffError(
            f"an audit needs speech from at least {FOLDS} speakers in its split, but the data has"
            f" {len(speakers)}; add a speech dataset with another --data"
        )
    folds, sources = deal(corpus, labels, rng), {clip.source for clip in corpus.events}
    study = Corpus(
        tuple(clip for clip in study.events if clip.source not in sources),
        tuple(clip for clip in study.speech if clip.speaker not in speakers),
    )
    enough = len({clip.speaker for clip in study.speech}) >= FOLDS
    study_folds = deal(study, labels, rng) if enough else []
    jobs = list(_schedule(targets, questions, folds, study_folds, size, seed))
    observations: Observations = defaultdict(list)
    for batch in in_threads(lambda job: list(_listen(job)), jobs, "playing scenes"):
        for index, observation in batch:
            observations[index, observation.mark.topic].append(observation)
    return observations


def _schedule(
    targets: Sequence[Target],
    questions: Sequence[Question],
    folds: Sequence[Fold],
    study: Sequence[Fold],
    size: Size,
    seed: int,
) -> Iterator[_Job]:
    rate = targets[0].bundle.sample_rate
    for scenario in scenarios():
        own = [q for q in questions if q[0] in [topic.name for topic in scenario.topics]]
        asked, key = {name for name, _ in own}, scenario.topics[0].name
        count = max(int(np.ceil(round(scenario.trials(size) / FOLDS, 6))), 2) * FOLDS
        for control in {target.control for target in targets} if own else ():
            listeners = {i: target for i, target in enumerate(targets) if target.control == control}
            # A table of counts learns from few recordings; an attacker on floats overfits them.
            floats = {i: t for i, t in listeners.items() if not t.bundle.manifest.discrete}
            seconds = 60 if control else max(SPAN_SECONDS.get(span, 60) for _, span in own)
            share = max(round(count * scenario.control_share), 3 * FOLDS) if control else count
            for index in range(min(share, count)):
                trial = Trial(folds, rate, size, seconds, count, (seed, key), index)
                yield _Job(scenario, trial, listeners, asked)
                if study and scenario.studied and floats:
                    trial = replace(trial, folds=study, seed=(seed, key, STUDY))
                    yield _Job(scenario, trial, floats, asked, study=True)


def _listen(job: _Job) -> Iterator[tuple[int, Observation]]:
    def codes(scene: Scene) -> list[Codes]:
        mixed = Scene(scene.sample_rate, scene.seconds, noise=scene.audio(), seed=scene.seed)
        return [t.encode(mixed, t.bundle, t.degradation) for t in job.listeners.values()]

    batch = job.scenario.make(job.trial)
    if not batch or not batch.spoken:
        return
    twins = [codes(batch.empty)] if batch.empty else []
    for scene, marks in batch.spoken:
        marks = [replace(mark, fold=STUDY) if job.study else mark for mark in marks]
        if marks := [mark for mark in marks if mark.topic in job.topics]:
            for index, *versions in zip(job.listeners, *twins, codes(scene), strict=True):
                yield from ((index, Observation(mark, tuple(versions))) for mark in marks)
