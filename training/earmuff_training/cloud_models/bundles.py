"""Writes the bundles: one of tokens from a private one, and one with a new classifier."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from earmuff.bundle import (
    AUDIT,
    CLASSIFIER,
    ENCODER,
    EXAMPLES,
    MANIFEST,
    Bundle,
    save_bundle,
)
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER, Rule
from earmuff.pipeline.tokens import MAX_TOKENS
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, EventClip
from earmuff_training.augmentation import VoiceOdds
from earmuff_training.cloud_models.classifier import fit_classifier
from earmuff_training.cloud_models.codebook import Head
from earmuff_training.cloud_models.examples import (
    Played,
    Player,
    encode_examples,
    play_talk,
    stored_examples,
)
from earmuff_training.mixing.sounds import SYNTHESISERS

MOST_CLASSES, LEAST_CLIPS = 100, 3
_CLASS_SECONDS, _OTHER_SECONDS, _MOST_SECONDS = 1200, 200, 12000
_SPEEDS = (0.8, 0.9, 1, 1.12, 1.25)
_VOICES = VoiceOdds.__struct_fields__  # which get no token
_SYNTHETIC_CLIPS, _SYNTHETIC_SECONDS = 30, 8
_WEIGHT, _NEW_WEIGHT = 0.024, 2.5
"""Of a class, against all other sounds. One that has no token of its own needs far more."""


@threadpool_limits.wrap(1)  # the matrices are so small that further threads only spin
def make_token_bundle(
    parent: Bundle, corpus: Corpus, folder: Path, tokens: int = MAX_TOKENS
) -> Bundle:
    """All is learnt from `train`. Talk of `val` sets the level, and is `other` to the classifier.

    There is a guess for each of the parent's classes, and then for the commonest other labels.
    """
    _check_empty(folder)
    training, held_out, labels = (
        corpus.split("train"),
        corpus.split("val"),
        parent.manifest.built_in,
    )
    if not parent.teachable:
        raise EarmuffError(f"{parent.name} is no private model of format 2; start from `home`")
    if tokens < (least := 2 * len(labels) - 1):
        raise EarmuffError(f"the classes of {parent.name} take {least} tokens; give as many")
    if not (training.speech and held_out.speech):
        raise EarmuffError("tokens need speech in train and val; add a dataset of it with --data")
    kinds = _by_kind(training.events, labels)
    others = sorted(kinds.keys() - {*labels, *_VOICES}, key=lambda name: (-len(kinds[name]), name))
    played, talk = _play(parent, kinds), play_talk(parent, held_out)
    guesses = (*labels[1:], *others)[: tokens - len(labels)]
    head = Head(parent, guesses, played + play_talk(parent, training))
    rules = {name: Rule(join_windows=parent.rule(name).join_windows) for name in labels[1:]}
    manifest = replace(parent.manifest, labels=labels, rules=rules, hashes={}, lessons=())
    bundle = Bundle(folder, replace(manifest, codebook=head.codebook(talk)))
    examples = [one._replace(outputs=head.scores(one)).sent(bundle) for one in played + talk]
    files = {ENCODER: head.encoder(), EXAMPLES: encode_examples(examples)}
    heard = {one.label for one in examples if one.codes[one.roles == 1].any()}
    classes = {label: _WEIGHT for label in labels[1:] if label in heard}
    files[CLASSIFIER] = fit_classifier(bundle, classes, examples)
    return save_bundle(folder, replace(bundle.manifest, labels=(OTHER, *classes)), files)


def _play(bundle: Bundle, kinds: dict[str, list[EventClip]]) -> list[Played]:
    player, examples, rate = Player(bundle), list[Played](), bundle.sample_rate
    for label, own in kinds.items():
        seconds = _CLASS_SECONDS if label in bundle.labels[1:] else _OTHER_SECONDS
        examples += player.clips(label, own, seconds)
    rng, time = np.random.default_rng(0), np.arange(_SYNTHETIC_SECONDS * rate) / rate
    for label in (label for label in bundle.labels[1:] if label in SYNTHESISERS):
        makers = np.resize(np.array(SYNTHESISERS[label]), _SYNTHETIC_CLIPS)
        waves = [make(time, rate, rng).astype(np.float32) for make in makers]
        examples += player.waves(label, waves, _OTHER_SECONDS)
    return examples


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
    _check_empty(folder)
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
    seconds = min(_CLASS_SECONDS, _MOST_SECONDS / (len(clips) + 1))
    speeds = _SPEEDS if seconds > _CLASS_SECONDS / 2 else (1,)
    fresh = [one for item in clips.items() for one in player.clips(*item, seconds, speeds)]
    if noise := [c for c in others.split("train").events if class_of(c.label, labels) == OTHER]:
        fresh += player.clips(OTHER, noise, seconds)
    same = {class_of(label, parent.labels) for label in new} - {OTHER, *kept} | {*new}
    examples = [one for one in stored if one.label not in same]
    examples += [one.sent(parent) for one in fresh]
    files = {ENCODER: parent.read(ENCODER)}
    weights = dict.fromkeys(kept, _WEIGHT) | dict.fromkeys(new, _NEW_WEIGHT)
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


def _by_kind(clips: Sequence[EventClip], labels: Sequence[str]) -> dict[str, list[EventClip]]:
    """By class, and other sounds by their own label."""
    kinds = defaultdict(list)
    for clip in clips:
        if label := class_of(clip.label, labels):
            kinds[clip.label if label == OTHER else label].append(clip)
    return kinds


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


def _check_empty(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise EarmuffError(f"{folder}: already holds a model; choose another --out, or delete it")
