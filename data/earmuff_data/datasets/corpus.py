"""Labelled sounds and speech, whatever layout they came in."""

import hashlib
import os
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path, user_data_path

from earmuff.arrays import Audio
from earmuff.audio.files import read_audio
from earmuff.errors import EarmuffError
from earmuff_data.datasets.clips import Clip, EventClip, Response, SpeechClip
from earmuff_data.datasets.layouts import read_dataset
from earmuff_data.datasets.manifests import read_responses

Data = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
"""A dataset's folder or manifest, or several."""

_DECODER = b"2"  # changes whenever the same file decodes to other samples


@dataclass(frozen=True)
class Corpus:
    events: tuple[EventClip, ...]
    speech: tuple[SpeechClip, ...]
    responses: tuple[Response, ...] = ()

    @property
    def datasets(self) -> list[str]:
        return sorted({clip.dataset for clip in self.events + self.speech + self.responses})

    def split(self, *names: str) -> "Corpus":
        return Corpus(
            tuple(clip for clip in self.events if clip.split in names),
            tuple(clip for clip in self.speech if clip.split in names),
            tuple(response for response in self.responses if response.split in names),
        )


def fingerprint(clips: Iterable[Clip]) -> str:
    """Changes with the clips' files, labels and order, but not when their folder moves."""
    digest = hashlib.sha256()
    for clip in clips:
        about: tuple[object, ...] = (
            (clip.label, clip.source, clip.fold)
            if isinstance(clip, EventClip)
            else (clip.speaker, clip.sex, clip.text)
        )
        digest.update(repr((clip.path.name, clip.path.stat().st_size, clip.split, about)).encode())
    return digest.hexdigest()[:16]


def fetch_folder() -> Path:
    return user_data_path("earmuff") / "datasets"


def fetched() -> list[Path]:
    """The datasets that `earmuff data fetch` has finished."""
    return sorted(path for path in fetch_folder().glob("[!.]*") if path.is_dir())


def load_corpus(data: Data) -> Corpus:
    """The clips of all the datasets at these paths, or with none given, of those fetched."""
    paths = ([data] if isinstance(data, str | os.PathLike) else data) or fetched()
    if not paths:
        raise EarmuffError(
            "no data; give a dataset with --data, or download one: earmuff data fetch starter"
        )
    clips: dict[str, Clip] = {}
    for path in paths:
        for clip in read_dataset(Path(path).absolute()):
            clips.setdefault(os.path.normpath(clip.path), clip)
    events = [clip for clip in clips.values() if isinstance(clip, EventClip)]
    speech = [clip for clip in clips.values() if isinstance(clip, SpeechClip)]
    # FSD50K holds Freesound recordings that other datasets were cut from, but in other splits.
    others = {clip.source: clip.split for clip in events if clip.dataset != "fsd50k"}
    events = [c for c in events if c.dataset != "fsd50k" or others.get(c.source) in (None, c.split)]
    responses = {r: None for path in paths for r in read_responses(Path(path).absolute())}
    return Corpus(tuple(events), tuple(speech), tuple(responses))


def clip_audio(clip: Clip | Response, sample_rate: int = 16000) -> Audio:
    """A clip's samples, decoded once and then read from the user's cache, if it is writable."""
    stat = clip.path.stat()
    key = os.fsencode(f"{clip.path.resolve()} {stat.st_size} {stat.st_mtime_ns} {sample_rate}")
    cached = user_cache_path("earmuff") / "decoded" / hashlib.sha256(_DECODER + key).hexdigest()
    with suppress(OSError):
        if len(audio := np.fromfile(cached, np.float32)):
            return audio
    audio = read_audio(clip.path, sample_rate)
    with suppress(OSError):
        cached.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=cached.parent) as folder:
            draft = Path(folder, cached.name)
            draft.write_bytes(audio.tobytes())
            draft.replace(cached)
    return audio
