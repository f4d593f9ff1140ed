"""The encoder of `home`: it hears order within a second, and several seconds of context."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from earmuff.pipeline.features import POWER_FLOOR, Features
from earmuff_training.encoders import Encoder, fastest_layout
from earmuff_training.quantisation import IntegerLayer

_LEVEL_FRAMES = 20
_RANGE = 16.0  # about 70 dB under the level, in nepers of power
_WIDTH = 192
_CONTEXT_HOPS = 10
_PLANE_UNIT, _PLANE_ZERO = 0.02, 128  # the planes lie between -2.5 and 2.5

_Layer = Callable[[Tensor], Tensor]


class ContextEncoder(Encoder):
    """Convolutions over time and frequency describe each hop. A window's embedding comes from its
    own two hops, the one before and the one after, and more coarsely from the nine before those.

    Every layer is causal and keeps what it needs of the past, so each frame is heard once, and
    nothing is remembered for longer than eight seconds. A device runs the layers on integers.
    """

    delay_hops = 2
    tolerance = 0.15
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
        first, *others = (layer.convolve for layer in self._causal)
        head = nn.Conv2d(3 * _WIDTH + 96, embedding_dim, 1, device="meta")
        self.integers = nn.ModuleList([IntegerLayer(first, _PLANE_UNIT, _PLANE_ZERO)])
        self.integers.extend(map(IntegerLayer, [*others, self.far, head]))

    @property
    def _causal(self) -> list["_Causal"]:
        return [layer for layer in self.modules() if isinstance(layer, _Causal)]

    @property
    def _integers(self) -> list[IntegerLayer]:
        return cast(list[IntegerLayer], list(self.integers))

    def forward(self, features: Tensor) -> Tensor:
        return self._whole(features, self._floats())

    def finish(self, features: Tensor) -> None:
        samples = []

        def sampled(layer: _Layer, image: Tensor) -> Tensor:
            samples.append(image)
            return layer(image)

        # Scenes are joined, since a short one never fills the layers' memory.
        joined = features.unflatten(0, (-1, math.gcd(len(features), 8))).flatten(1, 2)
        self._whole(joined, [partial(sampled, layer) for layer in self._floats()])
        kernels = [layer.kernel() for layer in self._causal]
        kernels += [tuple(layer.parameters()) for layer in (self.far, self.head)]
        *convolutions, describe, near, far, head = (
            partial(layer.fit, weight, bias, sample)
            for layer, (weight, bias), sample in zip(self._integers, kernels, samples, strict=True)
        )
        steps = torch.full(samples[0].shape[1:2], _PLANE_UNIT)
        for fit in convolutions:
            steps = fit(steps)
        steps = near(describe(steps.repeat(2).repeat_interleave(self.hop_shape[2] // 16)))
        head(torch.cat([steps, far(steps), steps, steps]))

    def initial_states(self) -> list[Tensor]:
        """Each is (1, time, bands, channels)."""
        first, *others = (layer.past for layer in self._causal if layer.past[1])
        floats = (1, _LEVEL_FRAMES - 1, self.hop_shape[2], 1), first
        counts = *others, (1, _CONTEXT_HOPS - 1, 1, _WIDTH)
        return [*map(torch.zeros, floats), *(torch.zeros(s, dtype=torch.uint8) for s in counts)]

    def step(self, hops: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        features, layers = hops.reshape(1, -1, *self.hop_shape[1:]), self._integers
        counts, following = self._hear(features, states, layers)
        return counts.permute(0, 2, 3, 1).flatten(0, 2) * layers[-1].steps, *following

    def _floats(self) -> list[_Layer]:
        return [
            *self._causal,
            lambda image: self.far(image).relu(),
            lambda image: self.head(image.squeeze(3).mT),
        ]

    def _whole(self, features: Tensor, layers: Sequence[_Layer]) -> Tensor:
        padded = functional.pad(
            features, (0, 0, 0, 0, 0, self.hop_shape[0]), value=math.log(POWER_FLOOR)
        )
        states = [
            s.to(features.device).expand(len(features), -1, -1, -1) for s in self.initial_states()
        ]
        return self._hear(padded, states, layers)[0][:, 2:]

    def _hear(
        self, features: Tensor, states: Sequence[Tensor], layers: Sequence[_Layer]
    ) -> tuple[Tensor, list[Tensor]]:
        """(batch, frames, channels, mels), states -> the last layer's output, states"""
        *convolutions, describe, relate, far, head = layers
        pasts, following = iter(states), []

        def after_past(image: Tensor) -> Tensor:
            past = next(pasts).permute(0, 3, 1, 2)
            joined = torch.cat([fastest_layout(past.to(image.dtype)), image], dim=2)
            following.append(joined[:, :, -past.shape[2] :].permute(0, 2, 3, 1))
            return joined

        spectra = features.transpose(1, 2) - math.log(POWER_FLOOR)  # so a state of 0 is silence
        image = fastest_layout(self._planes(spectra, after_past(spectra[:, :1])))
        for layer in convolutions:
            image = layer(after_past(image))
        image, pool = image.float(), (self.hop_shape[0] // 2, 1)
        pooled = torch.cat(
            [functional.avg_pool2d(image, pool), functional.max_pool2d(image, pool)], 1
        )
        near = relate(after_past(describe(pooled.transpose(2, 3).flatten(1, 2).unsqueeze(3))))
        context, pool = after_past(near), (_CONTEXT_HOPS, 1)
        floats = context.float()
        around = [functional.avg_pool2d(floats, pool, 1), functional.max_pool2d(floats, pool, 1)]
        return head(torch.cat([torch.cat([near, far(context)], 1).float(), *around], 1)), following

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
        self.past, self._residual = (1, kernel[0] - stride[0], bands, inputs), residual
        self.convolve = nn.Conv2d(inputs, outputs, kernel, stride, (0, kernel[1] // 2), bias=False)
        self.normalise = nn.BatchNorm2d(outputs)

    def forward(self, image: Tensor) -> Tensor:
        output = self.normalise(self.convolve(image))
        return (output + image[:, :, self.past[1] :] if self._residual else output).relu_()

    def kernel(self) -> tuple[Tensor, ...]:
        """The weight and bias of one convolution that does all but the ReLU."""
        weight, bias = fuse_conv_bn_eval(self.convolve, self.normalise).parameters()
        if self._residual:
            weight[:, :, -1, weight.shape[3] // 2] += torch.eye(len(weight))
        return weight, bias
