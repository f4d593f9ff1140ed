"""PortAudio, which all of a process's microphones share, and which lists them only as it starts."""

import json
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from earmuff.errors import EarmuffError

LOCK = threading.RLock()
"""Hold it from looking a microphone up until it is open, since a restart changes the numbers."""

OPEN: dict[Any, Callable[[], None]] = {}
"""Each open stream, and what tells its reader that a restart has closed it."""

_LIST = (
    "import json, sounddevice as s;"
    "print(json.dumps([d['name'] for d in s.query_devices() if d['max_input_channels']]))"
)
_LIST_SECONDS = 20


def portaudio() -> Any:
    """The module sounddevice, with PortAudio started."""
    with LOCK:
        try:
            import sounddevice

            if not sounddevice._initialized:
                sounddevice._initialize()
        except OSError as error:
            raise EarmuffError(
                "a microphone needs the PortAudio library;"
                " install it: sudo apt install libportaudio2"
            ) from error
        except Exception as error:  # a PortAudioError, which a failed import leaves no way to name
            raise EarmuffError(
                f"PortAudio cannot start ({error}); start the sound server, PipeWire or PulseAudio"
            ) from error
        return sounddevice


def look_again() -> None:
    """Restart PortAudio. That interrupts open streams, so then only for a new microphone."""
    audio = portaudio()
    if OPEN and not _has_news(audio):
        return
    with LOCK:
        while OPEN:
            stream, interrupt = OPEN.popitem()
            stream.close()
            interrupt()
        portaudio()._terminate()
        portaudio()


def _has_news(audio: Any) -> bool:
    with LOCK:
        known = {found["name"] for found in audio.query_devices() if found["max_input_channels"]}
    with suppress(subprocess.SubprocessError):
        command = [sys.executable, "-P", "-c", _LIST]
        listed = subprocess.run(command, capture_output=True, check=True, timeout=_LIST_SECONDS)
        return not known.issuperset(json.loads(listed.stdout))
    return False
