"""Speech over the sounds of a home that the attacker has heard before."""

from dataclasses import replace

from earmuff_attacker.audit.folds import FOLDS, pick
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Trial
from earmuff_data.scenes.recordings import excerpt
from earmuff_data.scenes.scene import Sound

_MINUTES_IN_A_HOME, _SOUNDS_IN_A_HOME = 3 * FOLDS, 4


def household(trial: Trial) -> Batch | None:
    """A home has a few sounds of its own, which come in a new order in each of its minutes."""
    if not (everything := [clip for fold in trial.folds for clip in fold.other]):
        return None
    (name, home), rng = trial.room(_MINUTES_IN_A_HOME), trial.rng
    clips, db = [pick(everything, home) for _ in range(_SOUNDS_IN_A_HOME)], home.uniform(-40, -20)
    empty, sounds, time = trial.empty(db - home.uniform(25, 40), home), [], rng.random()
    while time < empty.seconds:
        sounds.append(Sound(excerpt(pick(clips, rng), trial.rate)[0], time, db))
        time = empty.end(sounds[-1]) + rng.random()
    empty = replace(empty, sounds=sounds)
    scene, (mark,) = trial.talk("household", empty, db + 5, *trial.fold.speech.household(rng))
    return Batch(empty, [(scene, [replace(mark, recording=name, known=name)])])


_TITLE = "speech over household sounds, room known"
_TOPIC = Topic("household", _TITLE, "sounds of no class", {"minute": None}, room_known=True)
SCENARIOS = (Scenario(household, lambda size: size.minutes, (_TOPIC,)),)
