"""Runs an encoder's session over one stream, with the states that it keeps between calls."""

import math
from itertools import accumulate

import numpy as np

from earmuff.arrays import Floats
from earmuff.pipeline.runtime import Session

_TYPES = {"tensor(float)": "float32", "tensor(uint8)": "uint8"}
_ALIGNMENT = 64


class Stateful:
    """The inputs are features and then states. The outputs are rows, the next states, and perhaps
    more rows. ONNX Runtime works on the states in place: handing them over takes a third of a call.
    """

    def __init__(self, session: Session) -> None:
        (features, *states), (first, *later) = session.get_inputs(), session.get_outputs()
        self._session, self._binding, self._input = session, session.io_binding(), features.name
        self._rows = [(one.name, one.shape[1]) for one in (first, *later[len(states) :])]
        layouts = [(np.dtype(_TYPES[state.type]), state.shape) for state in states]
        sizes = (kind.itemsize * math.prod(shape) for kind, shape in layouts)
        *starts, end = accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0)
        self._past, self._next = np.zeros((2, end), np.uint8)
        past, following = self._past.ctypes.data, self._next.ctypes.data
        for state, output, layout, start in zip(states, later, layouts, starts, strict=False):
            self._binding.bind_input(state.name, "cpu", 0, *layout, past + start)
            self._binding.bind_output(output.name, "cpu", 0, *layout, following + start)
        self._features: Floats = np.zeros(0, np.float32)
        self._outputs: list[Floats] = []

    def run(self, features: Floats) -> list[Floats]:
        """(hops, frames, channels, mels) -> each output that is (hops, width)"""
        if features.shape != self._features.shape:
            self._features = np.empty(features.shape, np.float32)
            self._binding.bind_cpu_input(self._input, self._features)
            self._outputs = [np.empty((len(features), n), np.float32) for _, n in self._rows]
            for (name, _), rows in zip(self._rows, self._outputs, strict=True):
                self._binding.bind_output(name, "cpu", 0, rows.dtype, rows.shape, rows.ctypes.data)
        self._features[...] = features
        self._session.run_with_iobinding(self._binding)
        self._past[...] = self._next
        return [rows.copy() for rows in self._outputs]
