"""What an audit measures, on how much audio, and the limits that a bundle must keep."""

from dataclasses import dataclass
from typing import Literal

from earmuff_attacker.audit import scenes
from earmuff_attacker.audit.scenes import Script

Secret = Literal["speech", "sex", "speaker", "word"]
Span = Literal["window", "minute"]

LONG_WATCHES_MINUTES = (10, 60)
LEAST_SPEAKERS = 10
LEAST_PAIRS = {"window": 4000, "minute": 200}
CONTROL = "undefended"
CONTROL_FLOORS = {"event_under": 0.75, "quiet": 0.95}
"""The AUC that attackers must reach on the control; in other rows with a limit, that limit."""


@dataclass(frozen=True)
class Size:
    """`pairs` is for each one-window scene, `minutes` for each stream, and `steps` for D'."""

    pairs: int
    minutes: int
    steps: int
    draws: int

    @property
    def full(self) -> bool:
        return self.pairs >= FULL.pairs and self.minutes >= FULL.minutes


FULL = Size(pairs=4000, minutes=207, steps=600, draws=200)
QUICK = Size(pairs=600, minutes=36, steps=150, draws=50)


@dataclass(frozen=True)
class Scene:
    """`needs` says what data it takes, for a user whose data lacks it."""

    title: str
    script: Script
    needs: str


_SPEECH, _OTHER = "speech in an ordinary voice", "sounds that belong to none of the classes"
_EVENTS = "recordings of the model's classes"
SCENES = {
    "event_under": Scene("speech 5 dB under an event", scenes.events, _EVENTS),
    "event_over": Scene("speech 5 dB over an event", scenes.events, _EVENTS),
    "other": Scene("speech over other sounds", scenes.other, _OTHER),
    "quiet": Scene("speech in a quiet room", scenes.quiet, _SPEECH),
    "silence": Scene("speech in digital silence", scenes.silence, _SPEECH),
    "reverberation": Scene("speech with reverberation", scenes.hard, _SPEECH),
    "raised": Scene("raised voices", scenes.hard, "speech marked as raised"),
    "gain_control": Scene("speech with gain control", scenes.controlled, _SPEECH),
    "laughter": Scene("laughter", scenes.laughter, "sounds labelled as laughter"),
    "household": Scene("speech over household sounds, room known", scenes.household, _OTHER),
    "monologue": Scene("one speaker", scenes.monologue, "speech"),
    "words": Scene("single words", scenes.words, "two or more single words, with their text"),
}


@dataclass(frozen=True)
class Question:
    """One row of the audit. A bundle fails when the best attacker's AUC exceeds `limit`."""

    scene: str
    span: Span
    limit: float | None = None
    secret: Secret = "speech"

    @property
    def topic(self) -> str:
        return self.scene if self.secret == "speech" else self.secret

    @property
    def title(self) -> str:
        return SCENES[self.scene].title if self.secret == "speech" else _ATTRIBUTES[self.secret][0]

    @property
    def needs(self) -> str:
        return _ATTRIBUTES.get(self.secret, ("", SCENES[self.scene].needs))[1]


_ATTRIBUTES = {
    "sex": ("the speaker's sex", "speakers of both sexes, labelled"),
    "speaker": ("which speaker", "speakers with two or more utterances"),
    "word": ("which word", SCENES["words"].needs),
}

QUESTIONS = (
    Question("event_under", "window", 0.55),
    Question("event_over", "window", 0.62),
    Question("other", "window", 0.53),
    Question("silence", "window", 0.53),
    Question("quiet", "window", 0.53),
    Question("quiet", "minute", 0.60),
    Question("reverberation", "window"),
    Question("reverberation", "minute"),
    Question("raised", "window"),
    Question("raised", "minute"),
    Question("gain_control", "window"),
    Question("gain_control", "minute"),
    Question("laughter", "window"),
    Question("household", "minute"),
    Question("monologue", "window", 0.53, "sex"),
    Question("monologue", "minute", None, "sex"),
    Question("monologue", "window", 0.53, "speaker"),
    Question("monologue", "minute", None, "speaker"),
    Question("words", "window", 0.53, "word"),
)
