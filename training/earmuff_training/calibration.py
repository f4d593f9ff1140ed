"""Raises a trained model's thresholds until held-out speech and other sounds rarely set it off."""

from collections.abc import Collection, Sequence

import msgspec
import numpy as np

from earmuff.arrays import Floats
from earmuff.bundle import Bundle, save_bundle
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER, Gate, Rule
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus
from earmuff_evaluation.trials import background_trials, clip_trials
from earmuff_training.recipe import Calibration

_SEEDS = 2
_MOST_SOUNDS = 2000
_CEILING_FOR_SOUNDS = 0.9  # some other sounds are too like a class for any useful threshold


def calibrate(bundle: Bundle, held_out: Corpus, budget: Calibration) -> Bundle:
    """Rewrite the bundle's rules so that speech, dry and through rooms, stays within a budget.

    A class that came without a rule also gets a budget on other sounds, since speech changes
    which of them raise a false alarm.
    """
    manifest = bundle.manifest
    rules = [manifest.rule(label) for label in bundle.labels]
    if new := [c for c, label in enumerate(bundle.labels) if c and label not in manifest.rules]:
        clips = [c for c in held_out.events if class_of(c.label, bundle.labels) == OTHER]
        clips = clips[:: len(clips) // _MOST_SOUNDS + 1]
        played = clip_trials(bundle, Corpus(tuple(clips), ()), conditions=["no_speech"])
        sounds = [trial.scores for trial in played]
        allowed = budget.false_alarm_share * len(sounds) * len(new)
        rules = tighten(rules, sounds, allowed, new, _CEILING_FOR_SOUNDS)
    talk = background_trials(bundle, Corpus((), held_out.speech), _SEEDS, simulated_rooms=True)
    speech = [trial.scores for trial in talk]
    hours = sum(map(len, speech)) * HOP_SECONDS / 3600
    rules = tighten(rules, speech, budget.speech_alarms_per_hour * hours, range(1, len(rules)))
    named = dict(zip(bundle.labels[1:], rules[1:], strict=True))
    return save_bundle(bundle.path, msgspec.structs.replace(manifest, rules=named), {})


def tighten(
    rules: Sequence[Rule],
    heard: Sequence[Floats],
    allowed: float,
    codes: Collection[int],
    ceiling: float = 0.99,
) -> list[Rule]:
    """Of `codes`, step up the threshold of the one with the most alarms until few enough are left.

    `heard` holds the encoder's probabilities, (windows, classes), for each recording.
    """
    rules = list(rules)
    while True:
        counts = np.zeros(len(rules), int)
        for probabilities in heard:
            sent = Gate(rules).push(probabilities, last=True)
            counts += np.bincount(sent[np.diff(sent, prepend=0) != 0], minlength=len(rules))
        counts[[c not in codes or rule.threshold >= ceiling for c, rule in enumerate(rules)]] = 0
        if counts.sum() <= allowed:
            return rules
        worst = int(counts.argmax())
        threshold = rules[worst].threshold
        threshold = round(threshold + (0.05 if threshold < 0.9 else 0.01), 2)
        rules[worst] = msgspec.structs.replace(rules[worst], threshold=threshold)
