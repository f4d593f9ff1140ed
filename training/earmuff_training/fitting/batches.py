"""What the training loop takes from a source of data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

UNSURE = -100
"""The label of a window that no loss should count; PyTorch's losses skip it by default."""


@dataclass(frozen=True)
class Batch:
    """Scenes of a few windows each; a lone second is a scene of one window.

    The first `pairs` scenes have no speech, and the next `pairs` are the same with it.
    """

    features: Tensor  # (scenes, frames, channels, mels), log-mel
    labels: Tensor  # (scenes, windows, classes): 1, 0 or UNSURE for each class, `other` included
    speech: Tensor  # (scenes, windows), 1.0 where someone speaks
    dataset_labels: Tensor | None = None  # (scenes, windows), the loudest sound's own, or UNSURE
    taught: Tensor | None = None  # (scenes, windows, scores), a teacher's, or UNSURE
    pairs: int = 0

    def twins(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """Of a value for each scene, the pairs' without speech, and with it."""
        return values[: self.pairs], values[self.pairs : 2 * self.pairs]

    @property
    def label(self) -> Tensor:
        """(scenes, windows): the class of a window that has exactly one, else UNSURE."""
        present = self.labels == 1
        return present.byte().argmax(dim=-1).where(present.sum(dim=-1) == 1, UNSURE)

    def to(self, device: torch.device) -> "Batch":
        moved: dict[str, Any] = {
            name: x.to(device) for name, x in vars(self).items() if isinstance(x, Tensor)
        }
        return replace(self, **moved)


class Source:
    """A source of batches. The same epoch must give the same batches, so that a run can resume."""

    labels: Sequence[str]
    steps_per_epoch: int
    dataset_labels: Sequence[str] = ()
    fingerprint = ""  # tells this data from other data, so that no run resumes on the wrong one
    busy_cores = 0  # how many it keeps to itself while the networks learn

    def batches(self, epoch: int) -> Iterator[Batch]:
        raise NotImplementedError

    def validation(self) -> Sequence[Batch]:
        """Batches that are not trained on, or none."""
        return ()

    def mine(self, alarms: Tensor) -> None:
        """Hear how surely each of the latest batch's (scenes, windows) raised a false event."""

    def state(self) -> Tensor:
        """What `mine` has learnt, for a checkpoint."""
        return torch.zeros(0)

    def restore(self, state: Tensor) -> None:
        """The inverse of `state`."""
