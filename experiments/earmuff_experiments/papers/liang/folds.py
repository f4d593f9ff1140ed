"""The clips of Tables 3 to 5, each in one of five folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import StratifiedGroupKFold

from earmuff.arrays import Floats
from earmuff.errors import EarmuffError
from earmuff_data.datasets.corpus import Corpus, EventClip
from earmuff_experiments.papers.liang.networks import Examples

FOLDS = 5
URBAN_CLASSES = (
    *("helicopter", "chainsaw", "siren", "car_horn", "engine"),
    *("train", "church_bells", "airplane", "fireworks", "hand_saw"),
)
HOUSEHOLD_CLASSES = (
    *("juicer", "boiling_water", "brushing_teeth", "chopping", "toilet_flush"),
    *("frying_pan", "microwave", "vacuum_cleaner", "water_flowing", "footsteps"),
    *("washing_machine", "dishwasher", "clean_dishes", "eat", "keyboard_typing"),
)
"""Ten that are close to the paper's activities, and five to make up its fifteen."""


@dataclass(frozen=True)
class Folded:
    """Clips whose `fold` runs from 1 to 5."""

    clips: Sequence[EventClip]

    @property
    def classes(self) -> list[str]:
        return sorted({clip.label for clip in self.clips})

    def examples(self, features: Sequence[Floats], fold: int, held_out: bool) -> Examples:
        """Each clip's (examples, width), joined: those in the fold, or those outside it."""
        classes = self.classes
        chosen = [
            (rows, np.full(len(rows), classes.index(clip.label), np.int64))
            for clip, rows in zip(self.clips, features, strict=True)
            if (clip.fold == fold) == held_out
        ]
        return np.concatenate([x for x, _ in chosen]), np.concatenate([y for _, y in chosen])


def urban_clips(corpus: Corpus, per_class: int | None) -> Folded:
    """ESC-50's urban category, in ESC-50's own folds."""
    clips = [clip for clip in corpus.events if clip.label in URBAN_CLASSES and clip.fold]
    if {clip.fold for clip in clips} != set(range(1, FOLDS + 1)):
        raise EarmuffError("Tables 4 and 5 need ESC-50's urban classes; add ESC-50 with --data")
    return _thinned(clips, per_class)


def household_clips(corpus: Corpus, per_class: int | None) -> Folded:
    """Household activities, folded so that no recording is on both sides."""
    clips = [clip for clip in corpus.events if clip.label in HOUSEHOLD_CLASSES]
    labels, sources = [clip.label for clip in clips], [clip.source for clip in clips]
    if sum(labels.count(name) >= FOLDS for name in set(labels)) < 2 or len(set(sources)) < FOLDS:
        raise EarmuffError(
            f"Table 3 needs {FOLDS} recordings each of two household classes, such as"
            " toilet_flush and vacuum_cleaner; add ESC-50 with --data"
        )
    splits = StratifiedGroupKFold(FOLDS).split(labels, labels, sources)
    folded = [replace(clips[i], fold=n) for n, (_, rows) in enumerate(splits, 1) for i in rows]
    return _thinned(folded, per_class)


def _thinned(clips: list[EventClip], per_class: int | None) -> Folded:
    """At most a fifth of `per_class` from each class in each fold, spread over its recordings."""
    groups: dict[tuple[str, int | None], list[EventClip]] = {}
    for clip in sorted(clips, key=lambda clip: (clip.label, clip.fold, clip.source, clip.path)):
        groups.setdefault((clip.label, clip.fold), []).append(clip)
    kept = []
    for group in groups.values():
        count = min(per_class // FOLDS, len(group)) if per_class else len(group)
        kept += [group[i * len(group) // count] for i in range(count)]
    return Folded(kept)
