"""`teach --not`: one sound stops raising a class, and the class's true sounds still do."""

from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import replace

from earmuff.arrays import Floats
from earmuff.errors import EarmuffError
from earmuff.pipeline.heads import ALARM, ALARM_PATIENCE_WINDOWS, Lesson, in_order, unit
from earmuff_training.teaching.bank import Passage
from earmuff_training.teaching.course import Course, Learnt
from earmuff_training.teaching.fitting import fit_correction
from earmuff_training.teaching.takes import Take
from earmuff_training.teaching.variation import variations

MOST_CORRECTIONS = 64

_SECONDS, _IMAGINED, _ROOM_SPREAD = 900, 90, 0.6
_IMAGINED_CAUTION = 0.3
_LEAST_SOUNDS, _LOSS, _WANTED, _LEAST_WORKS = 10, 0.007, 0.85, 0.7
_THRESHOLDS = np.arange(-40, 80, 0.25).tolist()


def from_takes(course: Course, label: str, takes: Sequence[Take]) -> Course:
    varied = variations(takes, course.base, course.bank.stock, _SECONDS, seed=0)
    return _correct(course, label, course.bank.of_variations(varied), len(takes), True)


def from_event(course: Course, label: str, scores: Floats, hidden: Floats) -> Course:
    """The device kept no audio, so other rooms are imagined, as noise on its vectors."""
    if label == ALARM:
        raise EarmuffError(
            "refused: one event cannot show that it was no real smoke alarm; if it was none, give a"
            " recording of the sound with --file or --mic"
        )
    rng, vectors = np.random.default_rng(0), course.bank.projection(hidden)
    built_in, imagined = scores[:, : len(course.base.labels)], []
    for _ in range(_IMAGINED):
        noise = rng.normal(size=vectors.shape) + rng.normal(size=vectors.shape[1])
        moved = vectors * rng.uniform(0.6, 1) + _ROOM_SPREAD * noise
        imagined.append(Passage("", "", built_in, moved.astype(np.float32)))
    return _correct(course, label, imagined, 1, False)


def _correct(
    course: Course, label: str, varied: Sequence[Passage], takes: int, recorded: bool
) -> Course:
    """The threshold is the highest that stops this sound, or higher if the true ones need that.

    Imagined rooms blur a sound's course too little, so without a `recorded` one each window is
    matched alone, and the threshold stays near the lowest that keeps the true sounds.
    """
    read, caution = (in_order, 1) if recorded else (unit, _IMAGINED_CAUTION)
    if sum(one.lesson.correction for one in course.learnt) >= MOST_CORRECTIONS:
        raise EarmuffError(f"a model has at most {MOST_CORRECTIONS} corrections; --forget some")
    checks, to_fit = varied[::3], [one for number, one in enumerate(varied) if number % 3]
    false, true = (
        _heard(course, label, checks),
        _heard(course, label, course.sounds_of(label, "tune", "audit")),
    )
    if not false:
        raise EarmuffError(
            f"that sound does not raise {label} in {course.base.name}, in any room that was tried;"
            " see what it does with `earmuff classify --explain`"
        )
    if len(true) < _LEAST_SOUNDS:
        raise EarmuffError(
            f"refused: the bank has only {len(true)} sounds that raise {label}, too few to show"
            f" that it would still be heard; try --sensitivity {label}=low"
        )
    talk = np.concatenate([read(one.vectors) for one in course.bank.of("talk", "fit")])[::8]
    own, theirs = (
        _active(course, label, p, read) for p in (to_fit, course.sounds_of(label, "fit"))
    )
    head = fit_correction(own, theirs, talk, np.random.default_rng(0))
    lesson = Lesson(label=label, correction=True, ordered=recorded, takes=takes)

    def stopped(passages: Sequence[Passage], threshold: float) -> float:
        corrected = course.adding(Learnt(lesson, head.over(threshold)))
        return 1 - float(np.mean(corrected.raises(label, passages)))

    enough = bisect_left(_THRESHOLDS, True, key=lambda t: stopped(false, t) < _WANTED) - 1
    safe = bisect_left(_THRESHOLDS, True, key=lambda t: stopped(true, t) <= _LOSS)
    threshold = _THRESHOLDS[
        min(safe + round(caution * max(enough - safe, 0)), len(_THRESHOLDS) - 1)
    ]
    if label == ALARM:
        matched = (
            head.over(threshold)(_active(course, label, [one], read)).max() >= 0 for one in true
        )
        if enough < safe or any(matched):
            raise EarmuffError(
                "refused: that sound is too like a real smoke alarm, which is never unlearnt; it"
                f" has an alarm's pitch and rhythm, or lasts over {ALARM_PATIENCE_WINDOWS // 2} s"
            )
    if (works := round(stopped(false, threshold), 3)) < _LEAST_WORKS:
        raise EarmuffError(
            f"refused: that sound is too like a real {label} to tell them apart; it would be"
            f" stopped only {100 * works:.0f} times in 100. Try --sensitivity {label}=low"
        )
    return course.adding(Learnt(replace(lesson, works=works), head.over(threshold)))


def _heard(course: Course, label: str, passages: Sequence[Passage]) -> list[Passage]:
    return [one for one, hit in zip(passages, course.raises(label, passages), strict=True) if hit]


def _active(
    course: Course, label: str, passages: Sequence[Passage], read: Callable[[Floats], Floats]
) -> Floats:
    """The windows in which the class would stay on."""
    column, least = (
        course.manifest.labels.index(label),
        course.manifest.rule(label).levels(False)[0],
    )
    return np.concatenate([read(p.vectors)[course.scores(p)[:, column] >= least] for p in passages])
