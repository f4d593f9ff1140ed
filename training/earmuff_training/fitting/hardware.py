"""Where training runs, and how to get the most out of it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController


@contextmanager
def training_device(busy_cores: int = 0) -> Iterator[torch.device]:
    """CUDA where there is one, else the CPU, less the cores that are busy with other work."""
    # NumPy's threads would only spin, on the cores that PyTorch's need.
    with (
        torch_threads(max(torch.get_num_threads() - busy_cores, 1)),
        ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1),
    ):
        yield torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def autocast(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
