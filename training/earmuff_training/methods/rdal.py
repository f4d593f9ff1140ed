"""Gharib et al. 2024: at intervals, D is replaced by one trained to convergence on frozen F."""

from collections import deque

import torch

from earmuff_training.fitting.batches import Batch
from earmuff_training.fitting.discriminate import fit_discriminator
from earmuff_training.methods.adversarial import Adversarial
from earmuff_training.methods.baseline import Outcome
from earmuff_training.networks import Networks
from earmuff_training.recipe import Recipe


class Rdal(Adversarial):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._recent: deque[Batch] = deque(maxlen=100)

    def outcome(self, networks: Networks, batch: Batch, epoch: int) -> Outcome:
        if networks.training:
            self._recent.append(batch)
        return super().outcome(networks, batch, epoch)

    def end_epoch(self, networks: Networks, epoch: int) -> None:
        since = epoch + 1 - self.settings.warmup_epochs
        if since >= 0 and since % self.settings.renew_epochs == 0:
            with torch.no_grad():
                encoder = networks.eval().encoder
                embeddings = torch.cat([encoder(b.features).flatten(0, 1) for b in self._recent])
            speech = torch.cat([batch.speech.flatten() for batch in self._recent])
            held_out = torch.arange(len(speech), device=speech.device) >= 0.85 * len(speech)
            fresh = fit_discriminator(embeddings, speech, held_out)
            networks.discriminator.load_state_dict(fresh.state_dict())
        self._recent.clear()
