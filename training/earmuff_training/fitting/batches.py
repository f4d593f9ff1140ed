"""What the training loop takes from a source of data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

UNSURE = -100
"""The label of a window that no loss should count; PyTorch's losses skip it by default."""


@dataclass(frozen=True)
class Batch:
    """Scenes of a few windows each; a lone second is a scene of one window.

    In a `paired` batch, the second half is the first with speech added.
    """

    features: Tensor  # (scenes, frames, channels, mels), log-mel
    labels: Tensor  # (scenes, windows), a class or UNSURE
    speech: Tensor  # (scenes, windows), 1.0 where someone speaks
    fine: Tensor | None = None  # (scenes, windows), the dataset's own label or UNSURE
    paired: bool = False

    def to(self, device: torch.device) -> "Batch":
        features, labels, speech = (x.to(device) for x in (self.features, self.labels, self.speech))
        fine = None if self.fine is None else self.fine.to(device)
        return Batch(features, labels, speech, fine, self.paired)


class Source:
    """A source of batches. The same epoch must give the same batches, so that a run can resume."""

    labels: Sequence[str]
    steps_per_epoch: int
    fine_labels: Sequence[str] = ()
    fingerprint = ""  # tells this data from other data, so that no run resumes on the wrong one
    busy_cores = 0  # how many it keeps to itself while the networks learn

    def batches(self, epoch: int) -> Iterator[Batch]:
        raise NotImplementedError

    def validation(self) -> Sequence[Batch]:
        """Batches that are not trained on, or none."""
        return ()

    def mine(self, alarms: Tensor) -> None:
        """Hear how surely each scene of the latest batch raised an event that it should not."""

    def state(self) -> Tensor:
        """What `mine` has learnt, for a checkpoint."""
        return torch.zeros(0)

    def restore(self, state: Tensor) -> None:
        """The inverse of `state`."""
