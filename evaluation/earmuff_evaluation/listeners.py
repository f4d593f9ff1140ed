"""What hears the scenes: a bundle on a device and a cloud, or YAMNet as its peer."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earmuff.arrays import Floats
from earmuff.bundle import Bundle
from earmuff.embedder import Coder, stream_degradation
from earmuff.pipeline.classifier import class_scores, heard
from earmuff.pipeline.degradation import Degrade
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER
from earmuff_data.scenes.playback import encode
from earmuff_data.scenes.scene import Scene
from earmuff_evaluation.yamnet import CLASS_ROWS, open_yamnet, yamnet_scores

Named = NDArray[np.bool_]
"""(windows, labels): the classes that the cloud is told of."""

_YAMNET_THRESHOLD = 0.5


class Listener:
    """`lag_seconds` is how long after a window's end its code leaves the device."""

    def __init__(self, bundle: Bundle, degrade: Degrade = None) -> None:
        manifest = bundle.manifest
        self._bundle = replace(bundle)  # without its open sessions, to go to other processes
        self._degrade = degrade
        self.name, self.hash, self.labels = bundle.name, bundle.encoder_hash, bundle.labels
        self.degradation = str(stream_degradation(bundle, degrade))
        self.join_windows = [manifest.rule(label).join_windows for label in bundle.labels]
        self.lag_seconds = (manifest.delay_hops - 1 + manifest.discrete) * HOP_SECONDS

    def hear(self, scene: Scene) -> tuple[Floats, Named]:
        """Each label's score before any threshold, (windows, labels), and what is named."""
        bundle = self._bundle
        outputs = encode(scene, bundle, self._degrade)
        codes = Coder(bundle).push(outputs, last=True)
        scores = outputs if bundle.manifest.gated else class_scores(bundle, codes)
        return scores, heard(bundle, codes, scores)


class Yamnet(Listener):
    """YAMNet on undegraded audio, with a bundle's classes, windows and way of joining events."""

    def __init__(self, bundle: Bundle, path: Path) -> None:
        super().__init__(bundle, "none")
        open_yamnet(path)  # a wrong file fails now, not in a worker
        self.name, self.hash = "yamnet", hashlib.sha256(path.read_bytes()).hexdigest()
        self._path, self.lag_seconds = path.absolute(), 0

    def hear(self, scene: Scene) -> tuple[Floats, Named]:
        rows = yamnet_scores(self._path, scene.audio(), scene.sample_rate, HOP_SECONDS)
        columns = [rows[:, CLASS_ROWS.get(label, [])] for label in self.labels]
        scores = np.stack([column.max(axis=1, initial=0) for column in columns], axis=1)
        named = scores >= _YAMNET_THRESHOLD
        return scores, named | np.outer(~named.any(axis=1), np.equal(self.labels, OTHER))
