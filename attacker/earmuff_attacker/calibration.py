"""Calibrates a new bundle on scenes like the audit's, where an attacker would compare its codes."""

import numpy as np

from earmuff.bundle import Bundle
from earmuff_attacker.audit.folds import FOLDS
from earmuff_attacker.audit.playback import Target, observe
from earmuff_attacker.audit.protocol import FULL, Size
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.scenes.playback import encode
from earmuff_evaluation.scenes.cases import Case
from earmuff_evaluation.trials import Trial
from earmuff_training.calibration.balance import CONDITIONS
from earmuff_training.calibration.rules import calibrate
from earmuff_training.recipe import Calibration

_TOPICS = ("event_under", "event_over")
_SEED = 1  # so that an audit with the default seed plays other scenes


def calibrated(bundle: Bundle, corpus: Corpus, settings: Calibration, size: Size = FULL) -> Bundle:
    """By the `val` split. One without a gate, or with no speech to go by, stays as it is."""
    held_out = corpus.split("val")
    if not (bundle.manifest.gated and held_out.speech):
        return bundle
    enough = len({clip.speaker for clip in held_out.speech}) >= FOLDS
    return calibrate(bundle, held_out, settings, _sounds(bundle, held_out, size) if enough else [])


def _sounds(bundle: Bundle, held_out: Corpus, size: Size) -> list[Trial]:
    target = Target(bundle, bundle.manifest.degradation, encode=encode)
    questions = [(topic, "event") for topic in _TOPICS]
    seen = observe([target], questions, held_out, Corpus((), ()), size, _SEED)
    trials = []
    for under, over in zip(*(seen[0, topic] for topic in _TOPICS), strict=True):
        mark = under.mark  # both levels are of one sound and one speaker
        for condition, scores in zip(CONDITIONS, (*under.codes, over.codes[1]), strict=True):
            speaker = "" if condition == CONDITIONS[0] else mark.speaker
            case = Case(condition, mark.known, mark.recording, "", speaker)
            own = scores[mark.stretch]
            trials.append(Trial(case, own, np.zeros((len(own), 0), bool), {}))
    return trials
