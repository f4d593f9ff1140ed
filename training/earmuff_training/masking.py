"""The masking network of RDAL+M (Gharib et al. 2024), which takes speech out before F hears it."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmuff.pipeline.features import POWER_FLOOR, Features
from earmuff_training.encoders import Encoder, fastest_layout

_WIDTHS = (16, 32, 48)
_RANGE = 16.0  # about 70 dB under a hop's peak, in nepers of power


class Masked(Encoder):
    """An encoder behind a U-Net that masks each hop. No gradient of F's reaches the mask."""

    def __init__(self, features: Features, inner: Encoder) -> None:
        super().__init__(features)
        if features.mels % 2 ** len(_WIDTHS):
            raise ValueError(f"the mask needs a multiple of {2 ** len(_WIDTHS)} mels")
        self.inner, self.delay_hops, self.slow = inner, inner.delay_hops, inner.slow
        self.tolerance = inner.tolerance
        self.position = nn.Parameter(torch.linspace(-1, 1, features.mels))
        inputs = (features.channels + 1, *_WIDTHS[:-1])
        self.down = nn.ModuleList(map(_halving, inputs, _WIDTHS))
        self.up = nn.ModuleList(map(_doubling, (48, 64, 32), (32, 16, 8)))
        self.logits = nn.Conv2d(8, features.channels, 1)

    def mask(self, features: Tensor) -> Tensor:
        """Log-mel (..., channels, mels), in whole hops -> the same, with its magnitudes masked."""
        spectra = features.reshape(-1, *self.hop_shape).transpose(1, 2)
        relative = (spectra - spectra.amax(dim=(1, 2, 3), keepdim=True)).clamp(min=-_RANGE) / 4 + 2
        image = fastest_layout(torch.cat([relative, relative[:, :1] * 0 + self.position], dim=1))
        skips = []
        for layer in self.down:
            skips.append(image := layer(image))
        for layer, skip in zip(self.up, [*skips[-2::-1], None], strict=True):
            image = layer(image) if skip is None else torch.cat([layer(image), skip], dim=1)
        masked = spectra - 2 * functional.softplus(-self.logits(image).float())
        return masked.clamp(min=math.log(POWER_FLOOR)).transpose(1, 2).reshape(features.shape)

    def adapt(self, features: Tensor) -> None:
        self.inner.adapt(features)

    def finish(self, features: Tensor) -> None:
        self.inner.finish(self.mask(features))

    def forward(self, features: Tensor) -> Tensor:
        with torch.no_grad():
            masked = self.mask(features)
        return self.inner(masked)

    def initial_states(self) -> list[Tensor]:
        return self.inner.initial_states()

    def step(self, hops: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        return self.inner.step(self.mask(hops), *states)


def _halving(inputs: int, outputs: int) -> nn.Module:
    convolve = nn.Conv2d(inputs, outputs, 3, (1, 2), 1, bias=False)
    return nn.Sequential(convolve, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2))


def _doubling(inputs: int, outputs: int) -> nn.Module:
    convolve = nn.ConvTranspose2d(inputs, outputs, (1, 4), (1, 2), (0, 1), bias=False)
    return nn.Sequential(convolve, nn.BatchNorm2d(outputs), nn.ReLU())
