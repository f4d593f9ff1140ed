"""Clips made ready for a scene, at 0 dB. The arrays are cached: do not write to them."""

from functools import lru_cache

from earmuff.arrays import Audio
from earmuff_data.datasets.clips import Clip
from earmuff_data.datasets.corpus import clip_audio
from earmuff_data.scenes.levels import amplitude, faded, level_db, loudest_second, trim

_LONGEST_UTTERANCE_SECONDS = 15
_MARGIN_SECONDS = 4


@lru_cache(512)
def utterance(clip: Clip, sample_rate: int) -> Audio:
    """Without its silent ends."""
    audio = trim(clip_audio(clip, sample_rate), sample_rate)
    audio = faded(audio[: _LONGEST_UTTERANCE_SECONDS * sample_rate], sample_rate)
    return audio * amplitude(-level_db(audio))


@lru_cache(256)
def excerpt(clip: Clip, sample_rate: int) -> tuple[Audio, float]:
    """A sound's loudest second with what is around it, and the time of that second's middle."""
    audio, margin = clip_audio(clip, sample_rate), _MARGIN_SECONDS * sample_rate
    loudest = loudest_second(audio, sample_rate)
    start = max(loudest.start - margin, 0)
    middle = ((loudest.start + loudest.stop) / 2 - start) / sample_rate
    return audio[start : loudest.stop + margin] * amplitude(-level_db(audio[loudest])), middle
