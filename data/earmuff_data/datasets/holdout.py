"""Which clips a bundle may fairly be scored on, from what its recipe says that it learnt from.

A dataset with splits is known by its name. A user's loose clips are known one by one, by their
bytes, since they get moved and their folders renamed.
"""

import hashlib
from dataclasses import replace
from typing import Any

from earmuff.bundle import Bundle
from earmuff_data.datasets.catalogue import DATASETS
from earmuff_data.datasets.clips import Clip
from earmuff_data.datasets.corpus import Corpus, EventClip
from earmuff_data.datasets.splits import group_of


def provenance(corpus: Corpus, parent: Bundle | None = None) -> dict[str, list[str]]:
    """What a recipe's `data` records of the clips trained on, with those of the parent bundle."""
    before = _data(parent) if parent else {}
    loose = [_digest(clip) for clip in corpus.events + corpus.speech if _is_loose(clip)]
    return {
        "datasets": sorted({*corpus.datasets, *before.get("datasets", ())}),
        "loose_clips": sorted({*loose, *before.get("loose_clips", ())}),
    }


def held_out(bundle: Bundle, corpus: Corpus, split: str | None = None) -> tuple[Corpus, str]:
    """The clips of a split, or of `all`, and the name of the selection.

    The default is `val`, and with it every loose clip that the bundle cannot have learnt from.
    Loose sources and speakers that it learnt from count as `train`, wherever they fall today.
    """
    if split == "all":
        return corpus, split
    learnt = _learnt(bundle, corpus)
    corpus = replace(
        corpus,
        events=tuple(clip for clip in corpus.events if clip not in learnt),
        speech=tuple(clip for clip in corpus.speech if clip not in learnt),
    )
    if split is not None:
        return corpus.split(split), split

    def fresh(clip: Clip) -> bool:
        return _is_loose(clip) and (
            isinstance(clip, EventClip) or not _may_know(bundle, clip.dataset)
        )

    events = tuple(clip for clip in corpus.events if clip.split == "val" or fresh(clip))
    speech = tuple(clip for clip in corpus.speech if clip.split == "val" or fresh(clip))
    chosen = Corpus(events, speech, corpus.split("val").responses)
    if not any(map(fresh, events + speech)):
        return chosen, "val"
    return chosen, "all" if all(map(fresh, events)) else "val+unsplit"


def trained_on(bundle: Bundle, corpus: Corpus) -> list[str]:
    """The datasets of which `corpus` holds a clip or a split that the bundle was trained on."""
    splits = _data(bundle).get("splits", ["train"])
    by_split = tuple(clip for clip in corpus.events if not _is_loose(clip)) + corpus.speech
    datasets = {clip.dataset for clip in by_split if clip.split in splits}
    known = {dataset for dataset in datasets if _may_know(bundle, dataset)}
    return sorted(known | {clip.dataset for clip in _learnt(bundle, corpus)})


def _data(bundle: Bundle) -> dict[str, Any]:
    return bundle.manifest.recipe.get("data", {})


def _is_loose(clip: Clip) -> bool:
    return not clip.split_given and clip.dataset not in DATASETS


def _digest(clip: Clip) -> str:
    with clip.path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def _learnt(bundle: Bundle, corpus: Corpus) -> set[Clip]:
    digests = set(_data(bundle).get("loose_clips", ()))
    loose = [clip for clip in corpus.events + corpus.speech if digests and _is_loose(clip)]
    groups = {(clip.dataset, group_of(clip)) for clip in loose if _digest(clip) in digests}
    return {clip for clip in loose if (clip.dataset, group_of(clip)) in groups}


def _may_know(bundle: Bundle, dataset: str) -> bool:
    """A user's folder may have been renamed, so any two that are not public count as the same."""
    names = _data(bundle).get("datasets")
    if names is None or dataset in names:
        return True
    return dataset not in DATASETS and any(name not in DATASETS for name in names)
