"""Trains the thesis's D' on captured traffic, and scores it on speakers that it has not heard."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from earmuff.arrays import Codes
from earmuff.errors import EarmuffError
from earmuff.pipeline.features import WINDOW_SECONDS
from earmuff_attacker.audit.description import describe
from earmuff_attacker.audit.groups import grouped
from earmuff_attacker.audit.sample import Indices, Sample, as_symbols
from earmuff_attacker.audit.scoring import Auc
from earmuff_attacker.discriminator import speech_logits
from earmuff_attacker.intercept.capture import read_capture
from earmuff_attacker.intercept.turns import Turn
from earmuff_evaluation.intervals import Estimate, bootstrap
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED

Times = NDArray[np.float64]
_FOLDS, _LEAST_WINDOWS, _LEAST_STEPS, _MOST_STEPS = 5, 10, 300, 5000


@dataclass(frozen=True)
class Traffic:
    """One device's windows. `seconds` counts from `start_us`, when the first one began."""

    device: str
    start_us: int
    seconds: Times
    codes: Codes


@dataclass(frozen=True)
class Score:
    """Accuracy and recall are at a probability of 0.5. Always guessing the commoner answer would
    have an accuracy of `baseline`.
    """

    device: str
    accuracy: float
    recall: float
    auc: float
    auc_low: float
    auc_high: float
    baseline: float
    windows: int
    speakers: int


def read_traffic(capture: Path, device: str | None = None) -> Traffic:
    """No bundle is needed: one byte is a class or a token, four are a set, and more are floats."""
    messages = (message for message in read_capture(capture) if not message.flags & FLAG_STALLED)
    devices = grouped(messages, lambda message: message.device)
    if not devices:
        raise EarmuffError(f"{capture}: holds no windows; point the device's --cloud at the proxy")
    if device is None and len(devices) == 1:
        (device,) = devices
    if device is None or device not in devices:
        names = ", ".join(map(repr, devices))
        raise EarmuffError(f"{capture}: holds the devices {names}; pick one with --device")
    once = {(message.recording, message.index): message for message in devices[device]}
    windows = sorted(once.values(), key=lambda message: message.start_us)
    size = len(windows[0].code)
    if len({(w.encoder, len(w.code)) for w in windows}) > 1 or not (
        size == 1 or size % 4 == 0 < size
    ):
        raise EarmuffError(f"{capture}: {device!r} sent codes of several models; record only one")
    dtype = np.dtype(f"<u{size}") if size <= 4 else np.dtype(("<f4", (size // 4,)))
    codes = np.frombuffer(b"".join(window.code for window in windows), dtype)
    if not np.isfinite(codes).all():
        raise EarmuffError(f"{capture}: holds codes that are not numbers; record it again")
    first = windows[0].start_us
    return Traffic(device, first, np.array([(w.start_us - first) / 1e6 for w in windows]), codes)


def eavesdrop(traffic: Traffic, turns: Sequence[Turn], seed: int = 0) -> tuple[Score, Times]:
    """The score, and each window's probability of speech from a D' that never heard its speaker.

    A window counts as speech when half of it is, and as none when it touches no turn; the rest
    are not scored. Each belongs to the speaker nearest in time, and speakers are held out in turn.
    """
    turns = [turn for turn in turns if turn.start < traffic.seconds[-1] + WINDOW_SECONDS]
    names = sorted({turn.speaker for turn in turns})
    if len(names) < 2:
        raise EarmuffError(
            f"scoring on unseen speakers takes two or more, but {len(names)} spoke in the"
            f" {traffic.seconds[-1] + WINDOW_SECONDS:g} s captured; play more, or check the times"
        )
    spoken, nearest = _align(traffic.seconds, turns)
    speaker = np.searchsorted(names, [turn.speaker for turn in turns])[nearest]
    fold = speaker % _FOLDS
    codes, sets = as_symbols(traffic.codes[:, None])
    speech, nothing = spoken >= 0.5, np.zeros_like(fold)
    groups = fold, fold, speaker, nothing, nothing
    sample = Sample(codes, speech * 1, *groups, len(sets), 2, False, sets)
    clear = speech | (spoken == 0)
    inputs, logits = describe(sample), np.zeros(len(sample))
    steps = min(max(len(sample) // 4, _LEAST_STEPS), _MOST_STEPS)  # about 70 passes
    for index in np.unique(fold):
        known = clear & (fold != index)
        if np.bincount(speech[known], minlength=2).min() < _LEAST_WINDOWS:
            raise EarmuffError(
                f"too little to learn from: it takes {_LEAST_WINDOWS} windows with speech and as"
                " many without, beside any one speaker's; record more, with pauses between turns"
            )
        train = inputs[known], speech[known]
        logits[fold == index] = speech_logits(train, inputs[fold == index], None, steps, seed)
    truth, guess = speech[clear], logits[clear] > 0
    auc = bootstrap(Auc(sample[clear], np.outer(logits[clear], [-1, 1])), speaker[clear], draws=200)
    return _score(traffic.device, truth, guess, auc, len(names)), expit(logits)


def _score(device: str, truth: NDArray, guess: NDArray, auc: Estimate, speakers: int) -> Score:
    if np.isnan(auc.value):
        raise EarmuffError("no speaker has both speech and a pause; leave pauses between turns")
    share = truth.mean()
    figures = (guess == truth).mean(), guess[truth].mean(), auc.value, auc.low, auc.high
    accuracy, recall, value, low, high = (round(float(figure), 4) for figure in figures)
    baseline = round(float(max(share, 1 - share)), 4)
    return Score(device, accuracy, recall, value, low, high, baseline, len(truth), speakers)


def _align(starts: Times, turns: Sequence[Turn]) -> tuple[Times, Indices]:
    """For each window, the seconds of speech in it, and the number of the nearest turn."""
    spoken, nearest = np.zeros(len(starts)), np.zeros(len(starts), np.intp)
    order = sorted(range(len(turns)), key=lambda number: turns[number].start)
    covered = -np.inf
    for number in order:
        turn = turns[number]
        begin, end = max(turn.start, covered), max(turn.end, covered)
        near = slice(*np.searchsorted(starts, [begin - WINDOW_SECONDS, end]))
        overlap = np.minimum(starts[near] + WINDOW_SECONDS, end) - np.maximum(starts[near], begin)
        spoken[near] += overlap.clip(0)
        if end > covered:
            nearest[np.searchsorted(starts, (covered + begin - WINDOW_SECONDS) / 2) :] = number
        covered = end
    return spoken, nearest
