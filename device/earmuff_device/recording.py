"""One run of audio on its way to numbered, stamped windows."""

import os

import numpy as np

from earmuff.arrays import Audio
from earmuff.embedder import Embedder
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_device.settings import Settings
from earmuff_device.spool.outbox import Stamped
from earmuff_device.view import Monitor
from earmuff_protos.v1.ingest_pb2 import FLAG_LAST, FLAG_NONE

HOP_US = round(HOP_SECONDS * 1e6)


def new_identity() -> bytes:
    """Random, because anything derived from the audio or its file would tell the cloud of it."""
    return os.urandom(16)


class Recording:
    """`start_us` is when the first sample came: on `now()` if live, else since the Unix epoch."""

    def __init__(
        self, settings: Settings, identity: bytes, start_us: int, monitor: Monitor | None
    ) -> None:
        self.start_us = start_us
        self.windows = 0
        self._identity = identity
        self._live = settings.live
        self._embedder = Embedder(settings.bundle, settings.degrade, only=settings.only)
        self._monitor = monitor

    def push(self, audio: Audio, last: bool = False) -> list[Stamped]:
        if self._monitor:
            self._monitor.hear(audio, heard := self._embedder.hear(audio, last))
            codes = heard.codes
        else:
            codes = self._embedder.push(audio, last)
        first, self.windows = self.windows, self.windows + len(codes)
        return [
            Stamped(
                self._identity,
                index,
                self.start_us + index * HOP_US,
                FLAG_LAST if last and index == self.windows - 1 else FLAG_NONE,
                code.tobytes(),
                self._live,
            )
            for index, code in enumerate(codes, first)
        ]

    def end(self) -> list[Stamped]:
        return self.push(np.zeros(0, np.float32), last=True)
