"""Audits what was taught, on the part of the bank that nothing was fitted or chosen by."""

from dataclasses import dataclass

import numpy as np

from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import Sets
from earmuff.sensitivity import OTHER_LEVELS, Level
from earmuff.verdict import AUDIT_VERSION, offered_levels, read_verdict
from earmuff_training.teaching.course import Course

TALK_EVENTS_AN_HOUR = 0.5
"""For all taught classes together: half of what a full audit allows the built-in ones."""

TOLD_APART = 0.03
"""The share of stretches. It bounds what they add to any attacker's AUC on one stretch."""

_STRETCH_WINDOWS = 16


@dataclass(frozen=True)
class Leaks:
    """`told_apart` is the share of the `stretches` of 8 s whose codes differ with speech and
    without, though they did not before anything was taught.
    """

    talk_hours: float
    talk_events_an_hour: float
    stretches: int
    told_apart: float

    @property
    def failure(self) -> str:
        if self.talk_events_an_hour > TALK_EVENTS_AN_HOUR:
            return (
                f"speech sets it off: talk raised {self.talk_events_an_hour:.1f} taught events an"
                f" hour, and the limit is {TALK_EVENTS_AN_HOUR}"
            )
        if self.told_apart > TOLD_APART:
            return (
                f"speech over other sounds changes its codes in {self.told_apart:.1%} of"
                f" {self.stretches} stretches, and the limit is {TOLD_APART:.0%}"
            )
        return ""


def hours(windows: int) -> float:
    return windows * HOP_SECONDS / 3600


def count_events(course: Course, label: str, codes: Sets) -> int:
    gaps = np.diff(np.flatnonzero(codes & course.bit(label)), prepend=-np.inf)
    return int((gaps > course.manifest.rule(label).join_windows + 1).sum())


def measure(course: Course, level: Level = "normal") -> Leaks:
    talks = course.send(course.bank.of("talk", "audit"), level)
    taught = [one.lesson.label for one in course.learnt if one.rule]
    events = sum(count_events(course, label, codes) for label in taught for codes in talks)
    played = hours(sum(map(len, talks)))
    new = _differing(course, level) & ~_differing(course.having([]), level)
    return Leaks(round(played, 2), round(events / played, 2), len(new), round(float(new.mean()), 4))


def _differing(course: Course, level: Level) -> np.ndarray:
    """For each stretch of the pairs, whether speech changes its codes."""
    twins, spoken = (course.send(course.bank.of(k, "audit"), level) for k in ("twin", "spoken"))
    return np.concatenate(
        [
            np.logical_or.reduceat(one != other, np.arange(0, len(one), _STRETCH_WINDOWS))
            for one, other in zip(twins, spoken, strict=True)
        ]
    )


def write_up(course: Course, leaks: Leaks) -> dict[str, object]:
    """The fields of `audit.json`. It passes only if the bundle passed before it was taught."""
    base, labels = read_verdict(course.base, course.base_audit), course.manifest.labels
    before, changed = (
        offered_levels(course.base, course.base_audit),
        {one.lesson.label for one in course.learnt},
    )
    new, sensitivity = labels[len(course.base.labels) :], {}
    for level in OTHER_LEVELS:
        unfit = changed if measure(course, level).failure else set()
        sensitivity[level] = [name for name in (*before.get(level, ()), *new) if name not in unfit]
    hidden = [
        f"Speech as loud as {one.lesson.label} hides it"
        f" {100 * (one.lesson.works - one.lesson.works_in_talk):.0f} times in 100."
        for one in course.learnt
        if one.lesson.works_in_talk is not None and one.lesson.works > one.lesson.works_in_talk
    ]
    sentences = [
        base.headline
        if base.status == "passed"
        else f"Its base's audit is {base.status}: {base.headline.rstrip('.')}.",
        f"What was taught since had a smaller audit: it adds {leaks.talk_events_an_hour:g} events"
        f" an hour to {leaks.talk_hours:.1f} hours of talk, and gives speech away in"
        f" {leaks.told_apart:.1%} more of {leaks.stretches} stretches of other sounds.",
    ]
    return {
        "format_version": AUDIT_VERSION,
        "passed": base.status == "passed" and not leaks.failure,
        "headline": " ".join([*sentences, *hidden]),
        "taught": leaks,
        "sensitivity": sensitivity,
    }
