"""Splits for datasets that have none. A source or a speaker is never in two of them."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from earmuff_data.datasets.clips import Clip, EventClip

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_VAL_SHARE = _TEST_SHARE = 0.15


def with_splits(clips: Sequence[Clip]) -> list[Clip]:
    """Give a split to each clip of one dataset whose `split` is empty."""
    splits = {_group(clip): clip.split for clip in clips if clip.split}
    labels: dict[tuple[bool, str], str] = {}
    for clip in clips:
        if (group := _group(clip)) not in splits:
            label = clip.label if isinstance(clip, EventClip) else ""
            labels[group] = min(label, labels.get(group, label))
    strata = defaultdict(list)
    for (is_event, name), label in labels.items():
        strata[is_event, label].append(name)
    for (is_event, _), names in strata.items():
        splits |= {(is_event, name): split for name, split in divide(names).items()}
    chosen = set(labels)
    return [
        clip
        if clip.split
        else replace(clip, split=splits[_group(clip)], split_given=_group(clip) not in chosen)
        for clip in clips
    ]


def divide(names: Iterable[str]) -> dict[str, str]:
    """Split by a hash of each name, so that new clips never move a trained one out of `train`.

    Of three names or more, each split gets at least one.
    """
    draws = {name: _draw(name) for name in names}
    test = max(sum(draw < _TEST_SHARE for draw in draws.values()), 1)
    held = max(sum(draw < _TEST_SHARE + _VAL_SHARE for draw in draws.values()), test + 1)
    held = min(held, len(draws) - 1)
    test = min(test, held - 1)
    return {
        name: "test" if rank < test else "val" if rank < held else "train"
        for rank, name in enumerate(sorted(draws, key=draws.__getitem__))
    }


def _draw(name: str) -> float:
    digest = hashlib.sha256(
        unicodedata.normalize("NFC", name).encode(errors="surrogateescape")
    ).digest()
    return int.from_bytes(digest[:8]) / 2**64


def _group(clip: Clip) -> tuple[bool, str]:
    return (True, clip.source) if isinstance(clip, EventClip) else (False, clip.speaker)
