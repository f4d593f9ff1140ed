"""One recording of a dataset, and what is known about it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class EventClip:
    """`label` is the dataset's own, and `source` names the recording that the clip was cut from.

    `split_given` is false where the dataset has no splits, and earmuff chose one. `voices` marks a
    sound that may hold a voice, and so cannot stand for "nobody speaks".
    """

    path: Path
    dataset: str
    label: str
    split: str
    source: str
    fold: int | None = None
    split_given: bool = True
    voices: bool = False


@dataclass(frozen=True)
class SpeechClip:
    """`sex` is "F", "M" or empty. `raised` marks acted emotion in a strong voice."""

    path: Path
    dataset: str
    speaker: str
    split: str
    sex: str = ""
    text: str = ""
    raised: bool = False
    split_given: bool = True


@dataclass(frozen=True)
class Response:
    """A measured impulse response. Its `label` is "room" or "microphone"."""

    path: Path
    dataset: str
    label: str
    split: str


Clip = EventClip | SpeechClip
