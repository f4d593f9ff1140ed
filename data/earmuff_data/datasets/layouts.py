"""Works out what kind of dataset a path is, and reads it."""

from collections.abc import Iterator
from pathlib import Path

from earmuff.audio.folders import list_folder, report_skipped
from earmuff.errors import EarmuffError
from earmuff.text.names import plain_name
from earmuff_data.datasets import official
from earmuff_data.datasets.clips import Clip, EventClip, SpeechClip
from earmuff_data.datasets.manifests import SPEECH, dataset_name, read_manifest
from earmuff_data.datasets.splits import SPLIT_NAMES, with_splits
from earmuff_data.datasets.tables import NoHeader

_DEEPEST = 3  # as in datasets/librispeech-dev-clean/LibriSpeech/dev-clean
_MANIFEST_NAMES = {"events", "speech", "manifest", "labels"}


def read_dataset(path: Path) -> list[Clip]:
    """A manifest, a known layout, a folder of such datasets, or one folder per class."""
    if not path.exists():
        raise EarmuffError(f"{path}: no such file or folder; check the path")
    if path.is_dir():
        clips = _read_described(path, _DEEPEST) or with_splits(list(_read_class_folders(path)))
    elif path.parts[-2:] == official.ESC50_TABLE.parts:
        clips = read_dataset(path.parent.parent)
    else:
        clips = with_splits(read_manifest(path))
    if not clips:
        raise EarmuffError(
            f"{path}: holds no dataset; give a folder with a subfolder of audio for each class,"
            " a CSV manifest, or the folder of ESC-50, FSD50K or LibriSpeech"
        )
    return clips


def _read_described(folder: Path, depth: int) -> list[Clip]:
    """The datasets at or under `folder` that have their labels in a table."""
    for read in (official.read_esc50, official.read_fsd50k, official.read_librispeech, _manifests):
        if clips := read(folder):
            return with_splits(clips)
    found = {child: _read_described(child, depth - 1) for child in _folders(folder) if depth}
    clips = [clip for some in found.values() for clip in some]
    for child, some in found.items() if clips else ():
        if not some and _audio(child):
            raise EarmuffError(
                f"{folder}: holds a dataset, and {child.name}, which is something else;"
                " give each dataset its own --data, and keep class folders apart from them"
            )
    return clips


def _manifests(folder: Path) -> list[Clip]:
    clips = []
    for path in sorted(folder.glob("[!.]*.[CcTt][Ss][Vv]")):
        try:
            clips += read_manifest(path)
        except NoHeader:
            if path.stem.casefold() in _MANIFEST_NAMES:
                raise
    return clips


def _read_class_folders(root: Path) -> Iterator[Clip]:
    """`[SPLIT/]CLASS/[SOURCE/]FILE`. In the class `speech`, the source is the speaker."""
    folders = [folder for folder in _folders(root) if _audio(folder)]
    parts = [(root, "")]
    if folders and all(f.name.casefold() in SPLIT_NAMES and _folders(f) for f in folders):
        parts = [(folder, SPLIT_NAMES[folder.name.casefold()]) for folder in folders]
    dataset = dataset_name(root)
    for part, split in parts:
        paths, others = list_folder(part)
        report_skipped(part, others)
        for path in paths:
            names = path.relative_to(part).parts
            if len(names) == 1:
                raise EarmuffError(
                    f"{path}: has no class; put each clip in a folder named after its class"
                    " (`speech` for people talking), and give the folder above those"
                )
            label = plain_name(names[0]) or names[0]
            # Files in two splits' folders may share a name, such as 1.wav, by chance.
            source = names[1] if len(names) > 2 else f"{split}/{path.stem}".lstrip("/")
            if label == SPEECH:
                yield SpeechClip(path, dataset, source, split)
            else:
                yield EventClip(path, dataset, label, split, f"{label}/{source}")


def _folders(parent: Path) -> list[Path]:
    inside = (path for path in parent.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(path for path in inside if path.is_dir())


def _audio(folder: Path) -> list[Path]:
    return list_folder(folder)[0]
