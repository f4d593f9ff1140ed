"""Manifests: tables that list recordings, each with its label or its speaker."""

import re
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from earmuff.errors import EarmuffError
from earmuff.text.names import plain_name
from earmuff_data.datasets.clips import Clip, EventClip, Response, SpeechClip
from earmuff_data.datasets.splits import SPLIT_NAMES
from earmuff_data.datasets.tables import CsvRow, read_table

SPEECH = "speech"
"""The label, or the class folder, whose clips are people talking."""

_UNKNOWN = dict.fromkeys(("", "n_a", "na", "nan", "null", "none", "unknown"), "")
_SEXES = {"f": "F", "female": "F", "m": "M", "male": "M", "other": "", **_UNKNOWN}
_YES_NO = {"yes": True, "true": True, "1": True, "no": False, "false": False, "0": False}
_RAISED_NAMES = {"ravdess": r"\d\d-\d\d-\d\d-02-", "emodb": r"\d\d\w\d\d[WFA]"}
_EVERYDAY_NAMES = {"debian", "freesound", "house", "kde", "music", "nemo", "picked", "washrooms"}

T = TypeVar("T")


def read_manifest(path: Path) -> list[Clip]:
    """Paths count from the manifest's folder. One named `val.csv` holds that split."""
    clips: dict[Path, Clip] = {}
    dataset = dataset_name(path.resolve().parent)
    split = SPLIT_NAMES.get(path.stem.casefold(), "")
    for row in read_table(path):
        clip = _clip(row, row["dataset"] or dataset, split)
        if clips.setdefault(clip.path, clip) != clip:
            raise row.error(f"{row['path']} was listed before with other values; keep one row")
    if not clips:
        raise EarmuffError(f"{path}: has no rows under its header; list the recordings in it")
    return list(clips.values())


def dataset_name(folder: Path) -> str:
    """A user's folder `house` is not the public dataset that goes by that name."""
    name = folder.resolve().name
    return f"{name} (a folder)" if name in _EVERYDAY_NAMES else name


def read_responses(folder: Path) -> list[Response]:
    """The impulse responses that a dataset's folder lists in `responses.list`, if it has one."""
    if not (path := folder / "responses.list").is_file():
        return []
    return [
        Response(
            audio_path(row, folder),
            row["dataset"] or folder.name,
            _choice(row, "label", {"room": "room", "microphone": "microphone"}),
            _choice(row, "split", SPLIT_NAMES | _UNKNOWN) or "train",
        )
        for row in read_table(path)
    ]


def audio_path(row: CsvRow, folder: Path, suffix: str = "") -> Path:
    written = row.required("path").replace("\\", "/") + suffix
    for spelling in (written, unicodedata.normalize("NFD", written)):  # as macOS names files
        if (path := folder / spelling).is_file():
            return path
    raise row.error(f"no file {folder / written}; correct the path, or delete the row")


def fold_of(row: CsvRow) -> int | None:
    if plain_name(row["fold"]) in _UNKNOWN:
        return None
    if not (number := re.fullmatch(r"(?:fold ?)?(\d{1,9})(?:[.,]0*)?", row["fold"].lower())):
        raise row.error(f"a fold is a whole number, but got {row['fold']!r}")
    return int(number[1])


def _clip(row: CsvRow, dataset: str, default_split: str) -> Clip:
    path, label = audio_path(row, row.table.parent), plain_name(row["label"])
    split = _choice(row, "split", SPLIT_NAMES | _UNKNOWN) or default_split
    source = row["source"] or row["path"].replace("\\", "/")
    if label not in ("", SPEECH) or not (label or "speaker" in row.cells):
        if not label or re.search("[,;|]", row["label"]):
            raise row.error(f"needs one label, but has {row['label']!r}")
        voices = _choice(row, "voices", _YES_NO | {"": False})
        return EventClip(path, dataset, label, split, source, fold_of(row), voices=voices)
    speaker = (row["speaker"] or source) if label else row.required("speaker")
    raised = dataset in _RAISED_NAMES and bool(re.match(_RAISED_NAMES[dataset], path.stem))
    text = " ".join(row["text"].split())
    raised = _choice(row, "raised", _YES_NO | {"": raised})
    return SpeechClip(path, dataset, speaker, split, _choice(row, "sex", _SEXES), text, raised)


def _choice(row: CsvRow, column: str, choices: Mapping[str, T]) -> T:
    if (name := plain_name(row[column])) not in choices:
        usual = {str(value): key for key, value in reversed(list(choices.items())) if value != ""}
        listed = ", ".join(sorted(usual.values()))
        raise row.error(f"{column} is {row[column]!r}; write one of {listed}, or nothing")
    return choices[name]
