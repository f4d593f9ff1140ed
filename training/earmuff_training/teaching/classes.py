"""Teaches a new class from a few takes."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from earmuff.bundle import MAX_CODES
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER, Rule
from earmuff.pipeline.heads import Head, Lesson, in_order
from earmuff.table import MAX_NAME_CHARACTERS
from earmuff.text.names import plain_name
from earmuff_training.teaching.bank import Passage
from earmuff_training.teaching.course import Course, Learnt
from earmuff_training.teaching.fitting import fit_class
from earmuff_training.teaching.takes import Take
from earmuff_training.teaching.variation import held_out, speech_share, variations

RULE = Rule(threshold=0.5, release=0.1, persistence=1, join_windows=6)
"""A head's bias is set so that its threshold is a logit of 0."""

_FIT_SECONDS, _TUNE_SECONDS = 900, 300
_MARGIN_OVER_TALK, _LEAST_RECALL, _SPEECH = 3.0, 0.5, 0.33


def new_label(course: Course, name: str) -> str:
    """A taught class may be taught again, and then starts afresh."""
    label, labels = plain_name(name), course.manifest.labels
    if not 0 < len(label) <= MAX_NAME_CHARACTERS:
        raise EarmuffError(
            f"a name has 1 to {MAX_NAME_CHARACTERS} letters and digits: {name!r:.80}"
        )
    if label in map(plain_name, (OTHER, *course.base.labels)):
        raise EarmuffError(
            f"{label} is built in, and a taught class never takes its place; choose another name,"
            f" such as my_{label}"
        )
    if label not in labels and len(labels) >= MAX_CODES:
        raise EarmuffError(f"a model has at most {MAX_CODES - 1} classes; --forget one first")
    return label


def teach_class(course: Course, name: str, takes: Sequence[Take]) -> Course:
    label, bank, rng = new_label(course, name), course.bank, np.random.default_rng(0)
    course = course.without(label)
    if np.mean([speech_share(take, course.base) for take in takes]) > _SPEECH:
        raise EarmuffError(
            "refused: the takes sound like speech, and a class that speech sets off would tell the"
            " cloud that someone speaks; if somebody talked meanwhile, record them again"
        )
    varied = variations(takes, course.base, bank.stock, _FIT_SECONDS, seed=0)
    heard = [(in_order(bank.projection(one.hidden)), one) for one in varied]
    absent = [windows[one.absent] for windows, one in heard]
    absent += [in_order(passage.vectors) for passage in bank.passages if passage.part == "fit"]
    present = np.concatenate([windows[one.present] for windows, one in heard])
    head = fit_class(present, np.concatenate(absent), rng)
    tuning = bank.of_variations(variations(takes, course.base, bank.stock, _TUNE_SECONDS, seed=1))
    threshold, by_talk = _threshold(head, course, tuning)
    tries, in_talk = held_out(takes, course.base, bank.stock)
    examples = bank.of_variations(tries, label)
    learnt = Learnt(Lesson(label=label, takes=len(takes)), head.over(threshold), RULE, examples)
    works, works_in_talk = (
        round(float(np.mean(course.adding(learnt).raises(label, passages))), 3)
        for passages in (examples, bank.of_variations(in_talk))
    )
    if works < _LEAST_RECALL:
        cause = "speech sets it off" if by_talk else "it is too like other sounds"
        raise EarmuffError(
            f"refused: {cause}, and at a threshold that is clear of that, it is heard only"
            f" {100 * works:.0f} times in 100; record it nearer, or in a quieter room"
        )
    lesson = replace(learnt.lesson, works=works, works_in_talk=works_in_talk)
    return course.adding(learnt._replace(lesson=lesson))


def _threshold(head: Head, course: Course, own: Sequence[Passage]) -> tuple[float, bool]:
    """Over all talk, and all but one passage of other sounds. Of the room that is then left under
    the sound's own scores, it takes half. Also whether it was talk that set it.
    """

    def peaks(passages: Sequence[Passage]) -> list[float]:
        return sorted(float(head(in_order(passage.vectors)).max()) for passage in passages)

    talk = peaks(course.bank.of("talk", "fit", "tune"))[-1] + _MARGIN_OVER_TALK
    sounds = peaks(course.bank.of("sounds", "tune"))[-2:][0]
    least = max(talk, sounds)
    return least + max(float(np.quantile(peaks(own), 0.1)) - least, 0) / 2, talk > sounds
