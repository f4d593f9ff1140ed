"""The method of `home`."""

import torch
from torch import Tensor
from torch.nn import functional

from earmuff_training.fitting.batches import UNSURE, Batch
from earmuff_training.methods.adversarial import Adversarial
from earmuff_training.methods.baseline import cross_entropy
from earmuff_training.networks import Networks


class Private(Adversarial):
    """F ends in a quantiser, and learns to choose the same code whether or not someone speaks.

    Only the code leaves the device, so the embedding before the quantiser is free to know about
    speech, and is taught to: what F can recognise, it can ignore.
    """

    discrete = True

    def _classify(
        self, networks: Networks, embeddings: Tensor, batch: Batch
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        assert networks.quantiser is not None
        logits = networks.quantiser(embeddings)
        posteriors = logits.softmax(dim=-1)
        # C learns how often each code is right, and that no class is likelier than the code's own.
        by_code = networks.classifier(networks.quantiser.codebook.detach())
        own = torch.arange(len(by_code), device=by_code.device)
        losses = {
            "codes": cross_entropy(by_code[logits.argmax(dim=-1)], batch.labels)
            + 0.1 * cross_entropy(by_code, own)
        }
        if batch.paired:
            quiet, loud = posteriors.chunk(2)
            losses["pair"] = self.settings.pair_weight * (quiet - loud).abs().sum(dim=-1).mean()
            if self.settings.teach_weight:
                # What F makes of a sound in quiet is the lesson for the same sound under speech.
                teacher, student = (networks.fine(embeddings)[..., 1:] / 2).log_softmax(-1).chunk(2)
                taught = functional.kl_div(
                    student, teacher.detach(), reduction="sum", log_target=True
                )
                losses["teach"] = self.settings.teach_weight * taught / student[..., 0].numel()
            # Speech leaks both by hiding an event and, on its own, by raising one.
            spoken = batch.speech > 0
            hidden = cross_entropy(logits, batch.labels.where(spoken & (batch.labels > 0), UNSURE))
            losses["miss"] = self.settings.miss_weight * hidden
            if batch.fine is not None:  # only a fine label tells an empty room from other sounds
                alone = batch.labels.where(spoken & (batch.fine == 0), UNSURE)
                losses["alarm"] = self.settings.alarm_weight * cross_entropy(logits, alone)
            losses["aware"] = 0.3 * functional.binary_cross_entropy_with_logits(
                networks.fine(embeddings)[..., 0], batch.speech
            )
        return logits, posteriors, losses
