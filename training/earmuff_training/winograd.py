"""A 3x3 convolution with a quarter of the multiplications: F(4x4, 3x3) of Lavin and Gray 2016.

PyTorch's CPU kernels convolve directly, and in the thesis's network that is most of a step.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

# Each row is one of the points 0, 1, -1, 2, -2 and infinity.
_TILE = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = (
    torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_BACK = torch.tensor(
    [[1.0, 0, 0, 0], *([p**k for k in range(4)] for p in (1, -1, 2, -2)), [0, 0, 0, 1]]
)
_TILE_2D, _KERNEL_2D, _BACK_2D = (torch.kron(m, m) for m in (_TILE, _KERNEL, _BACK))
_LEAST_CHANNELS = 32  # with fewer, transforming costs more than it saves


class Convolution3x3(nn.Conv2d):
    """Keeps an image's size. It takes the short cut only while training in float32 on a CPU."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, 3, padding=1)

    def forward(self, images: Tensor) -> Tensor:
        """(batch, inputs, height, width) -> (batch, outputs, height, width)"""
        batch, inputs, height, width = images.shape
        slow = images.is_cpu and not torch.is_autocast_enabled("cpu")
        if not (self.training and slow and inputs >= _LEAST_CHANNELS):
            return super().forward(images)
        margins = (0, 0, 1, 1 + -width % 4, 1, 1 + -height % 4)
        tiles = functional.pad(images.permute(0, 2, 3, 1), margins).unfold(1, 6, 4).unfold(2, 6, 4)
        rows, columns = tiles.shape[1:3]
        tiles = _TILE_2D @ tiles.permute(4, 5, 0, 1, 2, 3).reshape(36, -1)
        kernels = _KERNEL_2D @ self.weight.permute(2, 3, 1, 0).reshape(9, -1)
        products = tiles.view(36, -1, inputs) @ kernels.view(36, inputs, -1)
        pieces = (_BACK_2D.T @ products.flatten(1)).view(4, 4, batch, rows, columns, -1)
        whole = pieces.permute(2, 3, 0, 4, 1, 5).reshape(batch, 4 * rows, 4 * columns, -1)
        assert self.bias is not None
        return (whole[:, :height, :width] + self.bias).permute(0, 3, 1, 2)
