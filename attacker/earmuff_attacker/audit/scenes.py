"""The audit's scenes, as takes: about a minute of background, and the same with speech on top."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from earmuff.arrays import Audio
from earmuff_attacker.audit.folds import FOLDS, Cast, Fold, pick, recording
from earmuff_attacker.audit.stage import ROOMS, Clip, Stage
from earmuff_data.datasets.corpus import EventClip
from earmuff_data.scenes.levels import amplitude
from earmuff_data.scenes.microphones import gain_control
from earmuff_data.scenes.rooms import reverberate

MINUTE = slice(4, 124)
"""The windows of a take that count as its minute; the encoder settles before them."""
SLOTS = 15
"""One-window scenes play this many clips in a take, each with 2 s before its window, 1 s after."""
_TAKE_HOPS, _SLOT_HOPS, _SLOT_WINDOW = 127, 8, 4
_MINUTES_IN_A_HOME, _SOUNDS_IN_A_HOME, _SILENT_ROOMS = 3 * FOLDS, 4, 0.1


@dataclass(frozen=True)
class Mark:
    """Where a secret is. `known` is what an informed attacker is told: the class, or the room."""

    windows: Sequence[int]
    speaker: str
    recording: str
    known: str = ""
    sex: str = ""
    word: str = ""
    half: int = 0  # of the speaker's utterances


@dataclass(frozen=True)
class Take:
    """`tracks` has, for each scene, the audio with speech and its marks."""

    background: Audio | None
    tracks: dict[str, tuple[Audio, list[Mark]]]
    fold: int


class Shot:
    """What one take is made from. Takes rotate through the folds."""

    def __init__(self, stage: Stage, cast: Cast, index: int, count: int, seed: list[int]) -> None:
        self.stage, self.cast, self.index, self.count, self._seed = stage, cast, index, count, seed
        self.fold_index = index % FOLDS
        self.fold: Fold = cast.folds[self.fold_index]
        self.rng = np.random.default_rng([*seed, 0, index])
        self.samples = _TAKE_HOPS * stage.hop

    def room(self, takes: int = FOLDS) -> tuple[str, np.random.Generator]:
        """The name and generator of a room that `takes` takes in a row share."""
        return str(self.index // takes), np.random.default_rng(
            [*self._seed, 1, self.index // takes]
        )

    def quiet_room(self, silent: float = _SILENT_ROOMS) -> tuple[str, Audio, float]:
        """A room's name, its noise, and the gain that puts speech 0 to 30 dB over that."""
        name, room = self.room()
        if room.random() < silent:
            return name, np.zeros(self.samples, np.float32), amplitude(self.rng.uniform(-55, -20))
        noise_db = room.uniform(-70, -45)
        noise = self.stage.noise(self.samples, noise_db, room, self.rng)
        return name, noise, amplitude(noise_db + self.rng.uniform(0, 30))

    def talk(self, speaker: str, clips: Sequence[Clip], room: str) -> tuple[Audio, list[Mark]]:
        """A take's length of talk at 0 dB, with pauses that fill less than half of it."""
        audio = self.stage.talk(clips, self.samples, 0.6, self.rng)
        windows = [
            w for w in self.stage.speaking(audio).tolist() if MINUTE.start <= w < MINUTE.stop
        ]
        return audio, [Mark(windows, speaker, room, room)]


def events(shot: Shot) -> Take | None:
    classes = list(shot.fold.events)
    if not classes:
        return None
    names = [pick(classes, shot.rng) for _ in range(SLOTS)]
    clips = [(name, pick(shot.fold.events[name], shot.rng)) for name in names]
    return _over_clips(shot, clips, {"event_under": -5, "event_over": 5})


def other(shot: Shot) -> Take | None:
    if not shot.fold.other:
        return None
    clips = [pick(shot.fold.other, shot.rng) for _ in range(SLOTS)]
    return _over_clips(shot, [(clip.label, clip) for clip in clips], {"other": 5})


def _over_clips(shot: Shot, clips: list[tuple[str, EventClip]], levels: dict[str, int]) -> Take:
    """Each clip's loudest second lies within a quarter of a second of its slot's window."""
    stage, rng, voices = shot.stage, shot.rng, shot.fold.speech
    samples, loudest_db = _SLOT_HOPS * stage.hop, rng.uniform(-30, -15)
    sounds, talk, marks = [], [], []
    for slot, (name, clip) in enumerate(clips):
        gain = amplitude(loudest_db - rng.uniform(0, 10))
        at = round((_SLOT_WINDOW + 1 + rng.uniform(-0.5, 0.5)) * stage.hop)
        sounds.append(stage.around(*stage.sound(clip), samples, at) * gain)
        speaker = pick(voices.clips, rng).speaker
        talk.append(stage.talk_through(voices.speakers[speaker], samples, _SLOT_WINDOW, rng) * gain)
        marks.append(Mark([slot * _SLOT_HOPS + _SLOT_WINDOW], speaker, recording(clip), name))
    background, speech = np.concatenate(sounds), np.concatenate(talk)
    background += stage.noise(len(background), loudest_db - rng.uniform(35, 50), rng, rng)
    tracks = {scene: (background + speech * amplitude(db), marks) for scene, db in levels.items()}
    return Take(background, tracks, shot.fold_index)


def quiet(shot: Shot, silent: float = _SILENT_ROOMS, scene: str = "quiet") -> Take | None:
    if not shot.fold.ordinary.clips:
        return None
    room, noise, gain = shot.quiet_room(silent)
    talk, marks = shot.talk(*shot.fold.ordinary.household(shot.rng), room)
    return Take(noise, {scene: (noise + talk * gain, marks)}, shot.fold_index)


def silence(shot: Shot) -> Take | None:
    return quiet(shot, 1, "silence")


def hard(shot: Shot) -> Take | None:
    room, noise, gain = shot.quiet_room()
    tracks = {}
    if shot.fold.ordinary.clips:
        talk, marks = shot.talk(*shot.fold.ordinary.household(shot.rng), room)
        talk = reverberate(talk, shot.stage.response(int(room) % ROOMS))
        tracks["reverberation"] = noise + talk * gain, marks
    if shot.fold.raised.clips:
        talk, marks = shot.talk(*shot.fold.raised.household(shot.rng), room)
        tracks["raised"] = noise + talk * gain, marks
    return Take(noise, tracks, shot.fold_index)


def controlled(shot: Shot) -> Take | None:
    take = quiet(shot)
    if take is None or take.background is None:
        return None
    audio, marks = take.tracks["quiet"]
    empty, spoken = (
        gain_control(version, shot.stage.rate, shot.room()[1].spawn(1)[0])
        for version in (take.background, audio)
    )
    return Take(empty, {"gain_control": (spoken, marks)}, take.fold)


def laughter(shot: Shot) -> Take | None:
    if not shot.fold.laughter:
        return None
    room, noise, gain = shot.quiet_room()
    clip = pick(shot.fold.laughter, shot.rng)
    laughs, marks = shot.talk(recording(clip), [clip], room)
    return Take(noise, {"laughter": (noise + laughs * gain, marks)}, shot.fold_index)


def household(shot: Shot) -> Take | None:
    """A home has a few sounds of its own, which come in a new order in each of its minutes."""
    stage, rng = shot.stage, shot.rng
    name, home = shot.room(_MINUTES_IN_A_HOME)
    everything = [clip for fold in shot.cast.folds for clip in fold.other]
    if not everything:
        return None
    clips = [pick(everything, home) for _ in range(_SOUNDS_IN_A_HOME)]
    sound_db = home.uniform(-40, -20)
    background = stage.noise(shot.samples, sound_db - home.uniform(25, 40), home, rng)
    position = int(rng.integers(stage.rate))
    while position < shot.samples:
        sound = stage.sound(pick(clips, rng))[0][: shot.samples - position]
        background[position : position + len(sound)] += sound * amplitude(sound_db)
        position += len(sound) + int(rng.integers(1, stage.rate))
    talk, marks = shot.talk(*shot.fold.speech.household(rng), name)
    tracks = {"household": (background + talk * amplitude(sound_db + 5), marks)}
    return Take(background, tracks, shot.fold_index)


def monologue(shot: Shot) -> Take | None:
    """One person in a quiet room. Their takes alternate between two halves of their utterances."""
    soloists = shot.cast.soloists[: max(shot.count // 4, 2 * FOLDS)]
    turn, index = divmod(shot.index, len(soloists))
    fold, clips = soloists[index]
    half = turn % min(len(clips), 2)
    room, noise, gain = shot.quiet_room()
    talk, (mark,) = shot.talk(clips[0].speaker, clips[half::2], room)
    mark = Mark(mark.windows, mark.speaker, room, sex=clips[0].sex, half=half)
    return Take(None, {"monologue": (noise + talk * gain, [mark])}, fold)


def words(shot: Shot) -> Take | None:
    if not shot.fold.words:
        return None
    stage, rng = shot.stage, shot.rng
    room, noise, gain = shot.quiet_room()
    said, marks = [], []
    for slot in range(SLOTS):
        clip = pick(shot.fold.words, rng)
        audio = stage.utterance(clip)
        at = round((_SLOT_WINDOW + 1 + rng.uniform(-0.3, 0.3)) * stage.hop)
        said.append(stage.around(audio, len(audio) // 2, _SLOT_HOPS * stage.hop, at))
        window = slot * _SLOT_HOPS + _SLOT_WINDOW
        marks.append(Mark([window], clip.speaker, room, word=clip.text.casefold()))
    speech = np.concatenate(said) * gain
    return Take(None, {"words": (noise[: len(speech)] + speech, marks)}, shot.fold_index)


Script = Callable[[Shot], Take | None]
"""Makes a take, or None where the fold lacks the clips for it."""
