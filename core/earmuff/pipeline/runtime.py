"""The only module that imports ONNX Runtime, because its telemetry must be turned off first."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

from earmuff.arrays import Floats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession


def open_session(model: bytes) -> Session:
    """A session on one thread that does not spin while idle."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return Session(model, options, providers=["CPUExecutionProvider"])


def bind(
    session: Session, inputs: Sequence[Floats], outputs: Sequence[Floats]
) -> Callable[[], None]:
    """A call that runs the session on these arrays in place, which the caller must keep alive.

    It converts and allocates nothing, which on one window is a tenth of the network's time.
    """
    binding, wrap = session.io_binding(), onnxruntime.OrtValue.ortvalue_from_numpy
    for node, array in zip(session.get_inputs(), inputs, strict=True):
        binding.bind_ortvalue_input(node.name, wrap(array))
    for node, array in zip(session.get_outputs(), outputs, strict=True):
        binding.bind_ortvalue_output(node.name, wrap(array))
    return partial(session.run_with_iobinding, binding)
