"""Gives a bundle whose cloud decides a classifier for other classes."""

import shutil
from collections import defaultdict
from pathlib import Path

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from earmuff.bundle import (
    AUDIT,
    CLASSIFIER,
    ENCODER,
    EXAMPLES,
    Bundle,
    check_no_bundle,
    save_bundle,
)
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER, Rule
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, EventClip
from earmuff_training.cloud_models.classifier import NEW_WEIGHT, WEIGHT, fit_classifier
from earmuff_training.cloud_models.examples import (
    CLASS_SECONDS,
    Player,
    encode_examples,
    stored_examples,
)

MOST_CLASSES, LEAST_CLIPS = 100, 3
_MOST_SECONDS = 12000
_SPEEDS = (0.8, 0.9, 1, 1.12, 1.25)


@threadpool_limits.wrap(1)
def with_new_classifier(
    parent: Bundle, own: Corpus, others: Corpus, folder: Path, keep: bool = False
) -> Bundle:
    """The parent's encoder, with a classifier for the labels of `own`, and with `keep` also for
    those that it has. The encoder hash stays, and so does the audit.
    """
    if parent.manifest.gated:
        raise EarmuffError(
            f"the devices of {parent.name} decide the classes, so a new classifier could add none;"
            " give --model open, or use `earmuff teach`"
        )
    check_no_bundle(folder)
    clips = defaultdict(list)
    for clip in (clip for clip in own.events if clip.split == "train" or not clip.split_given):
        clips[clip.label].append(clip)
    new, stored = _checked_labels(clips), stored_examples(parent)
    kept = [label for label in parent.labels if keep and label != OTHER and label not in new]
    if lost := {*kept} - {example.label for example in stored}:
        raise EarmuffError(
            f"{parent.name} has no examples of {', '.join(sorted(lost))} to keep; add their folders"
        )
    labels, player = (OTHER, *kept, *new), Player(parent)
    seconds = min(CLASS_SECONDS, _MOST_SECONDS / (len(clips) + 1))
    speeds = _SPEEDS if seconds > CLASS_SECONDS / 2 else (1,)
    fresh = [one for item in clips.items() for one in player.clips(*item, seconds, speeds)]
    if noise := [c for c in others.split("train").events if class_of(c.label, labels) == OTHER]:
        fresh += player.clips(OTHER, noise, seconds)
    same = {class_of(label, parent.labels) for label in new} - {OTHER, *kept} | {*new}
    examples = [one for one in stored if one.label not in same]
    examples += [one.sent(parent) for one in fresh]
    files = {ENCODER: parent.read(ENCODER)}
    weights = dict.fromkeys(kept, WEIGHT) | dict.fromkeys(new, NEW_WEIGHT)
    files[CLASSIFIER] = fit_classifier(parent, weights, examples)
    if stored:
        files[EXAMPLES] = encode_examples(examples)
    theirs = parent.manifest
    first = (theirs.first_labels or theirs.labels) * (theirs.format_version == 1)
    rules = {label: theirs.rules.get(label, Rule(join_windows=4)) for label in labels[1:]}
    manifest = replace(theirs, labels=labels, rules=rules, hashes={}, first_labels=first)
    bundle = save_bundle(folder, manifest, files)
    if (parent.path / AUDIT).exists():
        shutil.copyfile(parent.path / AUDIT, folder / AUDIT)
    return bundle


def _checked_labels(clips: dict[str, list[EventClip]]) -> list[str]:
    labels = sorted(clips.keys() - {OTHER})
    if not 1 <= len(labels) <= MOST_CLASSES:
        raise EarmuffError(
            f"a classifier has 1 to {MOST_CLASSES} classes, but got {len(labels)};"
            " put each one's clips in a folder of its own"
        )
    if few := [
        f"{name} has {len(clips[name])}" for name in labels if len(clips[name]) < LEAST_CLIPS
    ]:
        raise EarmuffError(f"a class needs at least {LEAST_CLIPS} clips, but {', '.join(few)}")
    return labels
