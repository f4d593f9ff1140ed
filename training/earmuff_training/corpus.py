"""Labelled sounds and speech, whatever layout they came in."""

import csv
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from earmuff.arrays import Audio
from earmuff.audio import read_audio


@dataclass(frozen=True)
class EventClip:
    """`label` is the dataset's own, and `source` names the recording that the clip was cut from."""

    path: Path
    dataset: str
    label: str
    split: str
    source: str
    fold: int | None = None
    split_given: bool = True


@dataclass(frozen=True)
class SpeechClip:
    """`sex` is "F", "M" or empty. `raised` marks acted emotion in a strong voice."""

    path: Path
    dataset: str
    speaker: str
    split: str
    sex: str = ""
    text: str = ""
    raised: bool = False
    split_given: bool = True


@dataclass(frozen=True)
class Corpus:
    events: tuple[EventClip, ...]
    speech: tuple[SpeechClip, ...]

    @property
    def datasets(self) -> list[str]:
        return sorted({clip.dataset for clip in self.events + self.speech})

    def split(self, *names: str) -> "Corpus":
        return Corpus(
            tuple(clip for clip in self.events if clip.split in names),
            tuple(clip for clip in self.speech if clip.split in names),
        )


def load_corpus(paths: Sequence[Path]) -> Corpus:
    events, speech = [], []
    for root in paths:
        for row in csv.DictReader((root / "events.csv").read_text().splitlines()):
            fold = int(row["fold"]) if row["fold"] else None
            fields = (row[name] for name in ("dataset", "label", "split", "source"))
            events.append(EventClip(root / row["path"], *fields, fold))
        for row in csv.DictReader((root / "speech.csv").read_text().splitlines()):
            path = root / row["path"]
            raised = (row["dataset"] == "ravdess" and path.stem.split("-")[3] == "02") or (
                row["dataset"] == "emodb" and path.stem[5] in "WFA"
            )
            fields = (row[name] for name in ("dataset", "speaker", "split", "sex", "text"))
            speech.append(SpeechClip(path, *fields, raised))
    return Corpus(tuple(events), tuple(speech))


def clip_audio(clip: EventClip | SpeechClip, sample_rate: int = 16000) -> Audio:
    """A clip's samples, decoded once and then read from the user's cache."""
    stat = clip.path.stat()
    key = f"{clip.path.resolve()} {stat.st_size} {stat.st_mtime_ns} {sample_rate}"
    cached = user_cache_path("earmuff") / "decoded" / hashlib.sha256(key.encode()).hexdigest()
    if not cached.exists():
        cached.parent.mkdir(parents=True, exist_ok=True)
        read_audio(clip.path, sample_rate).tofile(cached)
    return np.fromfile(cached, np.float32)
