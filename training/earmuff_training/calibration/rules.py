"""Plays held-out recordings to a bundle, and rewrites its rules by what it heard."""

from msgspec.structs import replace

from earmuff.bundle import Bundle, save_bundle
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER, Rule
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus
from earmuff_evaluation.scenes.backgrounds import KINDS, TALK
from earmuff_evaluation.trials import Trial, background_trials, clip_trials
from earmuff_training.calibration.balance import CONDITIONS, balance, by_talk
from earmuff_training.calibration.budgets import Budget, tighten
from earmuff_training.recipe import Calibration

_MOST_SOUNDS, _MOST_UNDER_TALK = 3000, 600
_CEILING_FOR_SOUNDS = 0.9  # some other sounds are too like a class for any useful threshold
_NEVER_RAISED = "alarm"


def calibrate(
    bundle: Bundle, held_out: Corpus, settings: Calibration, sounds: list[Trial]
) -> Bundle:
    """`sounds` are the classes' own, under each of `CONDITIONS`.

    The smoke alarm's rule stays as the recipe has it: no budget is met at its cost.
    """
    labels, speech, responses = bundle.labels, held_out.speech, held_out.responses
    others = tuple(clip for clip in held_out.events if class_of(clip.label, labels) == OTHER)
    simulated = not any(response.label == "room" for response in responses)
    some, few = (others[:: len(others) // most + 1] for most in (_MOST_SOUNDS, _MOST_UNDER_TALK))
    rules = choose_rules(
        bundle,
        settings,
        background_trials(bundle, Corpus(some, speech, responses), simulated_rooms=simulated),
        clip_trials(bundle, Corpus(few, speech), conditions=CONDITIONS[-1:]),
        sounds,
    )
    named = dict(zip(labels[1:], rules[1:], strict=True))
    return save_bundle(bundle.path, replace(bundle.manifest, rules=named), {})


def choose_rules(
    bundle: Bundle,
    settings: Calibration,
    backgrounds: list[Trial],
    under_talk: list[Trial],
    sounds: list[Trial],
) -> list[Rule]:
    """Each class has a threshold in quiet and one in talk, which are budgeted as two classes."""
    labels, count = bundle.labels, len(bundle.labels)
    movable = [c for c, label in enumerate(labels) if label not in (OTHER, _NEVER_RAISED)]

    def budget(trials: list[Trial], allowed: float, top: float = 1) -> Budget:
        both = [*movable, *(count + c for c in movable)]
        return Budget([by_talk(trial.scores) for trial in trials], allowed, both, top)

    def hourly(rate: float, *kinds: str) -> Budget:
        some = [trial for trial in backgrounds if trial.case.condition.startswith(kinds)]
        return budget(some, rate * sum(len(t.scores) for t in some) * HOP_SECONDS / 3600)

    clips, share = [t for t in backgrounds if not t.case.speaker], settings.false_alarm_share
    budgets = [
        hourly(settings.speech_alarms_per_hour, TALK),
        hourly(settings.music_alarms_per_hour, "music"),
        hourly(settings.background_alarms_per_hour, *(kind for kind in KINDS if kind != "music")),
        budget(clips, share * len(clips) * len(movable), _CEILING_FOR_SOUNDS),
        budget(under_talk, share * len(under_talk) * len(movable)),
    ]
    given = [bundle.manifest.rule(label) for label in labels]
    states = [(rule, talk) for talk in (False, True) for rule in given]
    positives = [
        [
            by_talk(t.scores)
            for t in sounds
            if t.case.label == label and bool(t.case.speaker) == talk
        ]
        for talk in (False, True)
        for label in labels
    ]
    split = [replace(rule, threshold=rule.levels(talk)[1]) for rule, talk in states]
    raised = [rule.threshold for rule in tighten(split, budgets, positives)]
    rules = [
        replace(rule, threshold=quiet, talk_threshold=talk, talk_release=_talk_release(rule))
        for rule, quiet, talk in zip(given, raised[:count], raised[count:], strict=True)
    ]
    return balance(rules, labels, movable, sounds, settings.masked_share)


def _talk_release(rule: Rule) -> float:
    return rule.release if rule.talk_release is None else rule.talk_release
