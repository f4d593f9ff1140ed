"""Sets every attacker on the codes, and keeps the best for each question."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from earmuff.pipeline.classifier import code_names
from earmuff.report.results import Leak
from earmuff_attacker.audit import scoring
from earmuff_attacker.audit.attackers import attackers
from earmuff_attacker.audit.playback import Observations, Question, Target
from earmuff_attacker.audit.protocol import MOST_REPEATS, SPAN_SECONDS, Size
from earmuff_attacker.audit.sample import Sample, gather
from earmuff_attacker.audit.scenes import topics
from earmuff_attacker.audit.workers import in_threads
from earmuff_evaluation.intervals import Estimate, bootstrap

Answers = dict[tuple[str, str, int], Leak]
"""By topic, span and target, where that could be measured."""


def measure(
    observations: Observations, targets: Sequence[Target], questions: Sequence[Question], size: Size
) -> Answers:
    """A topic's longest span brings with it those that are extrapolated from it."""

    def answer(job: tuple[str, str, int]) -> Answers:
        name, span, index = job
        topic, target = topics()[name], targets[index]
        sample = gather(observations[index, name], topic, target.span(span), 2 * size.pairs)
        longer = topic.extrapolated if span == [*topic.limits][-1] and not target.control else ()
        leaks = attack(sample, size, span, longer, code_names(target.bundle)) if sample else {}
        return {(name, span, index): leak for span, leak in leaks.items()}

    jobs = [(*question, index) for question in questions for index in range(len(targets))]
    return {k: v for found in in_threads(answer, jobs, "attacking") for k, v in found.items()}


def attack(
    sample: Sample, size: Size, span: str, longer: Sequence[str] = (), labels: Sequence[str] = ()
) -> dict[str, Leak]:
    """The best attacker's figures for the sample's span, and for `longer` ones."""
    scored = np.isin(sample.fold, sample.folds)
    held_out = sample[scored]
    scores = {a.name: scoring.cross_validate(a, sample)[scored] for a in attackers(sample)}
    aucs = {name: scoring.Auc(held_out, s)(np.ones(len(held_out))) for name, s in scores.items()}
    best = max(aucs, key=lambda name: round(aucs[name], 6))
    if np.isnan(aucs[best]):
        return {}
    groups = held_out.speaker, held_out.recording
    estimate = bootstrap(scoring.Auc(held_out, scores[best]), *groups, draws=size.draws)
    curves = {name: scoring.true_positive_rates(held_out, s) for name, s in scores.items()}
    examples = len(held_out) // (1 + sample.paired)
    evidence = min(examples, MOST_REPEATS * len(set(held_out.speaker)))
    bounded = sample.symbols and sample.secrets == 2 and not sample.stream
    leaks = {
        span: Leak(
            *_figures(estimate, max(map(scoring.hits_at_one_percent, curves.values())), evidence),
            attacker=best,
            examples=examples,
            attackers={name: round(float(auc), 4) for name, auc in aucs.items()},
            bound=round(float(scoring.upper_bound(held_out, size.draws)), 4) if bounded else None,
            roc=tuple(curves[best].round(4).tolist()),
            classes=_changed_classes(held_out, labels),
        )
    }
    for name in longer:
        parts = SPAN_SECONDS[name] // SPAN_SECONDS[span]
        watched = scoring.watch(held_out, scores[best], parts, size.draws // 2)
        leaks[name] = Leak(*_figures(*watched, evidence / parts), attacker=best, examples=examples)
    return leaks


def shares(counts: NDArray, labels: Sequence[str]) -> dict[str, float]:
    """Of the classes after `other`, those that have any, the largest first."""
    named = sorted(zip(counts.tolist(), labels[1:], strict=False), key=lambda pair: -pair[0])
    return {label: round(count / float(counts.sum()), 3) for count, label in named if count}


def _changed_classes(sample: Sample, labels: Sequence[str]) -> dict[str, float]:
    """Each class's share of the leak, by the pairs in which speech changes its windows."""
    if not (sample.symbols and sample.paired):
        return {}
    sent = sample.classes[sample.codes]
    return shares((sent[::2] != sent[1::2]).any(axis=1).sum(axis=0), labels)


def _figures(auc: Estimate, hits: float, evidence: float) -> tuple[float, float, float, float]:
    """No resampling finds what was never seen, so the upper end is at least the exact binomial one
    for a telltale code that none of so many examples had.
    """
    high = max(auc.high, 1 - 0.025 ** (1 / evidence) / 2)
    return round(auc.value, 4), round(auc.low, 4), round(high, 4), round(hits, 4)
