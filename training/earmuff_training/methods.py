"""The ways to train an encoder, as small objects that the one loop calls."""

import math
from collections import deque
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from earmuff_training.fitting.batches import UNSURE, Batch
from earmuff_training.fitting.discriminate import fit_discriminator
from earmuff_training.networks import Networks, reverse_gradient
from earmuff_training.recipe import Recipe


@dataclass(frozen=True)
class Outcome:
    losses: dict[str, Tensor]  # their sum is minimised
    logits: Tensor  # (scenes, windows, classes)
    speech_logits: Tensor  # (scenes, windows), D's


class Baseline:
    """No defence. D is trained beside F and C to show the leak, but F never hears from it."""

    def __init__(self, recipe: Recipe) -> None:
        self.settings = recipe.method
        self._horizon = recipe.method.horizon_epochs or recipe.schedule.epochs

    def reversal(self, epoch: int) -> float:
        """Lambda: how hard F works against D."""
        return 0.0

    def outcome(self, networks: Networks, batch: Batch, epoch: int) -> Outcome:
        embeddings = networks.encoder(batch.features).float()
        logits, exposed, losses = self._classify(networks, embeddings, batch)
        speech_logits = networks.discriminator(reverse_gradient(exposed, self.reversal(epoch)))
        losses["class"] = _cross_entropy(logits, batch.labels)
        losses["speech"] = functional.binary_cross_entropy_with_logits(speech_logits, batch.speech)
        if batch.fine is not None and self.settings.fine_weight:
            fine = _cross_entropy(networks.fine(embeddings)[..., 1:], batch.fine, smoothing=0.1)
            losses["fine"] = self.settings.fine_weight * fine
        return Outcome(losses, logits, speech_logits)

    def end_epoch(self, networks: Networks, epoch: int) -> None:
        pass

    def _classify(
        self, networks: Networks, embeddings: Tensor, batch: Batch
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """The class logits, what D gets to see, and the method's own losses."""
        return networks.classifier(embeddings), embeddings, {}


class Adversarial(Baseline):
    """Tran 2023: F is trained to fool D, through a gradient reversal layer."""

    def reversal(self, epoch: int) -> float:
        warmup = self.settings.warmup_epochs
        beta = min(max(epoch + 1 - warmup, 0) / max(self._horizon - warmup, 1), 1)
        return self.settings.reversal_weight * (2 / (1 + math.exp(-self.settings.gamma * beta)) - 1)


class Rdal(Adversarial):
    """Gharib et al. 2024: at intervals, D is replaced by one trained to convergence on frozen F."""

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


class Private(Adversarial):
    """F ends in a quantiser, and learns to choose the same code whether or not someone speaks.

    Only the code leaves the device, so the embedding before the quantiser is free to know about
    speech, and is taught to: what F can recognise, it can ignore.
    """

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
            "codes": _cross_entropy(by_code[logits.argmax(dim=-1)], batch.labels)
            + 0.1 * _cross_entropy(by_code, own)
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
            hidden = _cross_entropy(logits, batch.labels.where(spoken & (batch.labels > 0), UNSURE))
            losses["miss"] = self.settings.miss_weight * hidden
            if batch.fine is not None:  # only a fine label tells an empty room from other sounds
                alone = batch.labels.where(spoken & (batch.fine == 0), UNSURE)
                losses["alarm"] = self.settings.alarm_weight * _cross_entropy(logits, alone)
            losses["aware"] = 0.3 * functional.binary_cross_entropy_with_logits(
                networks.fine(embeddings)[..., 0], batch.speech
            )
        return logits, posteriors, losses


METHODS = {"baseline": Baseline, "adversarial": Adversarial, "rdal": Rdal, "private": Private}


def _cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0) -> Tensor:
    """The mean over the windows that have a label, or 0 if none has."""
    total = functional.cross_entropy(
        logits.flatten(0, -2), labels.flatten(), reduction="sum", label_smoothing=smoothing
    )
    return total / (labels != UNSURE).sum().clamp(min=1)
