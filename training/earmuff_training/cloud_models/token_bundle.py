"""Makes a bundle that sends tokens from a private one."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from earmuff.bundle import (
    CLASSIFIER,
    ENCODER,
    EXAMPLES,
    Bundle,
    check_no_bundle,
    save_bundle,
)
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER, Rule
from earmuff.pipeline.tokens import MAX_TOKENS
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, EventClip
from earmuff_training.augmentation import VoiceOdds
from earmuff_training.cloud_models.classifier import WEIGHT, fit_classifier
from earmuff_training.cloud_models.codebook import Head
from earmuff_training.cloud_models.examples import (
    CLASS_SECONDS,
    Played,
    Player,
    encode_examples,
    play_talk,
)
from earmuff_training.mixing.sounds import SYNTHESISERS

_OTHER_SECONDS = 200
_VOICES = VoiceOdds.__struct_fields__  # which get no token
_SYNTHETIC_CLIPS, _SYNTHETIC_SECONDS = 30, 8


@threadpool_limits.wrap(1)  # the matrices are so small that further threads only spin
def make_token_bundle(
    parent: Bundle, corpus: Corpus, folder: Path, tokens: int = MAX_TOKENS
) -> Bundle:
    """All is learnt from `train`. Talk of `val` sets the level, and is `other` to the classifier.

    There is a guess for each of the parent's classes, and then for the commonest other labels.
    """
    check_no_bundle(folder)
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
    classes = {label: WEIGHT for label in labels[1:] if label in heard}
    files[CLASSIFIER] = fit_classifier(bundle, classes, examples)
    return save_bundle(folder, replace(bundle.manifest, labels=(OTHER, *classes)), files)


def _play(bundle: Bundle, kinds: dict[str, list[EventClip]]) -> list[Played]:
    player, examples, rate = Player(bundle), list[Played](), bundle.sample_rate
    for label, own in kinds.items():
        seconds = CLASS_SECONDS if label in bundle.labels[1:] else _OTHER_SECONDS
        examples += player.clips(label, own, seconds)
    rng, time = np.random.default_rng(0), np.arange(_SYNTHETIC_SECONDS * rate) / rate
    for label in (label for label in bundle.labels[1:] if label in SYNTHESISERS):
        makers = np.resize(np.array(SYNTHESISERS[label]), _SYNTHETIC_CLIPS)
        waves = [make(time, rate, rng).astype(np.float32) for make in makers]
        examples += player.waves(label, waves, _OTHER_SECONDS)
    return examples


def _by_kind(clips: Sequence[EventClip], labels: Sequence[str]) -> dict[str, list[EventClip]]:
    """By class, and other sounds by their own label."""
    kinds = defaultdict(list)
    for clip in clips:
        if label := class_of(clip.label, labels):
            kinds[clip.label if label == OTHER else label].append(clip)
    return kinds
