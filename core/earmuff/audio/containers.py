"""Compressed files and videos: gives all the sound that they hold, then says if some was lost."""

import io
import logging
import re
from collections.abc import Generator, Iterable, Iterator
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
from av.container import InputContainer

from earmuff.audio.decoder import decode_packet, sound_tracks
from earmuff.audio.pcm import Truncated, check_nothing_follows
from earmuff.errors import EarmuffError

log = logging.getLogger(__name__)

# No playlists: they would make FFmpeg open other files, and the network.
_FORMATS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,avr,caf,dhav,dts,eac3,flac,flv,iff,ircam,loas,matroska,mov,"
    "mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,ogg,pvf,rm,sds,sox,tta,voc,w64,wav,wv,wve"
)
_OPTIONS = {"format_whitelist": _FORMATS, "ignore_length": "1"}  # pcm.py ends a WAV's samples
_SIGNATURE = re.compile(rb"RIF[FX]|RF64|fLaC|OggS|FORM|caff|ID3|\x1aE\xdf\xa3|....ftyp", re.DOTALL)
_TAG = re.compile(rb"ID3|TAG")
_PADDED = ("mp3", "wav")  # whole files of these may end in bytes that are no packet
_JITTER_SECONDS, _VIDEO_JITTER_SECONDS = 0.25, 2.0
_LONGEST_GAP_SECONDS = 60  # a longer jump is a clock that was set


class Reader:
    """Decodes the files in one source in turn. `head` is the source's first bytes."""

    def __init__(self, name: str, head: bytes) -> None:
        self._name, self._head = name, head
        self._seconds = 0.0
        self._due: float | None = None  # when the next frame should start, by the file's clock
        self._gaps: list[tuple[float, float]] = []
        self._damage: list[float] = []
        self._interruption: BaseException | None = None

    def in_order(self, files: Iterable[Iterator[bytes]]) -> Generator[av.AudioFrame, None, None]:
        """Unable to seek, FFmpeg reports only lengths that a header states, and guesses none."""
        for chunks in files:
            next(reads := self._reads(chunks))
            yield from self._frames(SimpleNamespace(read=reads.send))
        self._report_losses()

    def seeking(self, file: BinaryIO) -> Generator[av.AudioFrame, None, None]:
        file.seek(0)
        file.seek((yield from self._frames(file)))
        self._report_losses()
        check_nothing_follows(file)

    def _reads(self, chunks: Iterator[bytes]) -> Generator[bytes, int, None]:
        """Answers FFmpeg's reads. An error, or Ctrl-C, cannot pass through it, and is kept."""
        size = yield b""
        try:
            for chunk in map(io.BytesIO, chunks):
                while data := chunk.read(size):
                    size = yield data
        except (Exception, KeyboardInterrupt) as error:
            self._interruption = error
        while True:
            yield b""

    def _frames(self, file: Any) -> Generator[av.AudioFrame, None, int]:
        """Returns the place in `file` of the last packet."""
        try:
            with av.open(file, "r", container_options=_OPTIONS, metadata_errors="ignore") as opened:
                return (yield from self._decode(opened))
        except (av.FFmpegError, OSError) as error:
            if self._seconds or _SIGNATURE.match(self._head):
                raise Truncated from error
            raise EarmuffError("not audio or video that earmuff reads; give a recording") from error
        finally:
            if self._interruption:
                raise self._interruption

    def _decode(self, container: InputContainer) -> Generator[av.AudioFrame, None, int]:
        track, *others = sound_tracks(container)
        if others:
            log.warning("%s: reading the first of %d sound tracks", self._name, 1 + len(others))
        if track.codec_context.name == "flac":
            track.codec_context.options = {"err_detect": "crccheck+explode"}
        began, last_packets, bad, self._due = self._seconds, {}, False, None
        for packet in container.demux():
            if packet.size:
                last_packets[packet.stream] = packet
            if packet.stream is not track:
                continue
            if (frames := decode_packet(packet)) is None:
                # A recording may begin within a packet, and joined files have tags between them.
                bad = bad or (self._seconds > began and not _TAG.search(packet))
            elif frames and bad:
                self._damage.append(self._seconds)
                bad = False
            for frame in frames or ():
                yield from self._in_time(frame)
        if track in last_packets:
            # Vorbis shows lost pages only in its last packet, whose length may also wrap below 0.
            if (last := _end_seconds(last_packets[track])) < _LONGEST_GAP_SECONDS + (
                self._due or 0
            ):
                self._gap(last)
            bad = bad or self._seconds == began
        end = max([self._seconds - began, *map(_end_seconds, last_packets.values())])
        jitter = _VIDEO_JITTER_SECONDS if container.streams.video else _JITTER_SECONDS
        short = end + jitter < (container.duration or 0) / av.time_base
        if short or (bad and container.format.name not in _PADDED):
            self._damage.append(self._seconds)
        return max((packet.pos or 0 for packet in last_packets.values()), default=0)

    def _in_time(self, frame: av.AudioFrame) -> list[av.AudioFrame]:
        """The frame, after silence for any gap before it, so that later times stay right."""
        start, seconds = frame.time, frame.samples / frame.sample_rate
        start = (self._due or 0.0) if start is None else start
        missing = round(self._gap(start) / seconds)
        self._seconds += (missing + 1) * seconds
        self._due = start + seconds
        return [_silence(frame)] * missing + [frame] if missing else [frame]

    def _gap(self, until: float) -> float:
        if self._due is None or (gap := until - self._due) < _JITTER_SECONDS:
            return 0.0
        self._gaps.append((self._seconds, gap))
        return gap if gap < _LONGEST_GAP_SECONDS else 0.0

    def _report_losses(self) -> None:
        if self._gaps:
            first, total = self._gaps[0][0], sum(gap for _, gap in self._gaps)
            log.warning("%s: lacks %.1f s of sound, first at %.1f s", self._name, total, first)
        if self._damage:
            raise Truncated(self._damage[0])


def _end_seconds(packet: av.Packet) -> float:
    return float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * packet.time_base)


def _silence(like: av.AudioFrame) -> av.AudioFrame:
    frame = av.AudioFrame(like.format, like.layout, like.samples)
    frame.sample_rate = like.sample_rate
    for plane in frame.planes:
        plane.update((b"\x80" if like.format.bits == 8 else b"\0") * plane.buffer_size)
    return frame
