"""The only module that imports ONNX Runtime, because its telemetry must be turned off first."""

import os
import secrets
from typing import TypeAlias

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

Session: TypeAlias = onnxruntime.InferenceSession


def open_session(model: bytes) -> Session:
    """A session on one thread that does not spin while idle."""
    onnxruntime.set_seed(secrets.randbits(63))  # or a random encoder would repeat its noise
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return Session(model, options, providers=["CPUExecutionProvider"])
