"""Runs YAMNet, Google's AudioSet classifier, from a file that the user brings."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soxr

from earmuff.arrays import Audio, Floats
from earmuff.errors import EarmuffError

SCORES = 521
CLASS_ROWS = {
    "dog_bark": [69, 70, 73],
    "glass_break": [435, 437],
    "gun_shot": [421],
    "baby_cry": [19, 20],
    "siren": [317, 318, 319, 390, 391],
    "alarm": [393, 394],
    "door_knock": [353],
    "cough": [42],
    "cat": [76, 78],
    "toilet_flush": [368],
    "vacuum_cleaner": [371],
    "running_water": [364, 365, 443],
    "beep": [389, 475],
}
"""For each of `home`'s classes, the scores that stand for it."""
_RATE, _SAMPLES = 16000, 15600


@cache
def open_yamnet(path: Path) -> Any:
    remedy = "give YAMNet's .tflite file, as docs/evaluation.md describes"
    try:
        from ai_edge_litert.interpreter import Interpreter

        model = Interpreter(model_content=path.read_bytes(), num_threads=1)
        model.allocate_tensors()
    except ModuleNotFoundError as error:
        raise EarmuffError(
            "YAMNet needs the peer extra; in earmuff's source folder, run: pip install -e '.[peer]'"
        ) from error
    except (ValueError, RuntimeError) as error:
        raise EarmuffError(f"{path}: not a LiteRT model; {remedy}") from error
    ends = *model.get_input_details(), model.get_output_details()[0]
    if [end["shape"].tolist() for end in ends] != [[_SAMPLES], [1, SCORES]]:
        raise EarmuffError(f"{path}: does not turn 15,600 samples into 521 scores; {remedy}")
    return model


def yamnet_scores(path: Path, audio: Audio, sample_rate: int, hop_seconds: float) -> Floats:
    """(windows, SCORES), for the second from the start of each hop but the last."""
    model, hop = open_yamnet(path), round(hop_seconds * _RATE)
    source, sink = model.get_input_details()[0], model.get_output_details()[0]
    audio = audio if sample_rate == _RATE else soxr.resample(audio, sample_rate, _RATE)
    scores = np.zeros((max(-(-len(audio) // hop) - 1, 1), SCORES), np.float32)
    audio = np.pad(audio, (0, _SAMPLES))
    for window, row in enumerate(scores):
        model.set_tensor(source["index"], audio[window * hop :][:_SAMPLES])
        model.invoke()
        row[:] = model.get_tensor(sink["index"])[0]
    return scores
