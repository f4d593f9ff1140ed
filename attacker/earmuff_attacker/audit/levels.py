"""Judges `--sensitivity` low and high, by gating anew the scores that an audit plays anyway."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from earmuff.arrays import Codes
from earmuff.bundle import Bundle
from earmuff.embedder import Coder
from earmuff.pipeline.classifier import heard
from earmuff.pipeline.degradation import Degradation
from earmuff.pipeline.gate import class_bits
from earmuff.sensitivity import OTHER_LEVELS, Level
from earmuff_attacker.audit import rates, scoring
from earmuff_attacker.audit.attackers import counts
from earmuff_attacker.audit.playback import Observation, Observations, Target
from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.sample import gather
from earmuff_attacker.audit.scenes import Topic, topics
from earmuff_attacker.audit.workers import in_threads
from earmuff_data.scenes.playback import encode
from earmuff_data.scenes.scene import Scene
from earmuff_evaluation.intervals import bootstrap

_TALK = "talk events"
Runs = list[list[Observation]]
"""One topic's, with degradation on and off."""


def with_levels(targets: Sequence[Target]) -> tuple[list[Target], dict[Level, list[int]]]:
    """The targets, then the bundle's own again at each other level, and each level's places.

    All levels of a run share one pass of the encoder.
    """
    latest = threading.local()

    def gated(level: Level, scene: Scene, bundle: Bundle, degradation: Degradation) -> Codes:
        if getattr(latest, "scene", None) is not scene:
            latest.scene, latest.scores = scene, {}
        if degradation not in latest.scores:
            latest.scores[degradation] = encode(scene, bundle, degradation)
        shifted = replace(bundle, sensitivity=dict.fromkeys(bundle.labels[1:], level))
        codes = Coder(shifted).push(latest.scores[degradation], last=True)
        if bundle.manifest.sends_sets:
            return codes
        return heard(bundle, codes) @ class_bits(len(bundle.labels))

    own, played = [i for i, target in enumerate(targets) if not target.control], list(targets)
    places: dict[Level, list[int]] = {"normal": own}
    for place in own:
        played[place] = replace(targets[place], encode=partial(gated, "normal"))
    for level in OTHER_LEVELS:
        places[level] = list(range(len(played), len(played) + len(own)))
        played += [replace(targets[place], encode=partial(gated, level)) for place in own]
    return played, places


def offered_levels(
    observed: Observations, places: dict[Level, list[int]], bundle: Bundle, size: Size
) -> dict[Level, list[str]]:
    """For each level, classes that keep every limit when all of them are at it together."""

    def judge(level: Level) -> list[str]:
        normal, moved = (
            {name: [observed.get((i, name), []) for i in places[one]] for name in topics()}
            for one in ("normal", level)
        )
        heard_any = any(runs[0] for runs in moved.values())
        bits = class_bits(len(bundle.labels))[1:]
        chosen, settled = np.full(len(bits), heard_any), False
        while not settled:
            settled = True
            for topic, span in _checks():
                both = normal[topic.name], moved[topic.name]
                while chosen.any() and both[1][0]:
                    if _keeps(_mixed(*both, bits[chosen].sum()), topic, span, bundle, size):
                        break
                    harm = _changes(both[1], bits) - _changes(both[0], bits)
                    chosen[np.where(chosen, harm, -np.inf).argmax()], settled = False, False
        return [label for label, kept in zip(bundle.labels[1:], chosen, strict=True) if kept]

    return dict(zip(OTHER_LEVELS, in_threads(judge, OTHER_LEVELS, "sensitivity"), strict=True))


def _checks() -> Iterator[tuple[Topic, str]]:
    for topic in topics().values():
        yield from ((topic, span) for span in [_TALK] * bool(topic.talk_events) + [*topic.limits])


def _mixed(normal: Runs, moved: Runs, classes: np.uint32) -> Runs:
    """Each class has a gate of its own, so these classes' bits can be taken from one level."""

    def mix(first: Observation, second: Observation) -> Observation:
        pairs = zip(first.codes, second.codes, strict=True)
        return replace(first, codes=tuple(a ^ ((a ^ b) & np.uint32(classes)) for a, b in pairs))

    return [list(map(mix, *runs)) for runs in zip(normal, moved, strict=True)]


def _changes(runs: Runs, bits: NDArray) -> NDArray:
    """(classes,): in how many scenes speech changes the class, or else raises it."""
    changed = [
        np.bitwise_or.reduce(np.bitwise_xor.reduce(seen.codes)[seen.mark.stretch])
        for run in runs
        for seen in run
    ]
    return np.count_nonzero(np.array(changed)[:, None] & bits, axis=0)


def _keeps(runs: Runs, topic: Topic, span: str, bundle: Bundle, size: Size) -> bool:
    """A strict limit binds the estimate, and another the lower end of its interval."""
    if span == _TALK:
        talks = rates.count_talk({str(number): run for number, run in enumerate(runs)}, bundle)
        return not any(row.fails for row in rates.talk_events(topic, talks, bundle.labels))
    limit = topic.limits[span]
    for sample in filter(None, (gather(run, topic, span, 2 * size.pairs) for run in runs)):
        scored = np.isin(sample.fold, sample.folds)
        held_out = sample[scored]
        for attacker in (one for one in counts.ATTACKERS if one.applies(sample)):
            auc = scoring.Auc(held_out, scoring.cross_validate(attacker, sample)[scored])
            if auc(np.ones(len(held_out))) > limit.value and (
                limit.strict
                or bootstrap(auc, held_out.speaker, held_out.recording, draws=size.draws).low
                > limit.value
            ):
                return False
    return True
