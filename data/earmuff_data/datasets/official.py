"""ESC-50, FSD50K and LibriSpeech, as their archives unpack.

Each reader takes a folder, and returns None if that is not its dataset.
"""

from pathlib import Path

from earmuff.audio.folders import list_folder
from earmuff.errors import EarmuffError
from earmuff.text.names import plain_name
from earmuff_data.datasets.classes import fsd50k_label
from earmuff_data.datasets.clips import Clip, EventClip, SpeechClip
from earmuff_data.datasets.manifests import audio_path, fold_of
from earmuff_data.datasets.tables import read_table

ESC50_TABLE = Path("meta", "esc50.csv")


def read_esc50(root: Path) -> list[Clip] | None:
    """Folds 1 to 3 are train, 4 is val and 5 is test."""
    if not (root / ESC50_TABLE).is_file():
        return None
    clips: list[Clip] = []
    for row in read_table(root / ESC50_TABLE):
        path, label, fold = audio_path(row, root / "audio"), row.required("label"), fold_of(row)
        split = "test" if fold == 5 else "val" if fold == 4 else "train"
        source = f"freesound-{row.required('source')}"
        clips.append(EventClip(path, "esc50", plain_name(label), split, source, fold))
    return clips


def read_fsd50k(root: Path) -> list[Clip] | None:
    """`dev` has its own train and val, and `eval` is test. Either part's audio may be absent."""
    if not (root / "FSD50K.ground_truth").is_dir():
        return None
    parts = [part for part in ("dev", "eval") if (root / f"FSD50K.{part}_audio").is_dir()]
    if not parts:
        raise EarmuffError(f"{root}: has no FSD50K.dev_audio; unpack the audio beside the labels")
    clips: list[Clip] = []
    for part in parts:
        for row in read_table(root / "FSD50K.ground_truth" / f"{part}.csv"):
            if label := fsd50k_label(row["label"].split(",")):
                path = audio_path(row, root / f"FSD50K.{part}_audio", ".wav")
                split = "test" if part == "eval" else "val" if row["split"] == "val" else "train"
                clips.append(EventClip(path, "fsd50k", label, split, f"freesound-{path.stem}"))
    return clips


def read_librispeech(subset: Path) -> list[Clip] | None:
    """One subset, such as `dev-clean`. All but `test-*` are split by speaker, so one will do."""
    if not any(subset.glob("[0-9]*/[0-9]*/[0-9]*-[0-9]*-[0-9]*.flac")):
        return None
    sexes = _sexes(subset.resolve().parent / "SPEAKERS.TXT")
    lines = (line for path in subset.glob("*/*/*.trans.txt") for line in _lines(path))
    texts = dict(line.partition(" ")[::2] for line in lines)
    split = "test" if subset.resolve().name.startswith("test-") else ""
    clips: list[Clip] = []
    for path in list_folder(subset)[0]:
        reader, text = path.stem.partition("-")[0], texts.get(path.stem, "")
        speaker, sex = f"librispeech-{reader}", sexes.get(reader, "")
        clips.append(SpeechClip(path, "librispeech", speaker, split, sex, text))
    return clips


def _sexes(table: Path) -> dict[str, str]:
    rows = (line.split("|") for line in _lines(table)) if table.is_file() else ()
    return {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}


def _lines(path: Path) -> list[str]:
    return path.read_text("utf-8-sig", errors="replace").splitlines()
