"""Small ONNX graphs, which are written down and not exported."""

from collections.abc import Mapping

import numpy as np
import onnx
from numpy.typing import NDArray


def small_model(text: str, constants: Mapping[str, NDArray]) -> onnx.ModelProto:
    """From a graph in ONNX's textual syntax. Floats are stored at single precision."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 18]> {text}')
    for name, array in constants.items():
        stored = array.astype(np.float32) if array.dtype.kind == "f" else array
        model.graph.initializer.append(onnx.numpy_helper.from_array(stored, name))
    return model
