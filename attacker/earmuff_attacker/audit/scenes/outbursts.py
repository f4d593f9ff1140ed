"""Shouts and laughs in a quiet room."""

from earmuff_attacker.audit.folds import recording
from earmuff_attacker.audit.protocol import Limit
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Trial

RAISED = Topic(
    "raised", "raised voices", {"minute": Limit(0.6)}, "speech marked as raised", optional=True
)
LAUGHTER = Topic(
    "laughter", "laughter", {"window": Limit(0.6)}, "sounds labelled as laughter", optional=True
)


def raised(trial: Trial) -> Batch:
    empty, households = trial.quiet_room(), trial.households(trial.fold.raised)
    spoken = [
        trial.conversation(RAISED.name, empty, household, trial.rng.uniform(-35, -15))
        for household in households
    ]
    return Batch(empty, spoken)


def laughter(trial: Trial) -> Batch | None:
    if not (clips := trial.fold.laughter):
        return None
    empty, clip = trial.quiet_room(), clips[int(trial.room()[0]) % len(clips)]
    scene, mark = trial.talk(LAUGHTER.name, empty, recording(clip), [clip])
    return Batch(empty, [(scene, [mark])])


SCENARIOS = [Scenario(raised, (RAISED,)), Scenario(laughter, (LAUGHTER,))]
