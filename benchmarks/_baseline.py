"""The stated baseline: the thesis's pipeline (Tran 2023) as a user would write it.

librosa's log-mel of one second at 44.1 kHz, then the thesis's CNN in ONNX Runtime on one thread.
The weights are random, which does not change the time.
"""

from collections.abc import Callable
from itertools import pairwise

import librosa
import numpy as np
from onnx import numpy_helper, parser

from earmuff.pipeline.runtime import open_session

SAMPLE_RATE = 44100


def thesis_pipeline() -> Callable[[np.ndarray], np.ndarray]:
    """One second of audio -> its embedding."""
    session = open_session(_network())

    def embed(second: np.ndarray) -> np.ndarray:
        mel = librosa.feature.melspectrogram(
            y=second, sr=SAMPLE_RATE, n_fft=1411, hop_length=441, window="hamming", n_mels=64
        )
        return session.run(None, {"x0": librosa.power_to_db(mel)[None, None, :, :100]})[0]

    return embed


def _network() -> bytes:
    rng, layers = np.random.default_rng(0), []
    weights = {"projection": rng.normal(0, 0.05, (512, 64))}
    for i, (inputs, outputs) in enumerate(pairwise((1, 64, 128, 256, 512))):
        weights[f"w{i}"] = rng.normal(0, (9 * inputs) ** -0.5, (outputs, inputs, 3, 3))
        weights[f"b{i}"] = rng.uniform(0.5, 1, outputs)
        pool = "MaxPool<kernel_shape = [2, 2], strides = [2, 2]>" if i < 3 else "GlobalMaxPool"
        layers.append(f"""
            c{i} = Conv<pads = [1, 1, 1, 1]>(x{i}, w{i}, b{i})
            r{i} = Relu(c{i})
            n{i} = BatchNormalization(r{i}, b{i}, b{i}, b{i}, b{i})
            x{i + 1} = {pool}(n{i})""")
    model = parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 17]>
        thesis (float[1, 1, 64, 100] x0) => (float[1, 64] embedding) {{ {"".join(layers)}
            flat = Flatten(x4)
            embedding = MatMul(flat, projection)
        }}""")
    for name, value in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(value.astype(np.float32), name))
    return model.SerializeToString()
