"""The method of `home`: the device sends a set of classes, which speech must not change."""

from torch import Tensor
from torch.nn import functional

from earmuff_training.fitting.batches import UNSURE, Batch
from earmuff_training.methods.adversarial import Adversarial
from earmuff_training.methods.baseline import Prediction
from earmuff_training.networks import Networks

_NEVER = 30.0  # a logit that no class reaches


class Private(Adversarial):
    """Only the code leaves the device, so the embedding before it is free to know about speech, and
    is taught to: what F can recognise, it can ignore.
    """

    discrete = True

    def predict(self, networks: Networks, embeddings: Tensor, batch: Batch) -> Prediction:
        assert networks.detector is not None
        settings, logits = self.settings, networks.detector(embeddings).float()
        probabilities, labels = logits.sigmoid(), batch.labels[..., 1:]
        present, absent = labels == 1, labels == 0
        missed, raised = (
            functional.softplus(-logits) * present,
            functional.softplus(logits) * absent,
        )
        # One window of a sound is enough for an event, and one is enough for a false one.
        best = logits.where(present, -_NEVER).amax(dim=1)
        events = (functional.softplus(-best) * present.any(dim=1) + raised.amax(dim=1)).sum(-1)
        # C learns how often a class is right where the device would send it.
        sent = (logits.detach() > 0) & (labels != UNSURE)
        trusted = functional.binary_cross_entropy_with_logits(
            networks.detector.trust.expand_as(logits), present.float(), sent.float()
        )
        losses = {
            "class": (settings.present_weight * missed + raised).sum(dim=-1).mean(),
            "event": settings.event_weight * events.mean(),
            "codes": trusted,
        }
        if batch.pairs:
            quiet, loud = batch.twins(probabilities)
            losses["pair"] = settings.pair_weight * (quiet - loud).abs().sum(dim=-1).mean()
            # Speech leaks both by hiding an event and by raising one.
            spoken = batch.speech[..., None]
            losses["miss"] = settings.miss_weight * (missed * spoken).sum(dim=-1).mean()
            alone, under = batch.twins(raised)
            added = (under - alone.detach()).relu()
            losses["alarm"] = settings.alarm_weight * added.amax(dim=1).sum(dim=-1).mean()
            losses |= self._auxiliary(networks.auxiliary(embeddings).float(), batch)
        return Prediction(functional.pad(logits, (1, 0)), probabilities, losses)

    def _auxiliary(self, logits: Tensor, batch: Batch) -> dict[str, Tensor]:
        aware = functional.binary_cross_entropy_with_logits(logits[..., 0], batch.speech)
        losses = {"aware": 0.3 * aware}
        if self.settings.teach_weight:
            # What F makes of a sound in quiet is the lesson for the same sound under speech.
            quiet, loud = batch.twins((logits[..., 1:] / 2).log_softmax(-1))
            gap = functional.kl_div(loud, quiet.detach(), reduction="sum", log_target=True)
            losses["teach"] = self.settings.teach_weight * gap / loud[..., 0].numel()
        return losses
