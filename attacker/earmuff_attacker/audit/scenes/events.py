"""Speech that runs through a sound."""

from dataclasses import replace

from earmuff.pipeline.features import HOP_SECONDS
from earmuff_attacker.audit.folds import recording
from earmuff_attacker.audit.groups import pick
from earmuff_attacker.audit.protocol import Limit
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Mark, Trial
from earmuff_data.datasets.corpus import EventClip
from earmuff_data.scenes.levels import faded
from earmuff_data.scenes.recordings import excerpt
from earmuff_data.scenes.scene import Sound
from earmuff_data.scenes.talk import talk_through

_SLOTS, _SLOT_SECONDS, _MIDDLE_SECONDS = 15, 11, 3
_SOUND_SECONDS = (1, 7)  # of a slot, which leaves time for an event's codes to end


def events(trial: Trial) -> Batch | None:
    if not (classes := trial.fold.events):
        return None
    names = [pick(list(classes), trial.rng) for _ in range(_SLOTS)]
    clips = [(name, pick(classes[name], trial.rng)) for name in names]
    return _over_clips(trial, clips, {"event_under": -5, "event_over": 5})


def other_sounds(trial: Trial) -> Batch | None:
    if not trial.fold.other:
        return None
    clips = [pick(trial.fold.other, trial.rng) for _ in range(_SLOTS)]
    return _over_clips(trial, [(clip.label, clip) for clip in clips], {"other": 5})


def _over_clips(trial: Trial, clips: list[tuple[str, EventClip]], levels: dict[str, int]) -> Batch:
    """Each clip has a slot, through which one person talks. Its loudest second lies within a
    quarter of a second of the marked window.
    """
    rng, rate, fold = trial.rng, trial.rate, trial.fold
    loudest_db, sounds, speech, marks = rng.uniform(-30, -15), [], [], []
    for slot, (name, clip) in enumerate(clips):
        start, db = slot * _SLOT_SECONDS, loudest_db - rng.uniform(0, 10)
        audio, middle = excerpt(clip, rate)
        late = _MIDDLE_SECONDS + rng.uniform(-0.25, 0.25) - middle
        first, last = (max(edge - late, 0) for edge in _SOUND_SECONDS)
        audio = faded(audio[round(first * rate) : round(last * rate)], rate)
        sounds.append(Sound(audio, start + late + first, db, name))
        speaker = pick(fold.speech.household(rng.random()).clips, rng).speaker
        said = talk_through(fold.speech.by_name[speaker], rate, _SLOT_SECONDS, _MIDDLE_SECONDS, rng)
        speech.append(replace(said, start=start, db=db))
        window = round((start + _MIDDLE_SECONDS) / HOP_SECONDS) - 1
        whole = range(round(start / HOP_SECONDS), round((start + _SLOT_SECONDS) / HOP_SECONDS) - 1)
        marks.append(Mark("", whole[1:], [window], fold.index, speaker, recording(clip), name))
    empty = trial.empty(loudest_db - rng.uniform(35, 50), rng)
    batch = Batch(empty := replace(empty, seconds=_SLOTS * _SLOT_SECONDS, sounds=sounds), [])
    for topic, db in levels.items():
        scene = replace(empty, speech=[replace(said, db=said.db + db) for said in speech])
        batch.spoken.append((scene, [replace(mark, topic=topic) for mark in marks]))
    return batch


_EVENTS = "recordings of the model's classes"
_UNDER = Topic(
    "event_under",
    "speech 5 dB under an event",
    {"window": Limit(0.53), "event": Limit(0.53, True)},
    _EVENTS,
    control_floor=0.75,
)
_OVER = Topic(
    "event_over",
    "speech 5 dB over an event",
    {"window": Limit(0.6), "event": Limit(0.6, True)},
    _EVENTS,
)
_OTHER = Topic(
    "other",
    "speech over other sounds",
    {"window": Limit(0.53, True), "event": Limit(0.55)},
    "sounds of no class",
)
SCENARIOS = [
    Scenario(events, (_UNDER, _OVER), lambda size: size.pairs / _SLOTS, studied=True),
    Scenario(other_sounds, (_OTHER,), lambda size: size.pairs / _SLOTS / 2),
]
