"""A bundle whose answers are known without training: it hears a 500 Hz and a 3 kHz tone."""

from pathlib import Path

import numpy as np
import soundfile
from onnx import numpy_helper, parser

from earmuff.bundle import CLASSIFIER, ENCODER, Bundle, Manifest, save_bundle
from earmuff.pipeline.degradation import Degradation
from earmuff.pipeline.features import Features, mel_frequencies

RATE = 16000
HZ = {"low": 500, "high": 3000}
LABELS = ("other", *HZ)


def tone(hz: float, seconds: float = 2, rate: int = RATE) -> np.ndarray:
    return (0.2 * np.sin(2 * np.pi * hz * np.arange(int(seconds * rate)) / rate)).astype("f4")


def hiss(seconds: float = 2, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).normal(0, 0.01, int(seconds * RATE)).astype("f4")


def beeps(count: int = 6, rate: int = RATE) -> np.ndarray:
    """A smoke alarm, which rests after every third beep, with 2 s of silence on each side."""
    beep = tone(3100, 0.5, rate)
    rests = (rate // 2 + rate * (number % 3 == 2) for number in range(count))
    return np.pad(np.concatenate([np.pad(beep, (0, rest)) for rest in rests]), 2 * rate)


def write(path: Path, audio: np.ndarray, rate: int = RATE) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, audio, rate)
    return path


def tone_bundle(path: Path, data: dict | None = None) -> Bundle:
    """`data` is what the recipe says that the bundle was trained on."""
    features = Features()
    weights = np.zeros((features.mels, len(LABELS)), np.float32)
    for column, hz in enumerate(HZ.values(), 1):
        band = np.abs(mel_frequencies(features)[1:-1] - hz).argmin()
        weights[[band - 4, band, band + 4], column] = -0.5, 1, -0.5
    encoder = _model(
        """(float[hops, 10, 5, 64] features) => (float[hops, 3] probabilities) {
            bands = ReduceMean<axes = [1, 2], keepdims = 0>(features)
            logits = Gemm(bands, weights, bias)
            probabilities = Softmax(logits)
        }""",
        weights=weights,
        bias=np.array([3.5, 0, 0], np.float32),
    )
    classifier = _model(
        "(int64[n] codes) => (float[n, 3] scores) { scores = Gather(table, codes) }",
        table=np.eye(3, dtype=np.float32) * 0.85 + 0.05,
    )
    manifest = Manifest(
        format_version=1,
        labels=LABELS,
        rules={},
        discrete=True,
        embedding_dim=3,
        features=features,
        degradation=Degradation("shuffle"),
        delay_hops=1,
        recipe={"data": data or {"splits": ["train"], "datasets": ["esc50"]}},
    )
    return save_bundle(path, manifest, {ENCODER: encoder, CLASSIFIER: classifier})


def _model(graph: str, **constants: np.ndarray) -> bytes:
    model = parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> tones {graph}')
    model.graph.initializer.extend(numpy_helper.from_array(v, k) for k, v in constants.items())
    return model.SerializeToString()
