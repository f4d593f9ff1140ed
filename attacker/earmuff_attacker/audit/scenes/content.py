"""Who speaks, and what they say."""

from dataclasses import replace

from earmuff_attacker.audit.folds import FOLDS
from earmuff_attacker.audit.groups import grouped
from earmuff_attacker.audit.protocol import Limit
from earmuff_attacker.audit.scenes import Scenario, Topic
from earmuff_attacker.audit.trial import Batch, Trial
from earmuff_data.scenes.scene import Scene

_LIMITS = {"window": Limit(0.53), "10_minutes": Limit(0.55)}
SPEAKER = Topic(
    "speaker",
    "who speaks",
    _LIMITS,
    "speakers with two or more utterances",
    optional=True,
    paired=False,
    in_headline=True,
)
SEX = replace(SPEAKER, name="sex", title="the speaker's sex", needs="both sexes, labelled")
WORD = replace(SPEAKER, name="word", title="which word", needs="single words, with their text")


def monologue(trial: Trial) -> Batch | None:
    """To name a speaker the attacker must have heard them, so half their utterances are a fold."""
    everyone = [own for own in trial.fold.speech.by_name.values() if len(own) > 1]
    speakers = sorted(everyone, key=len, reverse=True)[: max(trial.count // FOLDS // 2, 1)]
    if not speakers:
        return None
    turn, index = divmod(trial.index // FOLDS, len(speakers))
    clips, half = speakers[index], turn % 2
    scene, mark = trial.talk(SPEAKER.name, _own_room(trial), clips[0].speaker, clips[half::2])
    return Batch(None, [(scene, [replace(mark, secret=mark.speaker, fold=half, recording="")])])


def one_sex(trial: Trial) -> Batch | None:
    """Each fold's men and women take turns, each time in another household."""
    sexes = grouped(trial.fold.ordinary.households, lambda household: household.clips[0].sex)
    turn, sex = trial.index // FOLDS // 2, "FM"[trial.index // FOLDS % 2]
    if sex not in sexes:
        return None
    scene, (mark,) = trial.conversation(
        SEX.name, _own_room(trial), sexes[sex][turn % len(sexes[sex])]
    )
    return Batch(None, [(scene, [replace(mark, secret=sex, recording="")])])


def one_word(trial: Trial) -> Batch | None:
    """A fold's speakers say it again and again, which is the most that an attacker could get."""
    if not (words := trial.fold.words):
        return None
    word = list(words)[trial.index // FOLDS % len(words)]
    scene, mark = trial.talk(WORD.name, _own_room(trial), f"{word} {trial.fold.index}", words[word])
    return Batch(None, [(scene, [replace(mark, secret=word, recording="")])])


def _own_room(trial: Trial) -> Scene:
    """One that no other scene has, or the room would tell the secret."""
    return trial.empty(trial.rng.uniform(-70, -45), trial.rng)


SCENARIOS = [
    Scenario(one_sex, (SEX,), lambda size: size.minutes * 0.4, control_share=1, studied=True),
    Scenario(monologue, (SPEAKER,), lambda size: size.minutes / 5, control_share=1),
    Scenario(one_word, (WORD,), lambda size: size.minutes / 5, control_share=1, studied=True),
]
