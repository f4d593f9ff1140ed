"""FFmpeg's decoders, through PyAV. Import this module late: a microphone or a WAV needs none."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from operator import itemgetter

import av
import numpy as np
from av.container import InputContainer

from earmuff.arrays import Audio, Floats
from earmuff.audio.channels import MonoStream, Opened, check_layout
from earmuff.errors import EarmuffError

BlockFrames = Callable[[int, int], int]
"""The frames in a block, from the sample rate and the channels."""


class LiveDecoder:
    """A camera's sound. One thread reads its small frames, and another takes many at once."""

    def __init__(self, sample_rate: int, channel: int | None) -> None:
        self._rate, self._channel = sample_rate, channel
        self._frames: deque[tuple[MonoStream, av.AudioFrame]] = deque()
        self._read = self._taken = 0.0

    @property
    def seconds(self) -> float:
        """How much waits to be taken."""
        return self._read - self._taken if self._frames else 0.0

    def read(self, container: InputContainer) -> Iterator[float]:
        """Yields each frame's seconds. A packet that cannot be decoded is dropped."""
        packets = container.demux(sound_tracks(container)[0])
        frames = chain.from_iterable(filter(None, map(decode_packet, packets)))
        for (rate, channels, *_), run in groupby(frames, _layout):
            mono = MonoStream(rate, channels, self._rate, self._channel)
            for frame in run:
                self._read += (seconds := frame.samples / rate)
                self._frames.append((mono, frame))
                yield seconds

    def take(self) -> Iterator[Audio]:
        fresh = [self._frames.popleft() for _ in range(len(self._frames))]
        for mono, run in groupby(fresh, itemgetter(0)):
            frames = [frame for _, frame in run]
            samples = sum(frame.samples for frame in frames)
            self._taken += samples / frames[0].sample_rate
            yield from map(mono.push, _blocks(frames, samples))


def sound_tracks(container: InputContainer) -> list[av.AudioStream]:
    """Those that can be decoded: at least one."""
    if not container.streams.audio:
        raise EarmuffError("has no sound track; record it with the microphone turned on")
    if not (tracks := [track for track in container.streams.audio if track.codec_context]):
        raise EarmuffError("has its sound in a codec that FFmpeg cannot decode; use AAC or WAV")
    return tracks


def decode_packet(packet: av.Packet) -> list[av.AudioFrame] | None:
    """None for a bad packet."""
    try:
        return [frame for frame in packet.decode() if frame.samples]
    except av.FFmpegError:
        return None


def gather(frames: Iterable[av.AudioFrame], block_frames: BlockFrames) -> Opened:
    """A decoder's frames as blocks. A new part begins wherever their layout changes."""

    def parts() -> Iterator[Opened]:
        for (rate, channels, *_), run in groupby(frames, _layout):
            check_layout(rate, channels)
            yield Opened(rate, channels, _blocks(run, block_frames(rate, channels)))

    later = parts()
    if (first := next(later, None)) is None:
        raise EarmuffError("is empty: it holds no samples; check whatever wrote it")
    return replace(first, later=later)


def _layout(frame: av.AudioFrame) -> tuple[int, int, str, str]:
    layout = frame.layout
    return frame.sample_rate, layout.nb_channels, layout.name, frame.format.name


def _blocks(frames: Iterable[av.AudioFrame], size: int) -> Iterator[Floats]:
    queue = av.AudioFifo()
    try:
        for frame in frames:
            frame.pts = None  # or the queue would refuse a jump in time
            queue.write(frame)
            while block := queue.read(size):
                yield _samples(block)
    except EarmuffError:
        yield from map(_samples, queue.read_many(0))
        raise
    yield from map(_samples, queue.read_many(0))


def _samples(frame: av.AudioFrame) -> Floats:
    """(frames, channels), from -1 to 1."""
    raw = frame.to_ndarray()
    raw = raw.T if frame.format.is_planar else raw.reshape(frame.samples, -1)
    if raw.dtype.kind == "f":
        return raw.astype(np.float32, copy=False)
    samples = np.multiply(raw, 2.0 ** (1 - frame.format.bits), dtype=np.float32)
    return samples - 1 if raw.dtype.kind == "u" else samples
