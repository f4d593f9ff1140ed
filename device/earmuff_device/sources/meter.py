"""The level meter of `earmuff mics`."""

import math
import queue
from contextlib import nullcontext, suppress

from earmuff.errors import EarmuffError
from earmuff_device.clocks import now
from earmuff_device.sources.microphone import open_microphone
from earmuff_device.sources.microphone_names import Microphone
from earmuff_device.view import FLOOR_DB, level_db, level_meter, on_screen

_SILENT_SECONDS = 5.0


def watch_levels(microphone: Microphone, seconds: float | None, show: bool) -> list[float]:
    """Listen for `seconds` or until Ctrl-C, and return each channel's loudest level in dBFS."""
    levels = loudest = [FLOOR_DB] * microphone.channels

    def lines() -> list[str]:
        meters = [f"channel {i}  {level_meter(db)}" for i, db in enumerate(levels, 1)]
        return ["", f"{microphone.name} (Ctrl-C to end)", *meters]

    with (
        suppress(KeyboardInterrupt),
        open_microphone(microphone) as (_, captured),
        on_screen(lines) if show else nullcontext(),
    ):
        end = now() + (seconds or math.inf)
        while now() < end:
            try:
                item = captured.get(timeout=_SILENT_SECONDS)
            except queue.Empty:
                raise EarmuffError(
                    f"the microphone {microphone.name} gives no samples; plug it in again"
                ) from None
            levels = [level_db(channel) for channel in item[0].T] if item else levels
            loudest = list(map(max, loudest, levels))
    return loudest
