"""The encoders (F), one in each file, which a recipe names: features to an embedding a window."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from earmuff.pipeline.features import Features


class Encoder(nn.Module, ABC):
    """`forward` takes whole scenes, for training; `step` takes a stream, for the device."""

    delay_hops: int
    """`step` gives the window that began this many hops before each hop."""
    slow = False
    """Whether a full audit would take hours."""
    tolerance = 1e-3
    """How far `step` may be from `forward`, as a share of the largest output."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.hop_shape = (features.hop_frames, features.channels, features.mels)

    def adapt(self, features: Tensor) -> None:
        """See some training scenes, before learning from scratch."""

    def finish(self, features: Tensor) -> None:
        """See some after learning, on the CPU, to prepare `step`."""

    @abstractmethod
    def forward(self, features: Tensor) -> Tensor:
        """(batch, frames, channels, mels) -> (batch, hops - 1, dim)"""

    @abstractmethod
    def initial_states(self) -> list[Tensor]:
        """What `step` remembers of the past, at the start of a stream: zeros."""

    @abstractmethod
    def step(self, hops: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        """(hops, frames, channels, mels), states -> (hops, dim), states"""


class WindowEncoder(Encoder):
    """One that hears each second alone, and so needs only `embed`."""

    delay_hops = 1

    @abstractmethod
    def embed(self, windows: Tensor) -> Tensor:
        """(windows, frames, channels, mels) -> (windows, dim)"""

    def forward(self, features: Tensor) -> Tensor:
        hops = features.unflatten(1, (-1, self.hop_shape[0]))
        windows = torch.cat([hops[:, :-1], hops[:, 1:]], dim=2)
        return self.embed(windows.flatten(0, 1)).unflatten(0, windows.shape[:2])

    def initial_states(self) -> list[Tensor]:
        return [torch.zeros(1, *self.hop_shape)]

    def step(self, hops: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        before = torch.cat([states[0], hops])[:-1]
        return self.embed(torch.cat([before, hops], dim=1)), hops[-1:]


class Noise(nn.Module):
    """Adds Gaussian noise, in training and on the device."""

    def __init__(self, deviation: float) -> None:
        super().__init__()
        self.deviation = deviation

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs + self.deviation * torch.randn_like(inputs)


def fastest_layout(images: Tensor) -> Tensor:
    """Channels last, which PyTorch's convolutions prefer. ONNX Runtime chooses for itself."""
    if torch.compiler.is_exporting():
        return images
    return torch.empty_like(images, memory_format=torch.channels_last).copy_(images)
