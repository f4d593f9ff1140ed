"""The encoder of `home`: it hears order within a second, and several seconds of context."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from earmuff.pipeline.features import POWER_FLOOR, Features
from earmuff_training.encoders import Encoder, fastest_layout

_LEVEL_FRAMES = 20
_RANGE = 16.0  # about 70 dB under the level, in nepers of power
_WIDTH = 192
_CONTEXT_HOPS = 10


class ContextEncoder(Encoder):
    """Convolutions over time and frequency describe each hop. A window's embedding comes from its
    own two hops, the one before and the one after, and more coarsely from the nine before those.

    Every layer is causal and keeps what it needs of the past, so each frame is heard once, and
    nothing is remembered for longer than eight seconds.
    """

    delay_hops = 2
    position: Tensor

    def __init__(self, features: Features, embedding_dim: int) -> None:
        super().__init__(features)
        if features.hop_frames % 2 or features.mels % 16:
            raise ValueError("the context encoder needs an even number of frames a hop, 16n mels")
        self.register_buffer("position", torch.linspace(-14, 2, features.mels), persistent=False)
        mels = features.mels
        self.convolutions = nn.ModuleList(
            [
                _Causal(features.channels + 3, 32, mels, (3, 3), (1, 2)),
                _Causal(32, 64, mels // 2, (3, 3), (2, 2)),
                _Causal(64, 64, mels // 4, (2, 3), residual=True),
                _Causal(64, 96, mels // 4, (3, 3), (1, 2)),
                _Causal(96, 96, mels // 8, (2, 3), residual=True),
                _Causal(96, 128, mels // 8, (2, 3), (1, 2)),
            ]
        )
        self.describe = _Causal(2 * 128 * mels // 16, _WIDTH, 1, (1, 1))
        self.near = _Causal(_WIDTH, _WIDTH, 1, (4, 1))
        self.far = nn.Conv2d(_WIDTH, 96, (4, 1), dilation=((_CONTEXT_HOPS - 1) // 3, 1))
        self.head = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(3 * _WIDTH + 96, embedding_dim), nn.ReLU(inplace=True)
        )

    def forward(self, features: Tensor) -> Tensor:
        padded = functional.pad(
            features, (0, 0, 0, 0, 0, self.hop_shape[0]), value=math.log(POWER_FLOOR)
        )
        states = [
            s.to(features.device).expand(len(features), -1, -1, -1) for s in self.initial_states()
        ]
        return self._hear(padded, states)[0][:, 2:]

    def initial_states(self) -> list[Tensor]:
        return [
            torch.zeros(1, 1, _LEVEL_FRAMES - 1, self.hop_shape[2]),
            *(torch.zeros(layer.past) for layer in [*self.convolutions, self.near]),
            torch.zeros(1, _WIDTH, _CONTEXT_HOPS - 1, 1),
        ]

    def step(self, hops: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        windows, following = self._hear(hops.reshape(1, -1, *self.hop_shape[1:]), list(states))
        return windows[0], *following

    def _hear(self, features: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """(batch, frames, channels, mels), states -> (batch, hops, dim), states"""
        pasts, following = iter(states), []

        def after_past(image: Tensor) -> Tensor:
            past = next(pasts)
            joined = torch.cat([fastest_layout(past.to(image.dtype)), image], dim=2)
            following.append(joined[:, :, -past.shape[2] :])
            return joined

        spectra = features.transpose(1, 2) - math.log(POWER_FLOOR)  # so a state of 0 is silence
        image = fastest_layout(self._planes(spectra, after_past(spectra[:, :1])))
        for layer in self.convolutions:
            image = layer(after_past(image))
        pool = (self.hop_shape[0] // 2, 1)
        pooled = torch.cat(
            [functional.avg_pool2d(image, pool), functional.max_pool2d(image, pool)], 1
        )
        hops = self.describe(pooled.transpose(2, 3).flatten(1, 2).unsqueeze(3))
        near = self.near(after_past(hops))
        context, pool = after_past(near), (_CONTEXT_HOPS, 1)
        around = [functional.avg_pool2d(context, pool, 1), functional.max_pool2d(context, pool, 1)]
        gathered = torch.cat([near, self.far(context).relu(), *around], dim=1)
        return self.head(gathered.squeeze(3).transpose(1, 2)), following

    def _planes(self, spectra: Tensor, recent: Tensor) -> Tensor:
        """The spectra against the last second's peak, then its mean spectrum, that peak, and each
        band's position. The lowest bands, where hum is, have no say in the peak.
        """
        pool = (_LEVEL_FRAMES, 1)
        level = functional.max_pool2d(recent[..., 3:].amax(dim=3, keepdim=True), pool, 1)
        mean = functional.avg_pool2d(recent, pool, 1)
        relative = (torch.cat([spectra, mean], dim=1) - level).clamp(-_RANGE, 4.0)
        blank = torch.zeros_like(mean)
        return (
            torch.cat([relative, blank + level * 0.5 - 15, blank + self.position], 1) * 0.25 + 1.5
        )


class _Causal(nn.Module):
    """A convolution over (time, frequency), whose input begins with `past`."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        bands: int,
        kernel: tuple[int, int],
        stride: tuple[int, int] = (1, 1),
        residual: bool = False,
    ) -> None:
        super().__init__()
        self.past, self._residual = (1, inputs, kernel[0] - stride[0], bands), residual
        self.convolve = nn.Conv2d(inputs, outputs, kernel, stride, (0, kernel[1] // 2), bias=False)
        self.normalise = nn.BatchNorm2d(outputs)

    def forward(self, image: Tensor) -> Tensor:
        output = self.normalise(self.convolve(image))
        return (output + image[:, :, self.past[2] :] if self._residual else output).relu_()
