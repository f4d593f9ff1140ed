"""Why each class fired or did not: its score against its threshold, in numbers and as a plot."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from earmuff.arrays import Codes, Floats
from earmuff.bundle import Bundle
from earmuff.pipeline.classifier import heard
from earmuff.pipeline.events import SCORE_DIGITS
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER, talking

_COLUMNS = 48
_STEPS = " .:-=+"
"""Fifths of the threshold, after a blank for next to nothing."""
_LEGEND = f"{_STEPS[1:]} score, in fifths of the threshold    ! over it    # sent"


class Course(Struct, frozen=True):
    """One class, window by window. `nearest` is the window that did best against its threshold."""

    label: str
    reason: str
    nearest: int
    scores: list[float]
    thresholds: list[float]
    sent: list[bool]


def explain(bundle: Bundle, codes: Codes, scores: Floats) -> list[Course]:
    """From at least one window, as `Heard` has them. The nearest to firing comes first."""
    sent, thresholds = heard(bundle, codes, scores), _thresholds(bundle, scores)
    margins, courses = scores / np.maximum(thresholds, 1e-6), []
    for column in np.lexsort((-margins.max(axis=0), ~sent.any(axis=0))).tolist():
        if (label := bundle.labels[column]) == OTHER:
            continue
        over = margins[:, column] >= 1
        rounded = (a[:, column].astype(float).round(SCORE_DIGITS) for a in (scores, thresholds))
        own, needed = (values.tolist() for values in rounded)
        reason = "sent" if sent[:, column].any() else _why_not(bundle, label, over)
        nearest = int(margins[:, column].argmax())
        courses.append(Course(label, reason, nearest, own, needed, sent[:, column].tolist()))
    return courses


def _thresholds(bundle: Bundle, scores: Floats) -> NDArray:
    """(windows, labels). Where the cloud decides, a class must beat the others."""
    if not bundle.manifest.gated:
        second, first = np.sort(scores, axis=1)[:, -2:].T
        return np.where(scores == first[:, None], second[:, None], first[:, None])
    rules = [bundle.rule(label) for label in bundle.labels]
    talk = talking(scores) & bundle.manifest.sends_sets
    return np.where(talk, *([rule.levels(state)[1] for rule in rules] for state in (True, False)))


def _why_not(bundle: Bundle, label: str, over: NDArray[np.bool_]) -> str:
    if not over.any():
        return "under its threshold"
    edges = np.flatnonzero(np.diff(over, prepend=False, append=False))
    longest, needed = int((edges[1::2] - edges[::2]).max()), bundle.rule(label).persistence
    if longest < needed:
        return f"too short: {longest} of {needed} windows in a row"
    if bundle.manifest.sends_sets:
        return "held back by --only"
    return "held back by a likelier class, or by --only"


def plot(courses: list[Course], first_seconds: float = 0) -> str:
    """A line for each class, in ASCII. A column shows the most that any of its windows did."""
    windows = len(courses[0].scores)
    step, width = -(-windows // _COLUMNS), max(len("class"), *(len(c.label) for c in courses))
    starts = np.arange(0, windows, step)
    ends = f"{first_seconds:g} s", f"{first_seconds + windows * HOP_SECONDS:g} s"
    span = max(len(starts), len("".join(ends)))
    lines = [f"{'class':{width}}  {ends[0]}{ends[1]:>{span + 2 - len(ends[0])}}  best  needs"]
    for course in courses:
        shares = np.array(course.scores) / np.maximum(course.thresholds, 1e-6)
        heights = np.where(shares < 1, np.ceil(shares * 5) * (shares > 0.05), len(_STEPS))
        heights[course.sent] = len(_STEPS) + 1
        marks = "".join(f"{_STEPS}!#"[int(h)] for h in np.maximum.reduceat(heights, starts))
        best, needs = course.scores[course.nearest], course.thresholds[course.nearest]
        lines.append(
            f"{course.label:{width}}  |{marks:{span}}|  {best:.3f} {needs:.3f}  {course.reason}"
        )
    return "\n".join([*lines, f"{'':{width}}  {_LEGEND}"])
