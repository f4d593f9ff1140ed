"""The CNN of Tran 2023, which hears each second alone."""

import torch
from torch import Tensor, nn

from earmuff.pipeline.features import Features
from earmuff_training.encoders import WindowEncoder, fastest_layout


class ThesisEncoder(WindowEncoder):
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

    def embed(self, windows: Tensor) -> Tensor:
        images = ((windows - self.mean) / self.deviation).transpose(1, 2)
        return self.project(self.convolutions(fastest_layout(images)).amax(dim=(2, 3)))
