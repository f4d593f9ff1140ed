"""Degraded recordings to listen to, with the settings of Liang et al. 2020 as presets."""

import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, get_args

import numpy as np
from msgspec.structs import replace

from earmuff.audio.files import STDIN, AudioPath, mono_blocks, open_audio
from earmuff.audio.pcm import Pcm
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Degradation, Method, Order, frame_order

PAPER = Degradation("replace", delta=0.7, frame_ms=60, pool_frames=50, block_frames=0)
METHODS = get_args(Method)

PRESETS = {
    "none": (replace(PAPER, method="none"),),
    "low": (replace(PAPER, delta=0.3),),
    "high": (PAPER,),
    "full": (PAPER, replace(PAPER, method="shuffle")),
}
"""The four levels of the paper's listening test (its Table 1), each a series of steps."""

_FORMATS = {
    ".wav": ("WAV", "PCM_16"),
    ".flac": ("FLAC", "PCM_16"),
    ".ogg": ("OGG", "VORBIS"),
    ".opus": ("OGG", "OPUS"),
    ".mp3": ("MP3", "MPEG_LAYER_III"),
    ".aif": ("AIFF", "PCM_16"),
    ".aiff": ("AIFF", "PCM_16"),
}
_LONGEST_WAV = 2**31 - 64  # samples
_WRITE_SAMPLES = 1 << 16


def choose_steps(
    preset: str | None = None, method: Method | None = None, **settings: float | None
) -> tuple[Degradation, ...]:
    """A preset's steps, or one step that has the paper's settings wherever None is given."""
    given = {name: value for name, value in settings.items() if value is not None}
    if preset is None:
        if method not in (None, *METHODS):
            raise EarmuffError(f"no method {method!r}; choose from {', '.join(METHODS)}")
        return (replace(PAPER, method=method or PAPER.method, **given),)
    if preset not in PRESETS:
        raise EarmuffError(f"no preset {preset!r}; choose from {', '.join(PRESETS)}")
    if method or given:
        raise EarmuffError("a preset fixes the method and its settings; give one or the other")
    return PRESETS[preset]


def degrade_file(
    source: AudioPath,
    target: AudioPath,
    steps: Sequence[Degradation],
    seed: int | None = None,
    channel: int | None = None,
    raw: Pcm | None = None,
) -> None:
    """Write a mono file at the source's rate, whole or not at all. `-` gives WAV on stdout.

    A frame may come from anywhere in the recording, so the samples wait on disk, not in memory.
    """
    piped, path = target == STDIN, Path(target)
    suffix = ".wav" if piped else path.suffix.lower()
    if suffix not in _FORMATS:
        raise EarmuffError(f"{target}: unknown format; end the name in {', '.join(_FORMATS)}")
    if not piped and _same_file(source, path):
        raise EarmuffError(f"{target}: is the input, which would be lost; choose another name")
    try:
        folder = tempfile.TemporaryDirectory(prefix=".earmuff-", dir=None if piped else path.parent)
    except OSError as error:
        raise EarmuffError(f"{target}: {error.strerror}; write to a folder of yours") from error
    with folder, tempfile.TemporaryFile(dir=folder.name) as samples:
        with open_audio(source, raw) as opened:
            rate = opened.sample_rate
            for block in mono_blocks(opened, rate, channel):
                samples.write(block.tobytes())
        size, rng = steps[0].frame_samples(rate), np.random.default_rng(seed)
        frames = samples.tell() // 4 // size
        order = np.arange(frames)
        for step in steps:
            order = order[frame_order(len(order), step, rng)]
        draft = Path(folder.name, "draft" + suffix)
        _write(draft, samples, np.append(order, frames), size, rate)
        if piped:
            with draft.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
        else:
            draft.replace(path)


def _same_file(source: AudioPath, target: Path) -> bool:
    try:
        return os.path.samestat(
            target.stat(), os.fstat(0) if source == STDIN else Path(source).stat()
        )
    except OSError:
        return False


def _write(path: Path, samples: IO[bytes], order: Order, size: int, sample_rate: int) -> None:
    """Encode the frames of `size` samples that `order` names. The file's last may be short."""
    import soundfile

    kind, subtype = _FORMATS[path.suffix]
    if kind == "WAV" and len(order) * size > _LONGEST_WAV:
        kind = "RF64"
    try:
        with soundfile.SoundFile(path, "w", sample_rate, 1, subtype, format=kind) as file:
            for frames in np.array_split(order, len(order) * size // _WRITE_SAMPLES + 1):
                data = bytearray()
                for frame in frames.tolist():
                    samples.seek(frame * size * 4)
                    data += samples.read(size * 4)
                file.write(np.frombuffer(data, np.float32))
    except soundfile.LibsndfileError as error:
        raise EarmuffError(
            f"cannot write {path.suffix} at {sample_rate} Hz ({error.error_string.strip()});"
            " check the disk's free space, or write a .wav"
        ) from error
