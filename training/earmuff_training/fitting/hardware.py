"""Where training runs, and how to get the most out of it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import ThreadpoolController

from earmuff.errors import EarmuffError


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA where there is one. A card may be found, yet have no kernels in this build."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        torch.ones(2, device=name).sum().item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise EarmuffError(
            f"PyTorch cannot compute on {name} ({str(error).splitlines()[0]}); install its build"
            " for your card from pytorch.org, or give --device cpu"
        ) from error
    return torch.device(name)


@contextmanager
def training_threads(busy_cores: int = 0) -> Iterator[None]:
    """PyTorch gets the cores that are not busy. NumPy's threads would only spin on them."""
    with (
        torch_threads(max(torch.get_num_threads() - busy_cores, 1)),
        ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1),
    ):
        yield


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
