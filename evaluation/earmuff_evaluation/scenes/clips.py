"""One clip over faint room noise, under each condition."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from earmuff.arrays import Audio
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.clips import EventClip, Response, SpeechClip
from earmuff_data.datasets.corpus import clip_audio
from earmuff_data.scenes.codecs import through_codec
from earmuff_data.scenes.levels import amplitude, level_db, loudest_second
from earmuff_data.scenes.noise import mains_hum, room_noise, whine
from earmuff_data.scenes.rooms import measured_response, reverberate, room_response
from earmuff_data.scenes.scene import Scene, Sound, generator
from earmuff_data.scenes.talk import talk_through
from earmuff_evaluation.scenes.cases import Case, Cases, Job, Material

SPEECH_DB = {"speech_-5_db": -5, "speech_+5_db": 5, "speech_0_db": 0}
MAIN_CONDITIONS = ("no_speech", *SPEECH_DB, "measured_room")
_OTHER_MARGIN_SECONDS = 4  # an `other` clip is also played whole, as a background
_NOISE_LOOP_SECONDS = 4


def clip_jobs(material: Material, seed: int, conditions: Collection[str] | None) -> Iterator[Job]:
    """Every clip under these conditions, or under all."""
    for clip, label in material.classes.items():
        rng = generator(seed, clip.source, clip.path.name)
        speech, room = material.speaker(rng), material.room(rng)
        yield partial(_clip_cases, clip, label, speech, room, material.rate, rng, conditions)


def faint_noise(sound_db: float, rate: int, rng: np.random.Generator) -> Audio:
    return room_noise(_NOISE_LOOP_SECONDS * rate, rate, min(-65, sound_db - 30), rng)


def _clip_cases(
    clip: EventClip,
    label: str,
    speech: Sequence[SpeechClip],
    room: Response | None,
    rate: int,
    rng: np.random.Generator,
    conditions: Collection[str] | None,
) -> Cases:
    audio, start = clip_audio(clip, rate), 1 + rng.uniform(0, HOP_SECONDS)
    if label == OTHER:
        loudest, margin = loudest_second(audio, rate), _OTHER_MARGIN_SECONDS * rate
        audio = audio[max(loudest.start - margin, 0) : loudest.stop + margin]
    loudest = loudest_second(audio, rate)
    db, middle = level_db(audio[loudest]), start + (loudest.start + loudest.stop) / 2 / rate
    seconds, sound = start + len(audio) / rate + 1, Sound(audio, start)
    noise = faint_noise(db, rate, rng)
    plain = Scene(rate, seconds, [sound], noise=noise, seed=int(rng.integers(2**63)))
    scenes = {"no_speech": plain}
    if speech:
        said = talk_through(speech, rate, seconds, middle, rng)
        for name, over in SPEECH_DB.items():
            scenes[name] = replace(plain, speech=[replace(said, db=db + over)])
    if room:
        response = measured_response(room, rate)
        scenes["measured_room"] = replace(plain, room=partial(reverberate, response=response))
    if conditions is None or not set(conditions) <= set(MAIN_CONDITIONS):
        scenes |= _spoilt(plain, noise, db, rng)
    for name, scene in scenes.items():
        if conditions is None or name in conditions:
            speaker = scene.speech[0].label if scene.speech else ""
            yield Case(name, label, clip.source, clip.dataset, speaker, moment=middle), scene


def _spoilt(plain: Scene, noise: Audio, db: float, rng: np.random.Generator) -> dict[str, Scene]:
    """What rooms, microphones and cameras do to a sound whose loudest second is at `db`."""
    rate = plain.sample_rate
    codec = partial(through_codec, sample_rate=rate)
    return {
        "quieter_20_db": replace(plain, sounds=[replace(plain.sounds[0], db=-20)]),
        "clipped": replace(plain, microphone=_overload),
        "room": replace(plain, room=partial(reverberate, response=room_response(rate, rng))),
        "steady_noise": replace(plain, noise=room_noise(len(noise), rate, db - 10, rng)),
        "hum": replace(plain, noise=noise + np.resize(mains_hum(rate, db - 10, rng), len(noise))),
        "whine": replace(plain, noise=noise + np.resize(whine(rate, db - 25, rng), len(noise))),
        "dc_offset": replace(plain, noise=noise + 0.03),
        "aac_8_khz": replace(plain, microphone=partial(codec, codec="aac")),
        "g711": replace(plain, microphone=partial(codec, codec="g711")),
    }


def _overload(audio: Audio) -> Audio:
    return (audio * (amplitude(12) / float(np.abs(audio).max()))).clip(-1, 1)
