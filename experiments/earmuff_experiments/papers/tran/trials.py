"""One cell of Table 4.3: train with one method and seed, then test C, D and a fresh D'."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from numpy.typing import NDArray

from earmuff_attacker.discriminator import Detection, detect_speech
from earmuff_experiments.papers.tran.dataset import Sample, paired
from earmuff_experiments.papers.tran.source import ThesisSource
from earmuff_training.fitting.checkpoint import History
from earmuff_training.fitting.loop import fit, new_networks
from earmuff_training.networks import Networks
from earmuff_training.recipe import Recipe

MIXTURES = 4


@dataclass(frozen=True)
class Trial:
    """`probabilities` are those of D' for the test split, and `paired_auc` is its AUC on every
    test event without speech and with `MIXTURES` different voices.
    """

    history: History
    class_accuracy: float
    discriminator_accuracy: float
    discriminator_recall: float
    attacker_accuracy: float
    attacker_recall: float
    paired_auc: float
    probabilities: list[float]


def train(recipe: Recipe, source: ThesisSource, folder: Path) -> tuple[Networks, History]:
    """Goes on from the checkpoint in `folder`; after a finished run it only loads it."""
    networks = new_networks(recipe, source)
    networks.encoder.adapt(source.batch(source.dataset.train).features)
    return networks, fit(recipe, networks, source, folder)


def run_trial(recipe: Recipe, source: ThesisSource, folder: Path) -> Trial:
    networks, history = train(recipe, source, folder)
    data = source.dataset
    remixed = list(dict.fromkeys(s for pair in paired(data.test, MIXTURES) for s in pair))
    known, checked, test, larger = (
        _Heard.of(networks, source, samples)
        for samples in (data.train, data.val, data.test, remixed)
    )

    def attack(target: _Heard) -> Detection:
        return detect_speech(known.labelled, target.labelled, checked.labelled, seed=recipe.seed)

    detection = attack(test)
    return Trial(
        history=history,
        class_accuracy=float(test.class_right.mean()),
        discriminator_accuracy=float((test.speech_guessed == test.speech).mean()),
        discriminator_recall=float(test.speech_guessed[test.speech].mean()),
        attacker_accuracy=detection.accuracy,
        attacker_recall=detection.recall,
        paired_auc=attack(larger).auc,
        probabilities=detection.probabilities.tolist(),
    )


@dataclass(frozen=True)
class _Heard:
    """For each sample what the device sends (a set as a row of bits), and what C and D say."""

    sent: NDArray
    speech: NDArray
    class_right: NDArray
    speech_guessed: NDArray

    @property
    def labelled(self) -> tuple[NDArray, NDArray]:
        return self.sent, self.speech

    @staticmethod
    @torch.no_grad()
    def of(networks: Networks, source: ThesisSource, samples: Sequence[Sample]) -> "_Heard":
        parts = []
        for batch in source.in_order(samples):
            sent = exposed = networks.encoder(batch.features)[:, 0]
            if networks.detector:
                exposed = networks.detector(sent).sigmoid()
                sent = exposed.round()
                right = (sent == batch.labels[:, 0, 1:]).all(dim=-1)
            else:
                right = networks.classifier(sent).argmax(dim=-1) == batch.label[:, 0]
            parts.append((sent, batch.speech[:, 0] > 0, right, networks.discriminator(exposed) > 0))
        return _Heard(*(torch.cat(column).numpy() for column in zip(*parts, strict=True)))
