"""What a camera's or a doorbell's codec does to sound."""

import io
from typing import Literal

import av
import numpy as np
import soxr

from earmuff.arrays import Audio

_RATE, _AAC_BITS = 8000, 16000
_CODECS = {"aac": ("adts", "aac", 1024), "g711": ("wav", "pcm_mulaw", 0)}
"""The container, the encoder, and the samples by which it delays."""


def through_codec(audio: Audio, sample_rate: int, codec: Literal["aac", "g711"]) -> Audio:
    """Encoded at 8 kHz and decoded again, in step with the original."""
    (container, encoder, delay), file = _CODECS[codec], io.BytesIO()
    narrow = soxr.resample(audio, sample_rate, _RATE).clip(-1, 1)
    frame = av.AudioFrame.from_ndarray(narrow[None], "fltp", "mono")
    frame.sample_rate = _RATE
    with av.open(file, "w", container) as output:
        stream = output.add_stream(encoder, _RATE, layout="mono", bit_rate=_AAC_BITS)
        assert isinstance(stream, av.AudioStream)
        output.mux([*stream.encode(frame), *stream.encode()])
    file.seek(0)
    with av.open(file, "r", "aac" if codec == "aac" else container) as source:
        decoded = np.concatenate([piece.to_ndarray()[0] for piece in source.decode(audio=0)])
    scale = 2**-15 if decoded.dtype == np.int16 else 1
    wide = soxr.resample(decoded[delay:].astype(np.float32) * scale, _RATE, sample_rate)
    return np.pad(wide, (0, max(len(audio) - len(wide), 0)))[: len(audio)]
