"""Calibrates a new bundle on scenes like the audit's, where an attacker would compare its codes."""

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
    """By the `val` split. One that sends floats, or has no speech to go by, stays as it is."""
    held_out = corpus.split("val")
    if not (bundle.manifest.discrete and held_out.speech):
        return bundle
    enough = len({clip.speaker for clip in held_out.speech}) >= FOLDS
    return calibrate(bundle, held_out, settings, _sounds(bundle, held_out, size) if enough else [])


def _sounds(bundle: Bundle, held_out: Corpus, size: Size) -> list[Trial]:
    target = Target(bundle, bundle.manifest.degradation, encode=encode)
    questions = [(topic, "event") for topic in _TOPICS]
    seen = observe([target], questions, held_out, Corpus((), ()), size, _SEED)
    trials = []
    for under, over in zip(*(seen[0, topic] for topic in _TOPICS), strict=True):
        mark, speakers = under.mark, ("", under.mark.speaker, over.mark.speaker)
        versions = zip(CONDITIONS, speakers, (*under.codes, over.codes[1]), strict=True)
        for condition, speaker, scores in versions:
            case, own = (
                Case(condition, mark.known, mark.recording, "", speaker),
                scores[mark.stretch],
            )
            trials.append(Trial(case, own, own[:, :0] > 0, {}))
    return trials
