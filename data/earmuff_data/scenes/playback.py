"""Plays a scene to a bundle as a device would hear it."""

import numpy as np
import soxr

from earmuff.arrays import Audio, Codes, Floats
from earmuff.bundle import Bundle
from earmuff.embedder import Embedder, EncoderStream, stream_degradation
from earmuff.pipeline.degradation import Degradation, Method, StreamDegrader
from earmuff_data.scenes.scene import Scene


def play(scene: Scene, bundle: Bundle, degrade: Method | Degradation | None = None) -> Codes:
    """What leaves the device."""
    return Embedder(bundle, degrade, scene.seed).push(_audio(scene, bundle), last=True)


def encode(scene: Scene, bundle: Bundle, degrade: Method | Degradation | None = None) -> Floats:
    """The same before the gate: (windows, labels) of probabilities, or (windows, dim)."""
    return hear(scene, bundle, degrade)[0]


def hear(
    scene: Scene, bundle: Bundle, degrade: Method | Degradation | None = None
) -> tuple[Floats, Floats]:
    """That, and the encoder's hidden vectors."""
    rng = np.random.default_rng(scene.seed)
    degrader = StreamDegrader(stream_degradation(bundle, degrade), bundle.sample_rate, rng)
    return EncoderStream(bundle).hear(degrader.push(_audio(scene, bundle), last=True), last=True)


def _audio(scene: Scene, bundle: Bundle) -> Audio:
    if scene.sample_rate == bundle.sample_rate:
        return scene.audio()
    return soxr.resample(scene.audio(), scene.sample_rate, bundle.sample_rate)
