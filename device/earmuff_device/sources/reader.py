"""Live audio, read by a thread of its own so that a source that hangs can be reported."""

import queue
from collections.abc import Iterator
from typing import NamedTuple

from earmuff.arrays import Audio
from earmuff.audio.channels import PIECE_SECONDS
from earmuff.audio.files import mono_blocks, open_audio
from earmuff.audio.pcm import Pcm
from earmuff_device.clocks import LEAD_SECONDS, now
from earmuff_device.tasks import Task


class Block(NamedTuple):
    """Mono audio at the model's rate, when it came, and whether samples were lost before it."""

    audio: Audio
    arrival: float
    after_gap: bool = False


Blocks = Iterator[Block | None]
"""None says that a source without audio is still trying."""


class Reader:
    def __init__(self, blocks: Blocks) -> None:
        self.last_sign_of_life = now()
        self._queue: queue.Queue[Block | Exception] = queue.Queue(int(LEAD_SECONDS / PIECE_SECONDS))
        self.thread = Task(lambda: self._fill(blocks))

    def get(self, timeout: float) -> Block | None:
        """The next block if it comes in time. Raises the source's error, or EOFError at its end."""
        try:
            item = self._queue.get(timeout=timeout)
        except queue.Empty:
            return None
        if isinstance(item, Exception):
            raise item
        return item

    def _fill(self, blocks: Blocks) -> None:
        try:
            for block in blocks:
                self.last_sign_of_life = now()
                if block and (len(block.audio) or block.after_gap):
                    self._queue.put(block)
        except Exception as error:
            self._queue.put(error)
        else:
            self._queue.put(EOFError())


def pipe_blocks(source: str, sample_rate: int, channel: int | None, raw: Pcm | None) -> Blocks:
    with open_audio(source, raw, live=True) as opened:
        for audio in mono_blocks(opened, sample_rate, channel):
            yield Block(audio, now())
