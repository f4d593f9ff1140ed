"""RDAL+M (Gharib et al. 2024): RDAL behind a mask that learns to take speech out."""

import torch

from earmuff.pipeline.features import Features
from earmuff_training.encoders import Encoder
from earmuff_training.fitting.batches import Batch
from earmuff_training.masking import Masked
from earmuff_training.methods.baseline import Outcome
from earmuff_training.methods.rdal import Rdal
from earmuff_training.networks import Networks


class RdalMask(Rdal):
    """The paper trains the mask first. Here it learns beside F, but as there from its own loss
    alone: the L1 distance to the magnitudes of the scene without speech.
    """

    @staticmethod
    def around(features: Features, encoder: Encoder) -> Encoder:
        return Masked(features, encoder)

    def outcome(self, networks: Networks, batch: Batch, epoch: int) -> Outcome:
        assert isinstance(networks.encoder, Masked)
        outcome, (quiet, loud) = (
            super().outcome(networks, batch, epoch),
            batch.twins(batch.features),
        )
        wanted, given, masked = (
            torch.exp(x / 2) for x in (quiet, loud, networks.encoder.mask(loud))
        )
        error = (masked - wanted).abs().flatten(1).mean(1) / given.flatten(1).mean(1)
        outcome.losses["mask"] = error.mean()
        return outcome
