"""A convolution and its ReLU on 8-bit integers, fitted to a trained one."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_HEADROOM = 2.5  # over the highest output that a channel gave on the sample
_DAMPING = 0.01
_MOST_PATCHES = 1 << 15
_PAIR_LIMIT = 127
"""Without VNNI, x86 adds two products of bytes in 16 bits. So that no such sum saturates, no two
weights of a kernel add up to more than this.
"""


class IntegerLayer(nn.Module):
    """Bytes -> bytes, each of which counts its channel's `steps`. The shape is that of `like`.

    Floats that come in are first rounded to bytes: in units of `unit`, counted from `zero`.
    All scales are fixed, so that no window depends on those that are run with it.
    """

    weight: Tensor
    bias: Tensor
    factors: Tensor
    steps: Tensor

    def __init__(self, like: nn.Conv2d, unit: float = 1.0, zero: int = 0) -> None:
        super().__init__()
        self._unit, self._zero, self._stride, self._dilation = (
            unit,
            zero,
            like.stride,
            like.dilation,
        )
        self._padding = tuple(map(int, like.padding))
        self.register_buffer("weight", torch.zeros(like.weight.shape, dtype=torch.int8))
        self.register_buffer("bias", torch.zeros(like.out_channels, dtype=torch.int32))
        self.register_buffer("factors", torch.ones(like.out_channels))
        self.register_buffer("steps", torch.ones(like.out_channels))

    def fit(self, weight: Tensor, bias: Tensor, sample: Tensor, given: Tensor) -> Tensor:
        """To a kernel, and a `sample` of its inputs. Their bytes will count the `given` steps.

        Returns its own.
        """
        weight = weight.view(self.weight.shape)
        output = functional.conv2d(sample, weight, bias, *self._geometry)
        peaks = output.amax(dim=(0, 2, 3)).clamp(min=1e-3)
        self.steps = _HEADROOM * peaks.clamp(min=peaks.median()) / 255
        exact = (weight * given[:, None, None]).flatten(1)
        units = (_largest_pair(exact) / (_PAIR_LIMIT - 1)).clamp(min=1e-7)
        some = sample[:: output[:, 0].numel() // _MOST_PATCHES + 1] / given[:, None, None]
        patches = functional.unfold(some, weight.shape[2:], *self._geometry[::-1]).mT.flatten(0, 1)
        while True:
            whole = _rounded(exact / units[:, None], patches)
            if not (over := _largest_pair(whole) > _PAIR_LIMIT).any():
                break
            units[over] *= 1.03
        lost = (exact / units[:, None] - whole) @ patches.mean(dim=0)
        self.weight = whole.view(weight.shape).to(torch.int8)
        self.bias, self.factors = (bias / units + lost).round().int(), units / self.steps
        return self.steps

    def forward(self, image: Tensor) -> Tensor:
        """Only for export: the values are ONNX Runtime's to compute."""
        shape = functional.conv2d(image.float(), self.weight.float(), None, *self._geometry).shape
        zero, one = torch.tensor(self._zero, dtype=torch.uint8), torch.tensor(1.0)
        if image.is_floating_point():
            inputs = image, torch.tensor(self._unit), zero
            image = torch.onnx.ops.symbolic(
                "QuantizeLinear", inputs, dtype=torch.uint8, shape=image.shape
            )
        kernel = self.weight, self.factors, torch.tensor(0, dtype=torch.int8)
        return torch.onnx.ops.symbolic(
            "QLinearConv",
            (image, one, zero, *kernel, one, torch.tensor(0, dtype=torch.uint8), self.bias),
            {"strides": self._stride, "pads": self._padding * 2, "dilations": self._dilation},
            dtype=torch.uint8,
            shape=shape,
        )

    @property
    def _geometry(self) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
        return self._stride, self._padding, self._dilation


def _largest_pair(kernels: Tensor) -> Tensor:
    """(kernels, weights) -> (kernels,): the most that two weights of one sign add up to."""
    return torch.stack([kernels, -kernels]).clamp(min=0).topk(2).values.sum(dim=-1).amax(dim=0)


def _rounded(kernels: Tensor, patches: Tensor) -> Tensor:
    """Each weight in turn, while those after it make up for its error (GPTQ, Frantar et al. 2023).

    `patches` is (places, weights): inputs that the kernels meet.
    """
    spread = patches.T.cov(correction=0).double()
    spread += torch.eye(len(spread)) * (_DAMPING * spread.diag().mean() + 1e-6)
    amends, columns = torch.linalg.cholesky(spread.inverse(), upper=True).float(), kernels.T.clone()
    for first, amend in enumerate(amends):
        error = (columns[first] - columns[first].round()) / amend[first]
        columns[first:].addr_(amend[first:], error, alpha=-1)
    return columns.T.round().contiguous()
