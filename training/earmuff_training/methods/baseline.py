"""No defence, and what the other methods build on."""

from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor
from torch.nn import functional

from earmuff.pipeline.features import Features
from earmuff_training.encoders import Encoder
from earmuff_training.fitting.batches import UNSURE, Batch
from earmuff_training.networks import Networks, reverse_gradient
from earmuff_training.recipe import Recipe


@dataclass(frozen=True)
class Outcome:
    losses: dict[str, Tensor]  # their sum is minimised
    logits: Tensor  # (scenes, windows, classes)
    speech_logits: Tensor  # (scenes, windows), D's


class Prediction(NamedTuple):
    logits: Tensor  # (scenes, windows, classes); the highest is the likeliest class
    exposed: Tensor  # what D gets to see
    losses: dict[str, Tensor]


class Baseline:
    """No defence. D is trained beside F and C to show the leak, but F never hears from it."""

    discrete = False
    """Whether the device sends a code, and not the embedding."""

    def __init__(self, recipe: Recipe) -> None:
        self.settings = recipe.method
        self._horizon = recipe.method.horizon_epochs or recipe.schedule.epochs

    @staticmethod
    def around(features: Features, encoder: Encoder) -> Encoder:
        """The recipe's encoder, with any stage that the method puts before or after it."""
        return encoder

    def reversal(self, epoch: int) -> float:
        """Lambda: how hard F works against D."""
        return 0.0

    def outcome(self, networks: Networks, batch: Batch, epoch: int) -> Outcome:
        embeddings = networks.encoder(batch.features).float()
        logits, exposed, losses = self.predict(networks, embeddings, batch)
        speech_logits = networks.discriminator(reverse_gradient(exposed, self.reversal(epoch)))
        losses["speech"] = functional.binary_cross_entropy_with_logits(speech_logits, batch.speech)
        if batch.dataset_labels is not None and self.settings.fine_weight:
            named = networks.auxiliary(embeddings)[..., 1:]
            loss = cross_entropy(named, batch.dataset_labels, smoothing=0.1)
            losses["fine"] = self.settings.fine_weight * loss
        if batch.taught is not None and networks.student:
            known = (batch.taught != UNSURE).all(dim=-1)
            loss = functional.binary_cross_entropy_with_logits(
                networks.student(embeddings[known]), batch.taught[known], reduction="sum"
            )
            losses["teacher"] = self.settings.teacher_weight * loss / known.numel()
        return Outcome(losses, logits, speech_logits)

    def end_epoch(self, networks: Networks, epoch: int) -> None:
        pass

    def predict(self, networks: Networks, embeddings: Tensor, batch: Batch) -> Prediction:
        """From (scenes, windows, dim). A method may add to the losses, or change what D sees."""
        logits = networks.classifier(embeddings)
        return Prediction(logits, embeddings, {"class": cross_entropy(logits, batch.label)})


def cross_entropy(logits: Tensor, labels: Tensor, smoothing: float = 0) -> Tensor:
    """The mean over the windows that have a label, or 0 if none has."""
    total = functional.cross_entropy(
        logits.flatten(0, -2), labels.flatten(), reduction="sum", label_smoothing=smoothing
    )
    return total / (labels != UNSURE).sum().clamp(min=1)
