"""A camera's sound over RTSP or HTTP, played on this machine's clock.

Some cameras send nothing while the room is quiet. If the device waited for them, its messages
would show when someone speaks. So audio is handed on at a fixed tick, and zeros fill the gaps.
A tick is a hop, and all cameras share it: waking a processor costs more than the work does.
"""

import logging
import math
import threading
import time
from collections import deque
from contextlib import suppress
from itertools import cycle
from urllib.parse import urlsplit

import numpy as np

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError
from earmuff.pipeline.features import HOP_SECONDS
from earmuff_device.clocks import next_tick, now
from earmuff_device.sources.reader import Block, Blocks
from earmuff_device.tasks import Task

log = logging.getLogger(__name__)

FILL_SECONDS = 30.0
"""The longest gap that is filled. A camera that is silent for longer has stalled."""

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_OPTIONS = {
    "rtsp_transport": "tcp",
    "allowed_media_types": "audio",
    "analyzeduration": "1000000",
    "protocol_whitelist": "rtsp,rtsps,rtp,http,https,tcp,tls,crypto",
    "http_proxy": "",  # or FFmpeg would obey the environment's
}
_OPEN_SECONDS = 10.0
_RETRY_SECONDS, _DENIED_SECONDS = 1.0, 30.0  # cameras lock out those who keep guessing
_CAUGHT_UP_SECONDS, _EARLY_SECONDS, _TURN_SECONDS = 0.003, 0.04, 0.002
_MOST_SECONDS = 20.0
_IN_HAND_SECONDS, _SPARE_SECONDS = 0.25, 0.9
_REVIEW_TICKS = 10
_ASLEEP_SECONDS = 3.0


def camera_name(url: str) -> str:
    """Its scheme, host and port: some cameras take their password in the path or the query."""
    with suppress(ValueError):
        parts = urlsplit(url)
        # A raw / ? or # in a password would make a host of what comes before it.
        whole = url.count("@") == parts.netloc.count("@")
        if parts.scheme in _SCHEMES and parts.hostname and parts.port != 0 and whole:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    raise EarmuffError(
        "--camera takes rtsp://USER:PASSWORD@HOST/PATH, or rtsps, http or https;"
        " in a password write @ / ? # [ ] as %40 %2F %3F %23 %5B %5D"
    )


class JitterBuffer:
    """Takes audio as it has come, and gives a tick's worth on each tick."""

    def __init__(self, sample_rate: int) -> None:
        self._rate, self._tick = sample_rate, round(sample_rate * HOP_SECONDS)
        self._held: Audio = np.zeros(0, np.float32)
        self._playing = False
        self._spare: deque[int] = deque([0], _REVIEW_TICKS)
        self.heard_at = -math.inf

    @property
    def seconds(self) -> float:
        return len(self._held) / self._rate

    def put(self, audio: Audio) -> None:
        self._held = np.concatenate([self._held, audio])
        self.heard_at = now()

    def take(self) -> Audio:
        """After a gap, some is kept in hand. What a slow network heaped up goes faster."""
        held = self._held
        start = self._tick + round(_IN_HAND_SECONDS * self._rate)
        if not self._playing and 0 < len(held) < start:
            held = np.pad(held, (start - len(held), 0))
        behind = min(self._spare) > _SPARE_SECONDS * self._rate
        wanted = self._tick * 2 if behind else self._tick
        audio, self._held = held[:wanted], held[wanted:]
        self._playing = len(audio) == wanted
        self._spare.append(len(self._held))
        return audio if len(audio) == wanted else np.pad(audio, (0, wanted - len(audio)))


class _Naps:
    """Waking for each packet costs more than decoding it. So a receiver that has caught up sleeps
    until just before the next tick, but in all for no longer than the audio that it has read.

    Receivers wake in turn, since those that read at once pass Python's lock to and fro.
    """

    _turns = cycle(range(8))

    def __init__(self) -> None:
        self._asked, self._read = now(), 0.0
        self._early = _EARLY_SECONDS + next(self._turns) * _TURN_SECONDS

    def after_frame(self, seconds: float) -> None:
        self._read = min(self._read + seconds, 2 * HOP_SECONDS)
        if (came := now()) - self._asked > _CAUGHT_UP_SECONDS:
            time.sleep(nap := min(self._read, -(came + self._early) % HOP_SECONDS))
            self._read -= nap
        self._asked = now()


def camera_blocks(url: str, sample_rate: int, channel: int | None, stop: threading.Event) -> Blocks:
    """Audio until `stop`, over as many connections as that takes."""
    import av

    from earmuff.audio.decoder import LiveDecoder

    def waiting() -> float:
        return decoder.seconds + buffer.seconds

    def receive() -> None:
        patience = (_OPEN_SECONDS, FILL_SECONDS)
        with av.open(url, options=_OPTIONS, timeout=patience, metadata_errors="ignore") as stream:
            naps = _Naps()
            for seconds in decoder.read(stream):
                naps.after_frame(seconds)
                while waiting() > _MOST_SECONDS and not stop.wait(HOP_SECONDS):
                    pass
                if stop.is_set():
                    return

    played, gap, reported = False, False, ""
    while not stop.is_set():
        buffer, due = JitterBuffer(sample_rate), next_tick(now(), HOP_SECONDS)
        decoder = LiveDecoder(sample_rate, channel)
        receiving = Task(receive)
        while (not receiving.done or waiting()) and not stop.wait(due - now()):
            for audio in decoder.take():
                buffer.put(audio)
            if now() - due > _ASLEEP_SECONDS:
                due, gap = next_tick(now(), HOP_SECONDS) - HOP_SECONDS, played
            if buffer.seconds or now() - buffer.heard_at < FILL_SECONDS:
                yield Block(buffer.take(), due, gap)
                played, gap, reported = True, False, ""
            else:
                gap = played
            due += HOP_SECONDS
        error, gap = receiving.error, played
        if isinstance(error, av.ExitError):
            problem = "sends nothing; check its network, and turn off its silence suppression"
        elif isinstance(error, av.FFmpegError):  # whose whole text holds the URL
            problem = f"cannot be read ({error.strerror}); check the URL and its password"
        elif isinstance(error, EarmuffError | None):
            problem = str(error or "has ended its stream")
        else:
            raise error
        if problem != reported and not stop.is_set():
            log.warning("the camera %s %s; trying again", camera_name(url), problem)
        reported = problem
        denied = isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError)
        stop.wait(_DENIED_SECONDS if denied else _RETRY_SECONDS)
