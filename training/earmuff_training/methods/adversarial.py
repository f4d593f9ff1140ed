"""Tran 2023: F is trained to fool D, through a gradient reversal layer."""

import math

from earmuff_training.methods.baseline import Baseline


class Adversarial(Baseline):
    def reversal(self, epoch: int) -> float:
        warmup = self.settings.warmup_epochs
        beta = min(max(epoch + 1 - warmup, 0) / max(self._horizon - warmup, 1), 1)
        return self.settings.reversal_weight * (2 / (1 + math.exp(-self.settings.gamma * beta)) - 1)
