"""The scenes of the utility protocol: clips over room noise, speech alone, and empty rooms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from earmuff.arrays import Audio
from earmuff.pipeline.features import HOP_SECONDS, WINDOW_SECONDS
from earmuff_data.datasets.corpus import EventClip, SpeechClip, clip_audio
from earmuff_data.scenes.levels import amplitude, level_db, loudest_second
from earmuff_data.scenes.noise import mains_hum, room_noise
from earmuff_data.scenes.recordings import utterance
from earmuff_data.scenes.rooms import reverberate, room_response
from earmuff_data.scenes.scene import Scene, Sound, generator
from earmuff_data.scenes.talk import talk, talk_through

SPEECH_DB = {"speech_-5_db": -5, "speech_+5_db": 5, "speech_0_db": 0}
MAIN_CONDITIONS = ("no_speech", "speech_-5_db", "speech_+5_db")
_MOST_UTTERANCES, _UTTERANCES_PER_SCENE = 2000, 20


def clip_scenes(
    clip: EventClip, speech: Sequence[SpeechClip], rate: int, seed: int
) -> tuple[dict[str, Scene], int]:
    """A clip under each condition, and the window nearest its loudest second."""
    rng, audio = generator(seed, clip.source, clip.path.name), clip_audio(clip, rate)
    loudest, start = loudest_second(audio, rate), 1 + rng.uniform(0, HOP_SECONDS)
    db, middle = level_db(audio[loudest]), start + (loudest.start + loudest.stop) / 2 / rate
    seconds, sound = start + len(audio) / rate + 1, Sound(audio, start)
    noise = room_noise(round(seconds * rate), rate, min(-65, db - 30), rng)
    plain = Scene(rate, seconds, [sound], noise=noise, seed=int(rng.integers(2**63)))
    room, scenes = partial(reverberate, response=room_response(rate, rng)), {"no_speech": plain}
    if speech:
        speaker = speech[rng.integers(len(speech))].speaker
        said = talk_through([c for c in speech if c.speaker == speaker], rate, seconds, middle, rng)
        for name, over in SPEECH_DB.items():
            scenes[name] = replace(plain, speech=[replace(said, db=db + over)])
    scenes["quieter_20_db"] = replace(plain, sounds=[replace(sound, db=-20)])
    scenes["clipped"] = replace(plain, microphone=_overload)
    scenes["room"] = replace(plain, room=room)
    return scenes, round((middle - WINDOW_SECONDS / 2) / HOP_SECONDS)


def _overload(audio: Audio) -> Audio:
    return (audio * (amplitude(12) / float(np.abs(audio).max()))).clip(-1, 1)


def speech_scenes(
    clips: Sequence[SpeechClip], rate: int, seed: int, room: bool = False
) -> Iterator[tuple[Scene, bool]]:
    """People talking alone without a break, and whether their voice is raised."""
    turns = defaultdict(list)
    for index in generator(seed).permutation(len(clips))[:_MOST_UTTERANCES]:
        turns[clips[index].speaker, clips[index].raised].append(clips[index])
    for (speaker, raised), theirs in sorted(turns.items()):
        for first in range(0, len(theirs), _UTTERANCES_PER_SCENE):
            rng = generator(seed, speaker, raised, first)
            turn = theirs[first : first + _UTTERANCES_PER_SCENE]
            db = rng.uniform(-28, -15) if raised else rng.uniform(-43, -23)
            seconds = 1.05 * sum(len(utterance(clip, rate)) for clip in turn) / rate
            said = talk(turn, rate, (0, seconds), db, rng)
            noise = room_noise(8 * rate, rate, db - rng.uniform(17, 42), rng)
            scene = Scene(rate, seconds, (), said, noise, seed=int(rng.integers(2**63)))
            if room:
                scene = replace(scene, room=partial(reverberate, response=room_response(rate, rng)))
            yield scene, raised


def empty_rooms(rate: int, seed: int) -> Iterator[tuple[str, Scene]]:
    """Digital silence, mains hum at -60 to -30 dB, and room noise at -70 to -40 dB, by name."""
    rng, empty = generator(seed), Scene(rate, 15, seed=seed)
    yield "silence", empty
    for _ in range(12):
        yield "hum", replace(empty, noise=mains_hum(rate, rng.uniform(-60, -30), rng))
        noise = room_noise(15 * rate, rate, rng.uniform(-70, -40), rng)
        yield "room_noise", replace(empty, noise=noise)
