"""A bundle with what it has been taught: in memory, on its bank's passages, and on disk."""

import io
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec.structs import replace

from earmuff.arrays import Floats
from earmuff.bundle import (
    AUDIT,
    BANK,
    LESSONS,
    MANIFEST,
    Bundle,
    Manifest,
    load_bundle,
    save_bundle,
)
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import Gate, Rule, Sets, class_bits
from earmuff.pipeline.heads import Head, Heads, Lesson
from earmuff.sensitivity import Level, at_level
from earmuff.text.names import plain_name
from earmuff_training.teaching.bank import Bank, Passage, pack, read_bank, unpack

BASE_AUDIT = "base-audit.json"
"""The audit of the bundle before it was taught anything."""


class Learnt(NamedTuple):
    """A new class has a rule, and `examples` by which later lessons measure its recall."""

    lesson: Lesson
    head: Head
    rule: Rule | None = None
    examples: Sequence[Passage] = ()


@dataclass(frozen=True)
class Course:
    """`base` has the files of the bundle that was read, but only its built-in classes."""

    base: Bundle
    base_audit: Path
    bank: Bank
    learnt: Sequence[Learnt] = ()

    def having(self, learnt: Sequence[Learnt]) -> "Course":
        return Course(self.base, self.base_audit, self.bank, learnt)

    def adding(self, one: Learnt) -> "Course":
        return self.having([*self.learnt, one])

    def without(self, label: str) -> "Course":
        return self.having([one for one in self.learnt if one.lesson.label != label])

    def forgetting(self, name: str) -> "Course":
        """A taught class with its corrections, or a built-in class's corrections."""
        taught = {plain_name(one.lesson.label): one.lesson.label for one in self.learnt}
        if plain_name(name) not in taught:
            raise EarmuffError(
                f"{self.base.name} was taught nothing about {name!r};"
                f" it has lessons for: {', '.join(taught) or 'no class'}"
            )
        return self.without(taught[plain_name(name)])

    @cached_property
    def manifest(self) -> Manifest:
        base = self.base.manifest
        rules = {one.lesson.label: one.rule for one in self.learnt if one.rule}
        lessons = tuple(one.lesson for one in self.learnt)
        labels = (*base.labels, *rules)
        return replace(base, labels=labels, rules=base.rules | rules, lessons=lessons)

    def bit(self, label: str) -> np.uint32:
        labels = self.manifest.labels
        return class_bits(len(labels))[labels.index(label)]

    def sounds_of(self, label: str, *parts: str) -> list[Passage]:
        own = [p for one in self.learnt for p in one.examples if p.kind == label]
        return [p for p in own if p.part in parts] or self.bank.of(label, *parts)

    def scores(self, passage: Passage) -> Floats:
        if not self.learnt:
            return passage.scores
        heads = Heads(self.manifest.labels, [one[:2] for one in self.learnt])
        return heads.push(passage.scores, passage.vectors)

    def send(self, passages: Sequence[Passage], level: Level = "normal") -> list[Sets]:
        """The codes of each, from a device that has every class at this sensitivity."""
        rules = [at_level(self.manifest.rule(label), level) for label in self.manifest.labels]
        return [Gate(rules).push(self.scores(passage), last=True) for passage in passages]

    def raises(self, label: str, passages: Sequence[Passage]) -> list[bool]:
        return [bool((codes & self.bit(label)).any()) for codes in self.send(passages)]


def read_course(bundle: Bundle) -> Course:
    manifest, bank, learnt = bundle.manifest, read_bank(bundle), []
    base = replace(
        manifest,
        labels=manifest.built_in,
        rules={label: rule for label, rule in manifest.rules.items() if label in manifest.built_in},
        hashes={name: digest for name, digest in manifest.hashes.items() if name != LESSONS},
        lessons=(),
    )
    if manifest.lessons:
        (projection, taught), stored = bundle.heads, np.load(io.BytesIO(bundle.read(LESSONS)))
        examples = unpack(stored) if "vectors" in stored else []
        if not all(map(np.array_equal, projection, bank.projection)):
            raise EarmuffError(
                f"{bundle.name} was taught against another bank; teach the bundle that it came from"
            )
        for lesson, head in taught:
            own = manifest.rule(lesson.label), [p for p in examples if p.kind == lesson.label]
            learnt.append(Learnt(lesson, head) if lesson.correction else Learnt(lesson, head, *own))
    audit = bundle.path / (BASE_AUDIT if manifest.lessons else AUDIT)
    return Course(Bundle(bundle.path, base), audit, bank, learnt)


def save_course(course: Course, audit: dict[str, object], folder: Path) -> Bundle:
    """All is written beside the old files first, so that a full disk leaves them whole."""
    source = course.base.path
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as name:
        draft, files = Path(name), {LESSONS: _encode(course)} if course.learnt else {}
        for file in (*course.base.manifest.hashes, BANK):
            if (source / Path(file).name).exists():  # a device needs no weights
                shutil.copyfile(source / Path(file).name, draft / Path(file).name)
        if course.base_audit.exists():
            shutil.copyfile(course.base_audit, draft / (BASE_AUDIT if course.learnt else AUDIT))
        bundle = save_bundle(draft, course.manifest, files)
        if course.learnt:
            tied = {"encoder_hash": bundle.encoder_hash, **audit}
            (draft / AUDIT).write_bytes(msgspec.json.format(msgspec.json.encode(tied)) + b"\n")
        stale = {LESSONS, BASE_AUDIT, AUDIT} - {path.name for path in draft.iterdir()}
        for path in sorted(draft.iterdir(), key=lambda path: path.name == MANIFEST):
            path.replace(folder / path.name)
    for file in stale:
        (folder / file).unlink(missing_ok=True)
    return load_bundle(folder)


def _encode(course: Course) -> bytes:
    arrays, file = course.bank.projection._asdict(), io.BytesIO()
    for number, one in enumerate(course.learnt):
        arrays |= {f"{number}_{name}": array for name, array in one.head._asdict().items()}
    if examples := [passage for one in course.learnt for passage in one.examples]:
        arrays |= pack(examples)
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()
