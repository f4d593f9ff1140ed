"""A microphone's audio, at its own rate and channels, for as long as it can be found again."""

import logging
import queue
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from earmuff.arrays import Floats
from earmuff.audio.channels import MonoStream
from earmuff.errors import EarmuffError
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_device.clocks import next_tick, now
from earmuff_device.sources.microphone_names import Microphone, as_listed
from earmuff_device.sources.portaudio import LOCK, OPEN, look_again, portaudio
from earmuff_device.sources.reader import Block, Blocks

log = logging.getLogger(__name__)

_BLOCK_SECONDS = HOP_SECONDS  # waking costs more than the work does
# The first block is cut to what the resampler holds back. Each hop then ends just inside a block,
# where it would otherwise wait a whole block for its last samples.
_FIRST_BLOCK_SECONDS = 0.06
_QUEUE_BLOCKS = 10
_SILENT_SECONDS, _RETRY_SECONDS = 2.0, 1.0


Captured = tuple[Floats, float, bool]
"""(frames, channels), when they came, and whether samples were lost before them."""


@contextmanager
def open_microphone(
    wanted: Microphone,
) -> Iterator[tuple[Microphone, queue.Queue[Captured | None]]]:
    """Its present listing, and its audio. None says that a restart of PortAudio has closed it."""
    captured: queue.Queue[Captured | None] = queue.Queue()
    lost = False

    def take(frames: Floats, count: int, times: Any, status: Any) -> None:
        nonlocal lost
        if captured.qsize() >= _QUEUE_BLOCKS:
            lost = True
        else:
            captured.put((frames.copy(), now(), lost or status.input_overflow))
            lost = False

    with LOCK, ExitStack() as unless_started:
        audio, microphone = portaudio(), as_listed(wanted)
        try:
            stream = audio.InputStream(
                device=microphone.index,
                samplerate=microphone.sample_rate,
                channels=microphone.channels,
                blocksize=round(microphone.sample_rate * _BLOCK_SECONDS),
                latency=2 * _BLOCK_SECONDS,  # room before an overflow; it delays nothing
                dtype="float32",
                callback=take,
            )
            unless_started.callback(stream.close)
            stream.start()
        except audio.PortAudioError as error:
            raise EarmuffError(
                f"cannot open the microphone {microphone.name}: {error.args[0]};"
                " close programs that hold it, or choose another from `earmuff mics`"
            ) from error
        unless_started.pop_all()
        OPEN[stream] = lambda: captured.put(None)
    try:
        yield microphone, captured
    finally:
        with LOCK:
            if OPEN.pop(stream, None):
                stream.close()


def microphone_blocks(
    wanted: Microphone,
    sample_rate: int,
    channel: int | None,
    stop: threading.Event,
    alone: bool = True,
) -> Blocks:
    """Audio until `stop`. Once it has been opened, a microphone that fails is tried for ever.

    Unless it is `alone`, each block waits for the tick on which the other sources are heard.
    """
    opened, failed, reported = False, False, ""
    while not stop.is_set():
        try:
            if failed:
                look_again()
            with open_microphone(wanted) as (microphone, captured):
                mono = _mono_stream(microphone, sample_rate, channel)
                reopened, opened, failed = opened, True, False
                start = -round(microphone.sample_rate * _FIRST_BLOCK_SECONDS)
                while not stop.is_set() and (item := captured.get(timeout=_SILENT_SECONDS)):
                    frames, arrival, lost = item
                    if not alone:
                        arrival = next_tick(arrival, HOP_SECONDS)
                        stop.wait(arrival - now())
                    yield Block(mono.push(frames[start:]), arrival, lost or reopened)
                    start, reopened, reported = 0, False, ""
        except (EarmuffError, queue.Empty) as error:
            if not opened:
                raise
            problem = str(error) or f"the microphone {wanted.name} stopped delivering"
            if problem != reported:
                log.warning("%s; trying again", problem)
            failed, reported = True, problem
            yield None
            stop.wait(_RETRY_SECONDS)


def _mono_stream(microphone: Microphone, sample_rate: int, channel: int | None) -> MonoStream:
    try:
        return MonoStream(microphone.sample_rate, microphone.channels, sample_rate, channel)
    except EarmuffError as error:
        raise EarmuffError(f"the microphone {microphone.name} {error}") from error
