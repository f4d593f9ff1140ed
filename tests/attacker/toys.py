"""A small made-up corpus, and encoders that are known to leak everything, or nothing."""

import csv
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from tools.tones import HZ, _model, hiss, tone, tone_bundle, write

from earmuff.bundle import CLASSIFIER, ENCODER, Bundle, save_bundle
from earmuff.pipeline.features import Features, mel_frequencies
from earmuff_attacker.audit.protocol import Size

TINY = Size(pairs=90, minutes=12, draws=10)
WORDS = {"yes": 1300, "no": 2200}
_HEAD = "(float[hops, 10, 5, 64] features) => (float[hops, {}] out)"


def voice(pitch: float, formant: float, seconds: float = 0.9) -> np.ndarray:
    """A buzz that comes in syllables."""
    harmonics = np.arange(pitch, 4000, pitch)
    strengths = np.exp(-(((harmonics - formant) / 200) ** 2)) + (harmonics == pitch)
    buzz = sum(
        strength * tone(hz, seconds) for hz, strength in zip(harmonics, strengths, strict=True)
    )
    return (buzz * (1.3 + tone(4, seconds) * 5) / 8).astype("f4")


def write_corpus(root: Path, speakers: int = 12) -> Path:
    speech = [["path", "dataset", "speaker", "split", "sex", "text"]]
    for number in range(speakers):
        sex = "FM"[number % 2]
        pitch = {"F": 230, "M": 100}[sex] + 6 * number
        for take, word in enumerate(["yes", "yes", "no", "no"]):
            write(root / f"s{number}-{take}.wav", voice(pitch, WORDS[word]))
            speech.append([f"s{number}-{take}.wav", "toys", f"s{number}", "val", sex, word])
    events = [["path", "dataset", "label", "split", "source", "fold"]]
    for number in range(6):
        sounds = {label: tone(hz + number) for label, hz in HZ.items()}
        for label, audio in {
            **sounds,
            "fan": hiss(seed=number),
            "music": tone(1000 + number),
            "laughing": voice(400, 900),
        }.items():
            write(root / f"{label}{number}.wav", audio)
            events.append([f"{label}{number}.wav", "toys", label, "val", f"{label}{number}", ""])
    write(root / "room.wav", hiss(0.2) * np.geomspace(10, 0.1, 3200, dtype="f4"))
    (root / "responses.list").write_text("path,dataset,label,split\nroom.wav,toys,room,val\n")
    for name, rows in (("speech", speech), ("events", events)):
        with (root / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return root


def spectrum_bundle(path: Path) -> Bundle:
    """Sends the shape of the spectrum as floats."""
    graph = f"""{_HEAD.format(64)} {{
        bands = ReduceMean<axes = [1, 2], keepdims = 0>(features)
        level = ReduceMean<axes = [1]>(bands)
        out = Sub(bands, level)
    }}"""
    classifier = _model(
        """(float[n, 64] codes) => (float[n, 3] scores) {
            logits = Gemm(codes, weights, bias)
            scores = Softmax(logits)
        }""",
        weights=np.zeros((64, 3), np.float32),
        bias=np.float32([9, 0, 0]),
    )
    manifest = replace(tone_bundle(path).manifest, discrete=False, embedding_dim=64)
    return save_bundle(path, manifest, {ENCODER: _model(graph), CLASSIFIER: classifier})


def formant_bundle(path: Path) -> Bundle:
    """Its codes are meant for the two tones, but one word raises each."""
    hz = mel_frequencies(Features())[1:-1]
    weights = np.zeros((len(hz), 3), np.float32)
    for column, formant in enumerate(WORDS.values(), 1):
        near, beside = np.abs(hz - formant) < 150, np.abs(np.abs(hz - formant) - 500) < 100
        weights[:, column] = near / near.sum() - beside / beside.sum()
    return _linear(path, weights, [0.8, 0, 0])


def deaf_bundle(path: Path, data: dict | None = None) -> Bundle:
    """Always sends `other`."""
    return _linear(path, np.zeros((64, 3), np.float32), [9, 0, 0], data)


def _linear(path: Path, weights: np.ndarray, bias: list, data: dict | None = None) -> Bundle:
    graph = f"""{_HEAD.format(3)} {{
        bands = ReduceMean<axes = [1, 2], keepdims = 0>(features)
        logits = Gemm(bands, weights, bias)
        out = Softmax(logits)
    }}"""
    encoder = _model(graph, weights=weights, bias=np.array(bias, np.float32))
    return save_bundle(path, tone_bundle(path, data).manifest, {ENCODER: encoder})
