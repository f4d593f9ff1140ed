"""Raises a trained model's thresholds until held-out speech rarely sets it off."""

from collections.abc import Sequence

import msgspec
import numpy as np

from earmuff.arrays import Floats
from earmuff.bundle import Bundle, save_bundle
from earmuff.degradation import StreamDegrader
from earmuff.embedder import EncoderStream
from earmuff.features import HOP_SECONDS
from earmuff.gate import Gate, Rule
from earmuff_training.corpus import SpeechClip
from earmuff_training.scenes import speech_scenes

_SEEDS = 2


def calibrate(bundle: Bundle, speech: Sequence[SpeechClip], alarms_per_hour: float) -> Bundle:
    """Rewrite the bundle's rules so that `speech`, dry and through rooms, stays within a budget."""
    manifest, rate = bundle.manifest, bundle.sample_rate
    heard = []
    for seed in range(_SEEDS):
        for room in (False, True):
            for scene in speech_scenes(speech, rate, seed, room):
                rng = np.random.default_rng(scene.degradation_seed)
                audio = StreamDegrader(manifest.degradation, rate, rng).push(scene.audio, last=True)
                heard.append(EncoderStream(bundle).push(audio, last=True))
    rules = tighten([manifest.rule(label) for label in bundle.labels], heard, alarms_per_hour)
    named = dict(zip(bundle.labels[1:], rules[1:], strict=True))
    return save_bundle(bundle.path, msgspec.structs.replace(manifest, rules=named), {})


def tighten(rules: Sequence[Rule], speech: Sequence[Floats], alarms_per_hour: float) -> list[Rule]:
    """Step up the threshold of the class with the most alarms until the total is within budget.

    `speech` holds the encoder's probabilities, (windows, classes), for each recording.
    """
    rules = list(rules)
    allowed = alarms_per_hour * sum(map(len, speech)) * HOP_SECONDS / 3600
    while True:
        counts = np.zeros(len(rules), int)
        for probabilities in speech:
            codes = Gate(rules).push(probabilities, last=True)
            counts += np.bincount(codes[np.diff(codes, prepend=0) != 0], minlength=len(rules))
        counts[[code == 0 or rule.threshold >= 0.99 for code, rule in enumerate(rules)]] = 0
        if counts.sum() <= allowed:
            return rules
        worst = int(counts.argmax())
        threshold = rules[worst].threshold
        threshold = round(threshold + (0.05 if threshold < 0.9 else 0.01), 2)
        rules[worst] = msgspec.structs.replace(rules[worst], threshold=threshold)
