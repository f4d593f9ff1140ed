"""Records for `earmuff teach --mic`, into locked memory and nowhere else."""

import threading
from contextlib import closing, nullcontext, suppress

import numpy as np

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError
from earmuff_device.service import lock_memory
from earmuff_device.sources.microphone import microphone_blocks
from earmuff_device.sources.microphone_names import find_microphone
from earmuff_device.view import FLOOR_DB, level_db, level_meter, on_screen


def record(name: str, sample_rate: int, channel: int | None, seconds: float, show: bool) -> Audio:
    """For `seconds`, or until Ctrl-C."""
    microphone, kept, samples, db = find_microphone(name), [np.zeros(0, np.float32)], 0, FLOOR_DB
    lock_memory()

    def lines() -> list[str]:
        return [f"{level_meter(db)}  {samples / sample_rate:.0f} of {seconds:g} s"]

    blocks = microphone_blocks(microphone, sample_rate, channel, threading.Event())
    with suppress(KeyboardInterrupt), closing(blocks), on_screen(lines) if show else nullcontext():  # type: ignore[type-var]
        for block in blocks:
            if not block:
                raise EarmuffError(f"the microphone {microphone.name} stopped; record again")
            kept.append(block.audio)
            db = level_db(block.audio) if len(block.audio) else db
            if (samples := samples + len(block.audio)) >= seconds * sample_rate:
                break
    return np.concatenate(kept)
