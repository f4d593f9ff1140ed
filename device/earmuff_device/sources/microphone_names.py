"""Microphones, chosen by name, since their numbers change."""

import re
import sys
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from earmuff.errors import EarmuffError
from earmuff_device.sources.portaudio import LOCK, look_again, portaudio

DEFAULT = "default"
_CARD_NUMBER = re.compile(r" \((?:plug)?hw:\d+,\d+\)$")  # it changes from one boot to the next
_VIRTUAL_CHANNELS = 32  # ALSA's plugins offer this many or more, whatever is behind them


@dataclass(frozen=True)
class Microphone:
    index: int
    full_name: str
    sample_rate: int
    channels: int
    is_default: bool
    has_twin: bool = False
    """Only the card's number tells it from another."""

    @property
    def name(self) -> str:
        return _CARD_NUMBER.sub("", self.full_name)

    def __str__(self) -> str:
        return f"{self.full_name} ({self.sample_rate} Hz, {self.channels} ch)"


def list_microphones() -> list[Microphone]:
    with LOCK:
        audio = portaudio()
        default, inputs = audio.default.device[0], audio.query_devices()
        inputs = [found for found in inputs if found["max_input_channels"]]
        if sys.platform == "win32":  # which lists each one under up to four interfaces
            inputs = [found for found in inputs if found["hostapi"] == audio.default.hostapi]
    names = Counter(_CARD_NUMBER.sub("", found["name"]) for found in inputs)
    return [
        Microphone(
            found["index"],
            found["name"],
            round(found["default_samplerate"]),
            _native_channels(found["name"], found["max_input_channels"]),
            found["index"] == default,
            names[_CARD_NUMBER.sub("", found["name"])] > 1,
        )
        for found in inputs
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
            " and check that this user may record (on Linux, the audio group)"
        )
    names = ", ".join(repr(m.full_name) for m in found or microphones)
    problem = "several microphones match" if found else "no microphone matches"
    raise EarmuffError(f"{problem} {wanted!r}; choose from {names}")


def find_microphone(wanted: str) -> Microphone:
    """It may have been plugged in since the other sources started."""
    with suppress(EarmuffError):
        return choose_microphone(wanted, list_microphones())
    look_again()
    return choose_microphone(wanted, list_microphones())


def as_listed(wanted: Microphone) -> Microphone:
    """The same microphone and no other."""
    same = [m for m in list_microphones() if m.name == wanted.name]
    found = [m for m in same if m.full_name == wanted.full_name]
    if not found and (wanted.has_twin or not same):
        raise EarmuffError(f"the microphone {wanted.name} is gone; plug it back in")
    return (found or same)[0]
