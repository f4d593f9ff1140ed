"""Plays a scene to a bundle as a device would hear it."""

import numpy as np
import soxr

from earmuff.arrays import Audio, Codes, Floats
from earmuff.bundle import Bundle
from earmuff.embedder import Embedder, EncoderStream, stream_degradation
from earmuff.pipeline.degradation import Degrade, StreamDegrader
from earmuff_data.outside import Outside
from earmuff_data.scenes.scene import Scene


def play(scene: Scene, bundle: Bundle, degrade: Degrade = None) -> Codes:
    """What leaves the device."""
    if isinstance(bundle, Outside):
        return encode(scene, bundle, degrade)
    return Embedder(bundle, degrade, scene.seed).push(_audio(scene, bundle), last=True)


def encode(scene: Scene, bundle: Bundle, degrade: Degrade = None) -> Floats:
    """The same before the gate: (windows, labels) of probabilities, or (windows, dim)."""
    return hear(scene, bundle, degrade)[0]


def hear(scene: Scene, bundle: Bundle, degrade: Degrade = None) -> tuple[Floats, Floats]:
    """That, and the encoder's hidden vectors."""
    rng = np.random.default_rng(scene.seed)
    degrader = StreamDegrader(stream_degradation(bundle, degrade), bundle.sample_rate, rng)
    audio = degrader.push(_audio(scene, bundle), last=True)
    if isinstance(bundle, Outside):
        return (embeddings := bundle.encode(audio)), embeddings
    return EncoderStream(bundle).hear(audio, last=True)


def _audio(scene: Scene, bundle: Bundle) -> Audio:
    if scene.sample_rate == bundle.sample_rate:
        return scene.audio()
    return soxr.resample(scene.audio(), scene.sample_rate, bundle.sample_rate)
