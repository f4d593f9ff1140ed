"""Splits for datasets that have none. A source or a speaker is never in two of them."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from earmuff.errors import EarmuffError
from earmuff_data.datasets.catalogue import DATASETS
from earmuff_data.datasets.clips import Clip, EventClip

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_VAL_SHARE = _TEST_SHARE = 0.15

Group = tuple[bool, str]
"""A source (True) or a speaker (False), by its name, however that was typed."""


def with_splits(clips: Sequence[Clip]) -> list[Clip]:
    """Give a split to each clip of one dataset whose `split` is empty, and a group one spelling."""
    members: dict[Group, list[Clip]] = defaultdict(list)
    for clip in clips:
        members[group_of(clip)].append(clip)
    # Of `Ann` and `ann`, the one that is nearer to `train` stands for both.
    names = {group: max(map(_name, some), key=_draw) for group, some in members.items()}
    given = {group: _given_split(some) for group, some in members.items()}
    strata: dict[tuple[bool, str], dict[str, Group]] = defaultdict(dict)
    for group, some in members.items():
        if not given[group]:
            label = min(clip.label if isinstance(clip, EventClip) else "" for clip in some)
            strata[group[0], label][names[group]] = group
    chosen = {
        groups[name]: split for groups in strata.values() for name, split in divide(groups).items()
    }

    def settled(clip: Clip) -> Clip:
        group = group_of(clip)
        if not clip.split:
            split = given[group] or chosen[group]
            clip = replace(clip, split=split, split_given=group not in chosen)
        if _name(clip) == (name := names[group]):
            return clip
        return (
            replace(clip, source=name)
            if isinstance(clip, EventClip)
            else replace(clip, speaker=name)
        )

    return list(map(settled, clips))


def group_of(clip: Clip) -> Group:
    words = unicodedata.normalize("NFKC", _name(clip)).casefold().rstrip(".\0").split()
    return isinstance(clip, EventClip), " ".join(words)


def _name(clip: Clip) -> str:
    return clip.source if isinstance(clip, EventClip) else clip.speaker


def _given_split(group: Sequence[Clip]) -> str:
    """A public dataset keeps its splits, so that figures compare: ESC-50's folds share sources."""
    splits = {clip.split: clip for clip in group if clip.split}
    own = [clip for clip in splits.values() if clip.dataset not in DATASETS]
    if own and len(splits) > 1:
        first, second, *_ = splits.values()
        kind = "source" if isinstance(first, EventClip) else "speaker"
        raise EarmuffError(
            f"the {kind} {_name(first)!r} is in {first.split} ({first.path}) and in {second.split}"
            f" ({second.path}), which would flatter the model; put its clips in one split, or if"
            " these are different ones, give them different names"
        )
    return next(iter(splits), "")


def divide(names: Iterable[str]) -> dict[str, str]:
    """Split by a hash of each name. Of three names or more, each split gets at least one.

    More names move one out of `train` only if it was there because its hash left `train` empty.
    """
    draws = {name: _draw(name) for name in names}
    held = max(sum(draw < _TEST_SHARE + _VAL_SHARE for draw in draws.values()), 2)
    held = min(held, len(draws) - 1)
    test = min(max(sum(draw < _TEST_SHARE for draw in draws.values()), 1), held - 1)
    return {
        name: "test" if rank < test else "val" if rank < held else "train"
        for rank, name in enumerate(sorted(draws, key=draws.__getitem__))
    }


def _draw(name: str) -> float:
    digest = hashlib.sha256(
        unicodedata.normalize("NFC", name).encode(errors="surrogateescape")
    ).digest()
    return int.from_bytes(digest[:8]) / 2**64
