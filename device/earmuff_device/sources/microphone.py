"""Microphones, chosen by name and opened at their own rate, through PortAudio."""

import logging
import queue
import re
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

from earmuff.arrays import Floats
from earmuff.audio.channels import MonoStream
from earmuff.errors import EarmuffError
from earmuff_device.clocks import now
from earmuff_device.sources.reader import Block, Blocks

log = logging.getLogger(__name__)

DEFAULT = "default"
_CARD_NUMBER = re.compile(r" \((?:plug)?hw:\d+,\d+\)$")  # it changes from one boot to the next
_VIRTUAL_CHANNELS = 32  # ALSA's plugins offer this many or more, whatever is behind them
_BLOCK_SECONDS = 0.25  # waking costs more than the work does
# The first block is cut to what the resampler holds back. Each hop then ends just inside a block,
# where it would otherwise wait a whole block for its last samples.
_FIRST_BLOCK_SECONDS = 0.06
_QUEUE_BLOCKS = 20
_SILENT_SECONDS, _RETRY_SECONDS = 2.0, 1.0


@dataclass(frozen=True)
class Microphone:
    index: int
    full_name: str
    sample_rate: int
    channels: int
    is_default: bool

    @property
    def name(self) -> str:
        return _CARD_NUMBER.sub("", self.full_name)

    def __str__(self) -> str:
        return f"{self.full_name} ({self.sample_rate} Hz, {self.channels} ch)"


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise EarmuffError(
            "a microphone needs the PortAudio library; install it: sudo apt install libportaudio2"
        ) from error
    return sounddevice


def list_microphones() -> list[Microphone]:
    audio = _portaudio()
    default = audio.default.device[0]
    return [
        Microphone(
            found["index"],
            found["name"],
            round(found["default_samplerate"]),
            _native_channels(found["name"], found["max_input_channels"]),
            found["index"] == default,
        )
        for found in audio.query_devices()
        if found["max_input_channels"]
    ]


def _native_channels(name: str, offered: int) -> int:
    return offered if offered < _VIRTUAL_CHANNELS or _CARD_NUMBER.search(name) else 2


def choose_microphone(wanted: str, microphones: list[Microphone]) -> Microphone:
    """By its whole name, or by a part that only one has, in any letter case."""
    text = wanted.strip().casefold()
    found = [m for m in microphones if text in (m.name.casefold(), m.full_name.casefold())]
    if not found and text == DEFAULT:
        found = [m for m in microphones if m.is_default] or microphones
    found = found or [m for m in microphones if text in m.full_name.casefold()]
    if len(found) == 1:
        return found[0]
    if not microphones:
        raise EarmuffError(
            "no microphone found; plug one in, close programs that hold it,"
            " and check that this user is in the audio group"
        )
    names = ", ".join(repr(m.full_name) for m in found or microphones)
    problem = "several microphones match" if found else "no microphone matches"
    raise EarmuffError(f"{problem} {wanted!r}; choose from {names}")


Captured = tuple[Floats, float, bool]
"""(frames, channels), when they came, and whether samples were lost before them."""


@contextmanager
def open_microphone(microphone: Microphone) -> Iterator[queue.Queue[Captured]]:
    audio = _portaudio()
    captured: queue.Queue[Captured] = queue.Queue(_QUEUE_BLOCKS)
    lost = False

    def take(frames: Floats, count: int, times: Any, status: Any) -> None:
        nonlocal lost
        try:
            captured.put_nowait((frames.copy(), now(), lost or status.input_overflow))
            lost = False
        except queue.Full:
            lost = True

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
        with closing(stream):
            stream.start()
            yield captured
    except audio.PortAudioError as error:
        raise EarmuffError(
            f"cannot open the microphone {microphone.name}: {error.args[0]};"
            " close programs that hold it, or choose another from `earmuff mics`"
        ) from error


def microphone_blocks(
    first: Microphone, sample_rate: int, channel: int | None, stop: threading.Event
) -> Blocks:
    """Audio until `stop`. Once it has been opened, a microphone that fails is tried for ever."""
    microphone, opened, reported = first, False, ""
    while not stop.is_set():
        try:
            if opened:
                microphone = _find_again(first)
            mono = _mono_stream(microphone, sample_rate, channel)
            with open_microphone(microphone) as captured:
                reopened, opened = opened, True
                start = -round(microphone.sample_rate * _FIRST_BLOCK_SECONDS)
                while not stop.is_set():
                    frames, arrival, lost = captured.get(timeout=_SILENT_SECONDS)
                    yield Block(mono.push(frames[start:]), arrival, lost or reopened)
                    start, reopened, reported = 0, False, ""
        except (EarmuffError, queue.Empty) as error:
            if not opened:
                raise
            problem = str(error) or f"the microphone {microphone.name} stopped delivering"
            if problem != reported:
                log.warning("%s; trying again", problem)
            reported = problem
            yield None
            stop.wait(_RETRY_SECONDS)


def _mono_stream(microphone: Microphone, sample_rate: int, channel: int | None) -> MonoStream:
    try:
        return MonoStream(microphone.sample_rate, microphone.channels, sample_rate, channel)
    except EarmuffError as error:
        raise EarmuffError(f"the microphone {microphone.name} {error}") from error


def _find_again(lost: Microphone) -> Microphone:
    """The same microphone and no other. PortAudio lists devices only as it starts."""
    audio = _portaudio()
    audio._terminate()
    audio._initialize()
    same = [m for m in list_microphones() if m.name == lost.name]
    if not same:
        raise EarmuffError(f"the microphone {lost.name} is gone; plug it back in")
    return next((m for m in same if m.full_name == lost.full_name), same[0])
