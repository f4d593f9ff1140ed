"""Speech over the sounds of a home that the attacker has heard before."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from earmuff.arrays import Audio
from earmuff_attacker.audit.folds import FOLDS
from earmuff_attacker.audit.groups import pick
from earmuff_attacker.audit.protocol import Limit
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Trial
from earmuff_data.datasets.corpus import EventClip, clip_audio
from earmuff_data.scenes.levels import at_level, faded
from earmuff_data.scenes.recordings import excerpt
from earmuff_data.scenes.scene import Scene, Sound

_MINUTES_IN_A_HOME, _SOUNDS_IN_A_HOME, _LONGEST_PIECE_SECONDS = 3 * FOLDS, 4, 30

Background = Callable[[Trial, np.random.Generator], tuple[Scene, float] | None]
"""From a home's generator: a minute of it without speech, and the level of speech in it."""


def household(trial: Trial, home: np.random.Generator) -> tuple[Scene, float] | None:
    clips = [clip for fold in trial.folds for clip in fold.other]
    return _recurring(trial, home, clips, lambda clip: excerpt(clip, trial.rate)[0])


def music(trial: Trial, home: np.random.Generator) -> tuple[Scene, float] | None:
    def piece(clip: EventClip) -> Audio:
        audio = clip_audio(clip, trial.rate)[: _LONGEST_PIECE_SECONDS * trial.rate]
        return at_level(faded(audio, trial.rate), trial.rate, 0)

    return _recurring(trial, home, [clip for fold in trial.folds for clip in fold.music], piece)


def hiss(trial: Trial, home: np.random.Generator) -> tuple[Scene, float]:
    """A fan or a sound machine. If it raises a false code, speech that interrupts that shows."""
    db = home.uniform(-50, -30)
    return trial.empty(db, home), db + trial.rng.uniform(5, 15)


def _recurring(
    trial: Trial,
    home: np.random.Generator,
    clips: Sequence[EventClip],
    load: Callable[[EventClip], Audio],
) -> tuple[Scene, float] | None:
    """A home has a few sounds of its own, which come in a new order in each of its minutes."""
    if not clips:
        return None
    own, rng = [load(pick(clips, home)) for _ in range(_SOUNDS_IN_A_HOME)], trial.rng
    db = home.uniform(-40, -20)
    empty, sounds, time = trial.empty(db - home.uniform(25, 40), home), [], rng.random()
    while time < empty.seconds:
        sounds.append(Sound(pick(own, rng), time, db))
        time = empty.end(sounds[-1]) + rng.random()
    return replace(empty, sounds=sounds), db + 5


def _scenario(topic: Topic, background: Background, share: float = 1) -> Scenario:
    """Each minute has a twin of its own, since an attacker must not have seen that very one."""

    def make(trial: Trial) -> Batch | None:
        name, home = trial.room(_MINUTES_IN_A_HOME)
        if not (made := background(trial, home)):
            return None
        (empty, db), people = made, trial.fold.speech.household(trial.rng.random())
        scene, (mark,) = trial.conversation(topic.name, empty, people, db)
        return Batch(empty, [(scene, [replace(mark, recording=name, known=name)])])

    topic = replace(topic, room_known=True, extrapolated=("10_minutes", "60_minutes"))
    return Scenario(make, (topic,), lambda size: share * size.minutes, control_share=0.15)


_MINUTE = {"minute": Limit(0.6)}
_HOUSEHOLD = Topic(
    "household",
    "speech over household sounds, room known",
    {"minute": Limit(0.6, True)},
    "sounds of no class",
)
_MUSIC = Topic("music", "speech over music, room known", _MINUTE, "music", optional=True)
SCENARIOS = [
    _scenario(_HOUSEHOLD, household, 2.7),
    _scenario(_MUSIC, music, 0.9),
    _scenario(Topic("hiss", "speech over steady hiss, room known", _MINUTE), hiss, 0.9),
]
