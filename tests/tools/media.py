"""Compressed recordings and videos, made in memory."""

import io

import av
import numpy as np
import soundfile
from tools.tones import RATE

_KINDS = {
    "aac": ("adts", "aac"),
    "flac": ("flac", "flac"),
    "m4a": ("ipod", "aac"),
    "mkv": ("matroska", "aac"),
    "mp3": ("mp3", "libmp3lame"),
    "mp4": ("mp4", "aac"),
    "oga": ("oga", "flac"),
    "opus": ("opus", "libopus"),
    "ts": ("mpegts", "aac"),
}


def encode(audio, kind: str, rate=RATE, video_seconds=0, lost=(0, 0)) -> bytes:
    """`kind` is a file's suffix. Packets between the two times of `lost` are left out."""
    file = io.BytesIO()
    if kind == "ogg":  # PyAV's wheels encode no mono Vorbis
        soundfile.write(file, audio, rate, format="OGG")
        return file.getvalue()
    with av.open(file, "w", _KINDS[kind][0]) as container:
        packets = []
        if video_seconds:
            video = container.add_stream("mpeg4", 2, width=16, height=16)
            black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            for black.pts in range(2 * video_seconds):
                packets += video.encode(black)
        if audio is not None:
            layout = "mono" if audio.ndim == 1 else "stereo"
            sound = container.add_stream(_KINDS[kind][1], rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(np.float32(audio).reshape(1, -1), "flt", layout)
            frame.sample_rate, frame.pts = rate, 0
            encoded = sound.encode(frame) + sound.encode()
            packets += [p for p in encoded if not lost[0] < (p.pts or 0) / rate < lost[1]]
        container.mux(packets)
    return file.getvalue()
