"""The audio of the utility protocol: clips over room noise, speech alone, and empty rooms.

A scene depends only on its clips and its seed, so every model hears the same ones.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmuff.arrays import Audio
from earmuff.pipeline.features import HOP_SECONDS, WINDOW_SECONDS
from earmuff_data.datasets.corpus import EventClip, SpeechClip, clip_audio
from earmuff_data.scenes import acoustics

NOISE_DB = -65.0
NOISE_UNDER_CLIP_DB = 30.0
CLIPPED_PEAK_DB = 12.0
MAX_UTTERANCES = 2000
_UTTERANCES_PER_SCENE = 20
_BACKGROUNDS_PER_KIND = 12
_BACKGROUND_SECONDS = 15


@dataclass(frozen=True)
class Condition:
    """How a clip is played. `speech_db` is against the clip's loudest second."""

    speech_db: float | None = None
    gain_db: float = 0
    clipped: bool = False
    room: bool = False


CONDITIONS = {
    "no_speech": Condition(),
    "speech_-5_db": Condition(speech_db=-5),
    "speech_+5_db": Condition(speech_db=5),
    "speech_0_db": Condition(speech_db=0),
    "quieter_20_db": Condition(gain_db=-20),
    "clipped": Condition(clipped=True),
    "room": Condition(room=True),
}
MAIN_CONDITIONS = tuple(CONDITIONS)[:3]


class Voices:
    """Utterances, sorted by speaker."""

    def __init__(self, clips: Sequence[SpeechClip]) -> None:
        self.clips = list(clips)
        self.by_speaker: dict[str, list[SpeechClip]] = defaultdict(list)
        for clip in clips:
            self.by_speaker[clip.speaker].append(clip)


class EventScene:
    """One clip played whole, at its own level, with a second of faint room noise on each side.

    `window` is the index of the window nearest the clip's loudest second. All conditions share
    the noise, the speech and `degradation_seed`, so they differ in nothing else.
    """

    def __init__(self, clip: EventClip, voices: Voices, sample_rate: int, seed: int) -> None:
        rng = _generator(seed, clip.source, clip.path.name)
        noise_rng, self._room_rng, self._speech_rng = rng.spawn(3)
        self.degradation_seed = int(rng.integers(2**63))
        self._rate, self._voices = sample_rate, voices
        audio = clip_audio(clip, sample_rate)
        loudest = acoustics.loudest_second(audio, sample_rate)
        self._level_db = acoustics.level_db(audio[loudest])
        lead = round((1 + rng.uniform(0, HOP_SECONDS)) * sample_rate)
        self._event = np.pad(audio, (lead, sample_rate))
        self._middle = lead + (loudest.start + loudest.stop) // 2
        self.window = round((self._middle / sample_rate - WINDOW_SECONDS / 2) / HOP_SECONDS)
        noise_db = min(NOISE_DB, self._level_db - NOISE_UNDER_CLIP_DB)
        self._noise = acoustics.room_noise(len(self._event), sample_rate, noise_db, noise_rng)
        self._utterance = voices.clips[rng.integers(len(voices.clips))] if voices.clips else None
        self.speaker = self._utterance.speaker if self._utterance else ""

    def audio(self, condition: Condition) -> Audio:
        sound = self._event
        if condition.speech_db is not None:
            sound = sound + self._speech * acoustics.amplitude(self._level_db + condition.speech_db)
        if condition.room:
            sound = acoustics.reverberate(sound, self._room)
        sound = sound * acoustics.amplitude(condition.gain_db) + self._noise
        if condition.clipped:
            gain = acoustics.amplitude(CLIPPED_PEAK_DB) / float(np.abs(sound).max())
            sound = (sound * gain).clip(-1, 1)
        return sound

    @cached_property
    def _room(self) -> Audio:
        return acoustics.room_response(self._rate, self._room_rng)

    @cached_property
    def _speech(self) -> Audio:
        """One person talks throughout, at 0 dB and their loudest over the clip's loudest second."""
        if self._utterance is None:
            raise ValueError("a condition with speech needs voices")
        rng, theirs = self._speech_rng, self._voices.by_speaker[self.speaker]

        def talk(samples: int) -> Audio:
            pieces = [np.zeros(0, np.float32)]
            while sum(map(len, pieces)) < samples:
                pieces.append(_spoken(theirs[rng.integers(len(theirs))], self._rate, rng))
            return np.concatenate(pieces)

        centre = _spoken(self._utterance, self._rate, rng)
        loudest = acoustics.loudest_second(centre, self._rate)
        middle = (loudest.start + loudest.stop) // 2
        before = talk(self._middle - middle)
        after = talk(len(self._event) - self._middle - (len(centre) - middle))
        start = len(before) + middle - self._middle
        track = np.concatenate([before, centre, after])[start : start + len(self._event)]
        second = track[self._middle - self._rate // 2 : self._middle + self._rate // 2]
        return track * acoustics.amplitude(-max(acoustics.level_db(second), -20))


@dataclass(frozen=True)
class SpeechScene:
    audio: Audio
    speaker: str
    raised: bool
    degradation_seed: int


def speech_scenes(
    clips: Sequence[SpeechClip], sample_rate: int, seed: int, room: bool = False
) -> Iterator[SpeechScene]:
    """People talking alone without a break, 20 to 45 dB over room noise.

    Each utterance is played once; of a larger set, a sample of `MAX_UTTERANCES`.
    """
    turns = defaultdict(list)
    for index in _generator(seed).permutation(len(clips))[:MAX_UTTERANCES]:
        turns[clips[index].speaker, clips[index].raised].append(clips[index])
    for (speaker, raised), utterances in sorted(turns.items()):
        for first in range(0, len(utterances), _UTTERANCES_PER_SCENE):
            rng = _generator(seed, speaker, str(raised), str(first))
            turn = utterances[first : first + _UTTERANCES_PER_SCENE]
            level_db = rng.uniform(-25, -12) if raised else rng.uniform(-40, -20)
            audio = np.concatenate([_spoken(clip, sample_rate, rng) for clip in turn])
            audio *= acoustics.amplitude(level_db)
            noise_db = level_db - rng.uniform(20, 45)
            noise = acoustics.room_noise(len(audio), sample_rate, noise_db, rng)
            degradation_seed = int(rng.integers(2**63))
            if room:
                audio = acoustics.reverberate(audio, acoustics.room_response(sample_rate, rng))
            yield SpeechScene(audio + noise, speaker, raised, degradation_seed)


def empty_rooms(sample_rate: int, seed: int) -> Iterator[tuple[str, Audio]]:
    """Digital silence, mains hum at -60 to -30 dB, and room noise at -70 to -40 dB, by name."""
    rng, samples = _generator(seed), _BACKGROUND_SECONDS * sample_rate
    yield "silence", np.zeros(samples, np.float32)
    for _ in range(_BACKGROUNDS_PER_KIND):
        yield "hum", _hum(sample_rate, rng.uniform(-60, -30), rng)
        yield "room_noise", acoustics.room_noise(samples, sample_rate, rng.uniform(-70, -40), rng)


def _hum(sample_rate: int, db: float, rng: np.random.Generator) -> Audio:
    harmonics = np.arange(1, rng.integers(2, 12))
    phases = 2 * np.pi * np.outer(np.arange(sample_rate) / sample_rate, harmonics)
    waves = np.sin(phases * rng.choice([50, 60]) + rng.uniform(0, 2 * np.pi, len(harmonics)))
    second = (waves @ (rng.uniform(0.2, 1, len(harmonics)) / harmonics)).astype(np.float32)
    return np.tile(acoustics.at_level(second, sample_rate, db), _BACKGROUND_SECONDS)


def _spoken(clip: SpeechClip, sample_rate: int, rng: np.random.Generator) -> Audio:
    """An utterance whose loudest second is at 0 dB, with a breath in place of its silent ends."""
    audio = acoustics.trim(clip_audio(clip, sample_rate), sample_rate)
    pause = round(rng.uniform(0.05, 0.3) * sample_rate)
    return np.pad(acoustics.at_level(audio, sample_rate, 0), (0, pause))


def _generator(seed: int, *names: str) -> np.random.Generator:
    return np.random.default_rng([seed, *(zlib.crc32(ascii(name).encode()) for name in names)])
