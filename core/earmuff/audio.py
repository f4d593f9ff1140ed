"""Audio files as streams of mono blocks at the rate that a model wants."""

from collections.abc import Iterator
from os import PathLike

import numpy as np
import soundfile
import soxr

from earmuff.arrays import Audio
from earmuff.errors import EarmuffError

Source = str | PathLike[str]


def read_blocks(source: Source, sample_rate: int) -> Iterator[Audio]:
    """Yield a file's audio in blocks of any length, so that memory does not grow with it."""
    try:
        with soundfile.SoundFile(source) as file:
            resampler = soxr.ResampleStream(file.samplerate, sample_rate, 1)
            for block in file.blocks(file.samplerate * 16, dtype="float32", always_2d=True):
                yield resampler.resample_chunk(block.mean(axis=1))
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    except soundfile.LibsndfileError as error:
        raise EarmuffError(f"{source}: {error.error_string}") from error


def read_audio(source: Source, sample_rate: int) -> Audio:
    """A whole file."""
    return np.concatenate(list(read_blocks(source, sample_rate)))
