"""Checks a lesson against what the bundle did before, audits it, and writes the new bundle."""

from pathlib import Path

from msgspec import Struct

from earmuff.errors import EarmuffError
from earmuff.pipeline.heads import ALARM, Lesson
from earmuff.verdict import Verdict, read_verdict
from earmuff_training.recall import Recall
from earmuff_training.teaching import audit
from earmuff_training.teaching.course import Course, save_course


class Outcome(Struct, frozen=True):
    """`recall` is that of each class that was there before and still is."""

    bundle: str
    labels: tuple[str, ...]
    lessons: tuple[Lesson, ...]
    recall: dict[str, Recall]
    passed: bool
    audit: Verdict


def conclude(before: Course, after: Course, folder: Path) -> Outcome:
    """Nothing is written if it is refused. What only forgets is never refused."""
    recalls, leaks = {}, audit.measure(after)
    for label in (label for label in before.manifest.labels[1:] if label in after.manifest.labels):
        if sounds := before.sounds_of(label, "tune", "audit"):
            hits = zip(before.raises(label, sounds), after.raises(label, sounds), strict=True)
            recalls[label] = Recall.of(list(hits))
    if ALARM in recalls and recalls[ALARM].after < recalls[ALARM].before:
        raise EarmuffError("refused: the model would lose smoke alarms that it hears now")
    known = {id(one) for one in before.learnt}
    if leaks.failure and any(id(one) not in known for one in after.learnt):
        raise EarmuffError(f"refused: {leaks.failure}")
    bundle = save_course(after, audit.write_up(after, leaks), folder)
    verdict, lessons = read_verdict(bundle), bundle.manifest.lessons
    return Outcome(
        str(folder), bundle.labels, lessons, recalls, verdict.status == "passed", verdict
    )
