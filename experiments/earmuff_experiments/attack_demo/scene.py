"""The demo's scene: people take turns to speak in a quiet room, while sounds come and go."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, SpeechClip
from earmuff_data.scenes.noise import room_noise
from earmuff_data.scenes.recordings import excerpt
from earmuff_data.scenes.scene import Scene, Sound
from earmuff_data.scenes.talk import talk
from earmuff_experiments import synthetic

RATE = synthetic.SAMPLE_RATE
_VOICES = Path(__file__).parent / "voices"
_NOISE_DB, _SOUND_DB, _SPEECH_DB = -58, (-29, -23), (-34, -24)


def make_scene(corpus: Corpus | None, labels: Sequence[str], minutes: int, seed: int) -> Scene:
    """With a corpus, from its `val` split. Speech and sounds are timed independently."""
    rng, last = np.random.default_rng(seed), minutes * 60 - 1
    supply: Iterator[tuple[str, Audio]]
    if corpus is None:
        paths = sorted(_VOICES.glob("*.opus"))
        speech = [SpeechClip(path, "synthetic", path.stem.split("-")[0], "val") for path in paths]
        supply = ((s.label, s.audio(rng.uniform(0.9, 1.1))) for s in cycle(synthetic.SOUNDS))
    else:
        speech = list(corpus.split("val").speech)
        supply = _recorded_sounds(corpus.split("val"), labels, rng)
    speakers = rng.permutation(sorted({clip.speaker for clip in speech})).tolist()
    if len(speakers) < 2:
        raise EarmuffError("the demo needs two or more speakers in the val split; add more --data")
    sounds, time = [], 2.0
    while time < last:
        label, audio = next(supply)
        sounds.append(Sound(audio, time, rng.uniform(*_SOUND_DB), label))
        time += len(audio) / RATE + rng.uniform(5, 20)
    said, time = list[Sound](), 9.0
    for speaker in cycle(speakers):
        if time >= last:
            break
        theirs = [clip for clip in speech if clip.speaker == speaker]
        said += talk(theirs, RATE, (time, min(time + 4, last)), rng.uniform(*_SPEECH_DB), rng, 0)
        time += (said[-1].start + len(said[-1].audio) / RATE - time) * rng.uniform(1.6, 2.6)
    return Scene(RATE, minutes * 60, sounds, said, room_noise(8 * RATE, RATE, _NOISE_DB, rng))


def _recorded_sounds(
    corpus: Corpus, labels: Sequence[str], rng: np.random.Generator
) -> Iterator[tuple[str, Audio]]:
    classes = {clip: class_of(clip.label, labels) or OTHER for clip in corpus.events}
    names = sorted(set(classes.values()) - {OTHER})
    if not names:
        raise EarmuffError("the val split has no sound of the models' classes; add more --data")
    while True:
        for name in rng.permutation(names).tolist():
            clips = [clip for clip, label in classes.items() if label == name]
            yield name, np.trim_zeros(excerpt(clips[rng.integers(len(clips))], RATE)[0])
