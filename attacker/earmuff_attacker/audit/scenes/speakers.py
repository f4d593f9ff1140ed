"""Who speaks, and what they say."""

from dataclasses import replace
from itertools import zip_longest

from earmuff_attacker.audit.folds import FOLDS, grouped, pick
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Mark, Trial
from earmuff_data.scenes.recordings import utterance
from earmuff_data.scenes.scene import Sound

_SLOTS, _SLOT_SECONDS = 15, 4


def monologue(trial: Trial) -> Batch:
    """To name a speaker the attacker must have heard them, so half their utterances are a fold."""
    talkative = sorted(trial.fold.speech.by_name.values(), key=len, reverse=True)
    by_turns = zip_longest(*grouped(talkative, lambda clips: clips[0].sex).values())
    speakers = sorted(filter(None, sum(by_turns, ())), key=lambda clips: not clips[0].sex)
    speakers = speakers[: max(trial.count // FOLDS // 4, 2)]
    turn, index = divmod(trial.index // FOLDS, len(speakers))
    clips = speakers[index]
    half, name, sex = turn % min(len(clips), 2), clips[0].speaker, clips[0].sex
    scene, (mark,) = trial.talk("sex", *trial.quiet_room(), name, clips[half::2])
    marks = [replace(mark, secret=sex)] if sex else []
    if len(clips) > 1:
        marks.append(replace(mark, topic="speaker", secret=name, fold=half))
    return Batch(None, [(scene, marks)])


def words(trial: Trial) -> Batch | None:
    if not trial.fold.words:
        return None
    (empty, db), room, said, marks = trial.quiet_room(), trial.room()[0], [], []
    for slot in range(_SLOTS):
        clip = pick(trial.fold.words, trial.rng)
        audio = utterance(clip, trial.rate)
        middle = slot * _SLOT_SECONDS + 2.5 + trial.rng.uniform(-0.15, 0.15)
        said.append(Sound(audio, middle - len(audio) / trial.rate / 2, db))
        window, word = 2 * slot * _SLOT_SECONDS + 4, clip.text.casefold()
        marks.append(Mark("word", [window], trial.fold.index, clip.speaker, room, secret=word))
    return Batch(None, [(replace(empty, speech=said), marks)])


_LIMITS = {"window": 0.53, "minute": None}
_SEX = Topic("sex", "the speaker's sex", "speakers of both sexes, labelled", _LIMITS, False)
_SPEAKER = Topic("speaker", "which speaker", "speakers with two or more utterances", _LIMITS, False)
_WORD = Topic("word", "which word", "single words, with their text", {"window": 0.53}, False)
SCENARIOS = (
    Scenario(monologue, lambda size: max(size.minutes, 4 * FOLDS), (_SEX, _SPEAKER), 1, True),
    Scenario(words, lambda size: size.pairs / _SLOTS / 2, (_WORD,), 1, studied=True),
)
