"""A small encoder that is deaf to order within a quarter of a second."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmuff.pipeline.features import Features
from earmuff_training.encoders import Encoder, fastest_layout


class SmallEncoder(Encoder):
    """Hears each frame once, and cannot tell in which order a block's frames came.

    Convolutions along frequency describe each frame, and the descriptions are pooled over each
    block of a quarter second. So the default shuffle, which moves frames within those blocks,
    costs no accuracy, and nothing that it destroys can reach the embedding. Convolutions over
    blocks then describe each hop. A window's embedding comes from its own two hops, the two
    before and the one after.
    """

    delay_hops = 2
    _CONTEXT_HOPS = 5
    _BLOCK_WIDTH = 64
    _HOP_WIDTH = 192
    _RANGE = 16.0  # about 70 dB below a block's level, in nepers of power
    position: Tensor
    pick: Tensor

    def __init__(self, features: Features, embedding_dim: int) -> None:
        super().__init__(features)
        if features.hop_frames % 2 or features.mels % 16:
            raise ValueError("the small encoder needs an even number of frames a hop, 16n mels")
        position = torch.zeros(3, features.hop_frames // 2, features.mels)
        position[1], position[2] = -4, torch.linspace(-14, 2, features.mels)
        self.register_buffer("position", position, persistent=False)
        pick = torch.tensor([[1, 0, 0], [0, 0.5, 0]])
        self.register_buffer("pick", pick[..., None, None], persistent=False)
        self.frames = nn.Sequential(
            _convolution(features.channels + 3, 32, (1, 6), (1, 2)),
            _convolution(32, 48, (1, 4), (1, 2)),
            _convolution(48, 64, (1, 3), (1, 1)),
        )
        self.blocks = _convolution(128, self._BLOCK_WIDTH, (1, 1), (1, 1))
        self.hops = nn.Sequential(
            _convolution(self._BLOCK_WIDTH, 96, (3, 3), (1, 2)),
            _convolution(96, 128, (2, 3), (2, 2)),
            nn.Dropout(0.1),
            _convolution(128, self._HOP_WIDTH, (1, features.mels // 16), (1, 1), pad=False),
        )
        self.head = nn.Sequential(
            nn.Dropout(0.15),
            nn.Linear(3 * self._HOP_WIDTH, 192),
            nn.ReLU(inplace=True),
            nn.Linear(192, embedding_dim),
        )

    def forward(self, features: Tensor) -> Tensor:
        blocks = self._describe_blocks(features).unflatten(0, (len(features), -1))
        blocks = functional.pad(blocks.squeeze(3).transpose(1, 2), (0, 0, 2, 0))
        hops = self.hops(fastest_layout(blocks)).transpose(1, 3)
        return self.head(self._gather(functional.pad(hops, (0, 0, 2, 1)))[:, 0])

    def initial_states(self) -> list[Tensor]:
        return [
            torch.zeros(1, self._BLOCK_WIDTH, 2, self.hop_shape[2] // 4),
            torch.zeros(1, 1, self._CONTEXT_HOPS - 1, self._HOP_WIDTH),
        ]

    def step(self, hops: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        blocks = torch.cat([states[0], self._describe_blocks(hops).transpose(0, 2)], dim=2)
        described = torch.cat([states[1], self.hops(blocks).transpose(1, 3)], dim=2)
        windows = self.head(self._gather(described).flatten(0, 2))
        return windows, blocks[:, :, -2:], described[:, :, 1 - self._CONTEXT_HOPS :]

    def _describe_blocks(self, features: Tensor) -> Tensor:
        """(..., channels, mels) -> (blocks, width, 1, mels / 4)"""
        frames, channels, mels = self.hop_shape
        spectra = features.reshape(-1, frames // 2, channels, mels).transpose(1, 2)
        level = spectra[:, :1].amax(dim=(2, 3), keepdim=True)
        spectra = (spectra - level).clamp(min=-self._RANGE)
        mean = spectra[:, :1].mean(dim=2, keepdim=True)
        # Three more planes: the block's mean spectrum, its level, and each band's position.
        # Broadcasting builds them in fewer ONNX nodes than expanding would.
        context = mean * self.pick[0] + level * self.pick[1] + self.position
        planes = torch.cat([spectra, context], dim=1) * 0.25 + 1.5
        described = self.frames(fastest_layout(planes))
        pool = (frames // 2, 1)
        pooled = [functional.avg_pool2d(described, pool), functional.max_pool2d(described, pool)]
        return self.blocks(torch.cat(pooled, dim=1))

    def _gather(self, image: Tensor) -> Tensor:
        """What each window draws on: (batch, 1, hops, width) -> (batch, 1, hops - 4, 3 * width)"""
        pool = (self._CONTEXT_HOPS, 1)
        around = [functional.avg_pool2d(image, pool, 1), functional.max_pool2d(image, pool, 1)]
        inside = torch.maximum(image[:, :, 2:-2], image[:, :, 3:-1])
        return torch.cat([inside, *around], dim=3)


def _convolution(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int], pad: bool = True
) -> nn.Module:
    """Over (time, frequency), padded only in frequency."""
    padding = (0, (kernel[1] - 1) // 2 if pad else 0)
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
