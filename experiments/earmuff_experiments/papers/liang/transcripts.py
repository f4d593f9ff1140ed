"""Table 1, with speech recognisers in the place of the paper's listeners."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import PurePath
from typing import Any

import jiwer
import numpy as np

from earmuff.arrays import Audio
from earmuff.audio.degraded import PRESETS
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Degradation, degrade_clip
from earmuff_data.datasets.corpus import Corpus, SpeechClip, clip_audio, fingerprint
from earmuff_experiments.papers.journal import Journal
from earmuff_experiments.papers.liang.pretrained import loading
from earmuff_experiments.papers.tables import Number, Row, Table

LEVELS = {
    "not degraded": (Degradation(),),
    "30%": PRESETS["low"],
    "70%": PRESETS["high"],
    "70% shuffled": PRESETS["full"],
}
LISTENERS = dict(zip(LEVELS, (0.34, 0.52, 0.93, 0.96), strict=True))
"""The word error rates of Table 1."""

SAMPLE_RATE = 16000
MIN_WORDS = 20  # the paper's clips have 35 to 45
_MAX_TOKENS = 128  # garbled speech makes Whisper repeat itself for as long as it may
_WORDS = jiwer.Compose(
    [
        jiwer.ToLowerCase(),
        jiwer.SubstituteRegexes({r"-": " "}),
        jiwer.RemovePunctuation(),
        jiwer.RemoveMultipleSpaces(),
        jiwer.Strip(),
        jiwer.ReduceToListOfListOfWords(),
    ]
)


def levels(device: Degradation) -> dict[str, tuple[Degradation, ...]]:
    """The paper's levels, and a device's own degradation if it has one."""
    return LEVELS | (
        {f"the device's {device.method}": (device,)} if device.method != "none" else {}
    )


def degraded(audio: Audio, sample_rate: int, steps: Sequence[Degradation], seed: int) -> Audio:
    rng = np.random.default_rng(seed)
    for step in steps:
        audio = degrade_clip(audio, sample_rate, step, rng)
    return audio


def utterances(corpus: Corpus, count: int | None) -> list[SpeechClip]:
    """Long transcribed utterances of `val`, taken from each speaker in turn."""
    taken: Counter[str] = Counter()
    turns = []
    for clip in corpus.split("val").speech:
        if len(clip.text.split()) >= MIN_WORDS:
            turns.append((taken[clip.speaker], clip))
            taken[clip.speaker] += 1
    if not turns:
        raise EarmuffError(
            f"Table 1 needs val speech with transcripts of {MIN_WORDS} words or more;"
            " add LibriSpeech with --data"
        )
    return [clip for _, clip in sorted(turns, key=lambda turn: turn[0])[:count]]


@dataclass(frozen=True)
class Errors:
    """Means over utterances. `capped` counts no utterance above 1, so babble cannot inflate it."""

    word_error_rate: float
    capped: float
    words_right: float


def score(references: Sequence[str], transcripts: Sequence[str]) -> Errors:
    pairs = zip(references, transcripts, strict=True)
    results = [jiwer.process_words(said, heard, _WORDS, _WORDS) for said, heard in pairs]
    rates = np.array([result.wer for result in results])
    right = [result.hits / len(result.references[0]) for result in results]
    return Errors(float(rates.mean()), float(rates.clip(max=1).mean()), float(np.mean(right)))


class Recogniser:
    """A Hugging Face model, by name or folder. It loads only if a transcript is missing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def transcripts(
        self, clips: Sequence[SpeechClip], steps: Sequence[Degradation], journal: Journal
    ) -> list[str]:
        """What it hears in each clip after these degradations. Each clip has its own seed."""
        return [
            journal.once(
                "transcript",
                [self.name, fingerprint([clip]), steps, seed],
                str,
                partial(self._transcribe, clip, steps, seed),
            )
            for seed, clip in enumerate(clips)
        ]

    @cached_property
    def _pipeline(self) -> Any:
        with loading(self.name) as transformers:
            return transformers.pipeline("automatic-speech-recognition", model=self.name)

    def _transcribe(self, clip: SpeechClip, steps: Sequence[Degradation], seed: int) -> str:
        audio = degraded(clip_audio(clip), SAMPLE_RATE, steps, seed)
        if not self._pipeline.model.can_generate():
            return self._pipeline(audio)["text"]
        decoding = {"num_beams": 1, "max_new_tokens": _MAX_TOKENS}
        if getattr(self._pipeline.model.generation_config, "is_multilingual", False):
            return self._pipeline(audio, generate_kwargs=decoding | {"language": "en"})["text"]
        return self._pipeline(audio, generate_kwargs=decoding)["text"]


def word_error_table(
    clips: Sequence[SpeechClip], names: Sequence[str], device: Degradation, journal: Journal
) -> Table:
    said = [clip.text for clip in clips]
    rows: dict[str, Row] = {level: {"degradation": level} for level in levels(device)}
    for level, rate in LISTENERS.items():
        rows[level]["paper's listeners"] = Number(rate, ".0%")
    for recogniser in map(Recogniser, names):
        name = PurePath(recogniser.name).name
        for level, steps in levels(device).items():
            heard = recogniser.transcripts(clips, steps, journal)
            errors, chance = score(said, heard), score(said, [*heard[1:], heard[0]])
            rows[level] |= {
                name: Number(errors.word_error_rate, ".0%"),
                f"{name}: capped": Number(errors.capped, ".0%"),
                f"{name}: words right": Number(errors.words_right, ".0%"),
                f"{name}: by chance": Number(chance.words_right, ".0%"),
            }
    note = (
        f"Mean word error rate over {len(clips)} utterances of `val`"
        f" ({sum(len(text.split()) for text in said)} words), each with its own seed. Inserted"
        " words can take it past 100%; *capped* counts no utterance above that. *By chance* is the"
        " share of words right when a transcript is scored against another utterance's text."
    )
    return Table("1", "Table 1: words lost", note, list(rows.values()))
