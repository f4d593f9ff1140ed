"""A model bundle: the folder that holds an encoder, its classifier, and how to run them."""

import hashlib
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Degradation
from earmuff.pipeline.features import Features
from earmuff.pipeline.gate import OTHER, Rule
from earmuff.pipeline.heads import Head, Lesson, Projection
from earmuff.pipeline.runtime import Session, open_session
from earmuff.pipeline.tokens import Codebook
from earmuff.sensitivity import Level, at_level, parse_levels

FORMAT_VERSION = 2
MAX_CODES = 32
SHIPPED = Path(__file__).parent / "bundles"
ENCODER, CLASSIFIER, WEIGHTS = "encoder.onnx", "classifier.onnx", "weights.safetensors"
MANIFEST, AUDIT = "model.json", "audit.json"
BANK, LESSONS, EXAMPLES = "bank.npz", "lessons.npz", "examples.npz"
HIDDEN = "hidden"
"""The last output of a discrete encoder that can be taught: the vectors that its heads read."""


class _Version(Struct):
    format_version: int


class Manifest(Struct, frozen=True, kw_only=True):
    """The contents of `model.json`; docs/bundles.md describes each field."""

    format_version: int = FORMAT_VERSION
    labels: tuple[str, ...]
    rules: dict[str, Rule]
    discrete: bool
    embedding_dim: Annotated[int, Meta(ge=1, le=4096)]
    features: Features
    degradation: Degradation
    delay_hops: Annotated[int, Meta(ge=1, le=2)]
    hashes: dict[str, str] = {}
    recipe: dict[str, Any] = {}
    credits: tuple[str, ...] = ()
    terms: str = ""
    lessons: tuple[Lesson, ...] = ()
    codebook: Codebook | None = None
    first_labels: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.labels) < 2 or len(set(self.labels)) < len(self.labels):
            raise ValueError("labels must be two or more different names")
        if self.codebook and not (self.discrete and self.format_version > 1):
            raise ValueError("only a discrete model of format 2 has a codebook")
        if self.gated and (self.labels[0] != OTHER or len(self.labels) > MAX_CODES):
            raise ValueError(f"a discrete model has at most {MAX_CODES} labels, '{OTHER}' first")
        if self.lessons:
            new = tuple(lesson.label for lesson in self.lessons if not lesson.correction)
            known = all(lesson.label in self.labels[1:] for lesson in self.lessons)
            if not (self.sends_sets and known and self.labels == (*self.built_in, *new)):
                raise ValueError("lessons must be of its labels, which end with the taught ones")

    @property
    def built_in(self) -> tuple[str, ...]:
        """The labels that the networks were trained with."""
        return self.labels[: len(self.labels) - sum(not one.correction for one in self.lessons)]

    @property
    def gated(self) -> bool:
        """Whether the device decides the classes. Tokens and floats leave that to the cloud."""
        return self.discrete and not self.codebook

    @property
    def sends(self) -> str:
        return "classes" if self.gated else "tokens" if self.codebook else "floats"

    @property
    def sends_sets(self) -> bool:
        """Whether a code is a set of classes. In format 1 it is the number of one class."""
        return self.gated and self.format_version > 1

    def rule(self, label: str) -> Rule:
        return self.rules.get(label, Rule())


@dataclass(frozen=True)
class Bundle:
    """A checked bundle. Its ONNX sessions open on first use, and threads may share them."""

    path: Path
    manifest: Manifest
    sensitivity: Mapping[str, Level] = field(default_factory=dict, compare=False)
    """The owner's choice. It is no part of the encoder hash, and the cloud is not told."""

    def with_sensitivity(self, settings: Iterable[str]) -> "Bundle":
        """From texts such as `dog_bark=low`."""
        if not (levels := parse_levels(settings, self.labels)):
            return self
        if not self.manifest.gated:
            raise EarmuffError(f"{self.name} has no thresholds; leave out --sensitivity")
        return replace(self, sensitivity={**self.sensitivity, **levels})

    def rule(self, label: str) -> Rule:
        """The one in force."""
        return at_level(self.manifest.rule(label), self.sensitivity.get(label, "normal"))

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def labels(self) -> tuple[str, ...]:
        return self.manifest.labels

    @property
    def sample_rate(self) -> int:
        return self.manifest.features.sample_rate

    @cached_property
    def encoder_hash(self) -> str:
        """SHA-256 of everything that decides what the device sends, thresholds included."""
        m = self.manifest
        gates = [(r.threshold, r.release, r.persistence) for r in map(m.rule, m.labels) if m.gated]
        # Format 1 counts a float model's labels too, so one with a new classifier keeps the first.
        labels = m.labels if m.gated else (m.first_labels or m.labels) * (m.format_version == 1)
        meaning = m.codebook or labels
        decides = [m.hashes[ENCODER], meaning, m.discrete, gates, m.features, m.degradation]
        talk = [
            (r.levels(talk=True), r.step_windows) for r in map(m.rule, m.labels) if m.sends_sets
        ]
        taught = [[m.hashes.get(LESSONS), one.label, one.correction] for one in m.lessons]
        encoded = msgspec.json.encode([*decides, m.delay_hops, *talk, *taught])
        return hashlib.sha256(encoded).hexdigest()

    @cached_property
    def encoder(self) -> Session:
        return self._open(ENCODER)

    @cached_property
    def classifier(self) -> Session:
        return self._open(CLASSIFIER)

    @property
    def teachable(self) -> bool:
        return self.encoder.get_outputs()[-1].name == HIDDEN

    @cached_property
    def heads(self) -> tuple[Projection, list[tuple[Lesson, Head]]]:
        """Of a bundle that has lessons."""
        stored = np.load(io.BytesIO(self.read(LESSONS)))
        try:
            return Projection(*(stored[name] for name in Projection._fields)), [
                (lesson, Head(*(stored[f"{number}_{name}"] for name in Head._fields)))
                for number, lesson in enumerate(self.manifest.lessons)
            ]
        except KeyError as error:
            raise EarmuffError(
                f"{self.path}: {MANIFEST} does not fit {LESSONS}; copy the bundle again"
            ) from error

    def read(self, name: str) -> bytes:
        """One of the bundle's files, checked against its hash."""
        path = self.path / name
        try:
            content = path.read_bytes()
        except OSError as error:
            raise EarmuffError(f"{path}: {error.strerror}; copy the bundle again") from error
        if hashlib.sha256(content).hexdigest() != self.manifest.hashes.get(name):
            raise EarmuffError(
                f"{path}: does not match its hash in {MANIFEST}; copy the bundle again"
            )
        return content

    def _open(self, name: str) -> Session:
        content = self.read(name)
        try:
            return open_session(content)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise EarmuffError(
                f"{self.path}: ONNX Runtime cannot load {name}; export the model again"
            ) from error


Model = str | PathLike[str] | Bundle
"""The name of a shipped bundle, a bundle's folder, or a loaded bundle."""


def load_bundle(model: Model = "home") -> Bundle:
    """Open a bundle and check its files against their hashes. A shipped name wins over a folder."""
    if isinstance(model, Bundle):
        return model
    shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
    path = SHIPPED / model if model in shipped else Path(model)
    if not (path / MANIFEST).is_file():
        raise EarmuffError(
            f"{model}: not a model bundle; give a folder that holds {MANIFEST},"
            f" or one of: {', '.join(shipped)}"
        )
    bundle = Bundle(path.resolve(), read_manifest(path / MANIFEST))
    for name in (ENCODER, CLASSIFIER, *[LESSONS] * bool(bundle.manifest.lessons)):
        bundle.read(name)
    return bundle


def read_manifest(path: Path) -> Manifest:
    try:
        text = path.read_text("utf-8-sig")
        version = msgspec.json.decode(text, type=_Version).format_version
        if not 1 <= version <= FORMAT_VERSION:
            raise EarmuffError(f"format {version}, but this earmuff reads 1 to {FORMAT_VERSION}")
        return msgspec.json.decode(text, type=Manifest)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError, EarmuffError) as error:
        raise EarmuffError(f"{path}: {error}; copy the bundle again, or upgrade") from error


def check_no_bundle(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise EarmuffError(f"{folder}: already holds a model; choose another --out, or delete it")


def save_bundle(path: Path, manifest: Manifest, files: dict[str, bytes]) -> Bundle:
    """Write `files` and a manifest that holds their hashes."""
    path.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (path / name).write_bytes(content)
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    manifest = msgspec.structs.replace(manifest, hashes=manifest.hashes | hashes)
    (path / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
    return load_bundle(path)
