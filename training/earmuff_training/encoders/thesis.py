"""The CNN of Tran 2023, which hears each second alone."""

import torch
from torch import Tensor, nn

from earmuff.pipeline.features import Features
from earmuff_training.encoders import Encoder, fastest_layout


class ThesisEncoder(Encoder):
    delay_hops = 1
    slow = True
    mean: Tensor
    deviation: Tensor

    def __init__(self, features: Features, embedding_dim: int) -> None:
        super().__init__(features)
        self.register_buffer("mean", torch.zeros(features.mels))
        self.register_buffer("deviation", torch.ones(features.mels))
        layers: list[nn.Module] = []
        for inputs, outputs in [(features.channels, 64), (64, 128), (128, 256), (256, 512)]:
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(inplace=True)]
            layers += [nn.BatchNorm2d(outputs), nn.MaxPool2d(2)]
        self.convolutions = nn.Sequential(*layers[:-1])
        self.project = nn.Linear(512, embedding_dim)

    def adapt(self, features: Tensor) -> None:
        deviation, self.mean = torch.std_mean(features, dim=(0, 1, 2))
        self.deviation = deviation.clamp(min=1)  # an empty band would be magnified noise

    def forward(self, features: Tensor) -> Tensor:
        hops = features.unflatten(1, (-1, self.hop_shape[0]))
        windows = torch.cat([hops[:, :-1], hops[:, 1:]], dim=2)
        return self._embed(windows.flatten(0, 1)).unflatten(0, windows.shape[:2])

    def initial_states(self) -> list[Tensor]:
        return [torch.zeros(1, *self.hop_shape)]

    def step(self, hops: Tensor, *states: Tensor) -> tuple[Tensor, ...]:
        before = torch.cat([states[0], hops])[:-1]
        return self._embed(torch.cat([before, hops], dim=1)), hops[-1:]

    def _embed(self, windows: Tensor) -> Tensor:
        """(windows, frames, channels, mels) -> (windows, dim)"""
        images = ((windows - self.mean) / self.deviation).transpose(1, 2)
        return self.project(self.convolutions(fastest_layout(images)).amax(dim=(2, 3)))
