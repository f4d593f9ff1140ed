"""The one training loop: seeded, resumable, on CUDA where there is one."""

import copy
import math
import sys
from collections import defaultdict
from pathlib import Path

import msgspec
import torch
from torch import Tensor
from tqdm import tqdm

from earmuff.errors import EarmuffError
from earmuff_training.fitting.batches import UNSURE, Batch, Source
from earmuff_training.fitting.checkpoint import History, Run
from earmuff_training.fitting.hardware import autocast, choose_device, training_threads
from earmuff_training.fitting.optimisers import learning_rate, make_optimisers
from earmuff_training.methods.baseline import Baseline, Outcome
from earmuff_training.networks import Networks
from earmuff_training.plugins import plugin
from earmuff_training.recipe import Recipe

CHECKPOINT = "checkpoint.safetensors"


def new_networks(recipe: Recipe, source: Source) -> Networks:
    torch.manual_seed(recipe.seed)
    return Networks(recipe, len(source.labels), source.dataset_labels)


def fit(
    recipe: Recipe,
    networks: Networks,
    source: Source,
    folder: Path,
    device: torch.device | None = None,
) -> History:
    """Train `networks` in place, resuming from the checkpoint in `folder` if there is one.

    They end on the CPU, in evaluation mode: with early stopping as they were when D's validation
    loss was highest, and otherwise as they were last.
    """
    device = device or choose_device()
    with training_threads(source.busy_cores):
        encoder = networks.encoder
        if recipe.schedule.compile:
            vars(encoder)["forward"] = torch.compile(encoder.forward, dynamic=False)
        history = _fit(recipe, networks.to(device), source, folder, device)
        vars(encoder).pop("forward", None)
    networks.cpu().eval()
    return history


def _fit(
    recipe: Recipe, networks: Networks, source: Source, folder: Path, device: torch.device
) -> History:
    schedule, method = recipe.schedule, plugin("methods", recipe.method.name)(recipe)
    identity = [recipe.for_fitting(), list(source.labels), source.fingerprint]
    optimisers = make_optimisers(networks, schedule)
    run = Run(msgspec.json.encode(identity).decode(), networks, optimisers, source, [], {})
    folder.mkdir(parents=True, exist_ok=True)
    if (folder / CHECKPOINT).exists():
        run.restore(folder / CHECKPOINT)
    steps = source.steps_per_epoch
    with tqdm(
        desc=f"{recipe.method.name} on {device}",
        total=schedule.epochs * steps,
        initial=len(run.history) * steps,
        unit="step",
        disable=None,
    ) as bar:
        while len(run.history) < schedule.epochs and not _out_of_patience(recipe, run.history):
            epoch = len(run.history)
            torch.manual_seed(recipe.seed * 1_000_003 + epoch)
            row = _train_epoch(recipe, run, method, device, bar)
            method.end_epoch(networks, epoch)
            row |= _validate(run, method, device)
            run.history.append({"epoch": epoch + 1, "lambda": method.reversal(epoch), **row})
            if _stale_epochs(recipe, run.history) == 0:
                run.best = copy.deepcopy(networks.state_dict())
            run.save(folder / CHECKPOINT)
            _report(bar, run.history[-1], schedule.epochs)
    if run.best:
        networks.load_state_dict(run.best)
    return run.history


def _train_epoch(
    recipe: Recipe, run: Run, method: Baseline, device: torch.device, bar: tqdm
) -> dict[str, float]:
    epoch, means = len(run.history), _Means()
    run.networks.train()
    for step, batch in enumerate(run.source.batches(epoch)):
        progress = (epoch + step / run.source.steps_per_epoch) / recipe.schedule.epochs
        batch = batch.to(device)
        with autocast(device):
            outcome = method.outcome(run.networks, batch, epoch)
        run.networks.zero_grad()
        torch.stack(list(outcome.losses.values())).sum().backward()
        for optimiser in run.optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate(recipe.schedule, progress)
            with autocast(device):  # for Muon's matrix products
                optimiser.step()
        logits = outcome.logits.detach().float()
        raised = (logits[..., 1:] - logits[..., :1]).sigmoid() * (batch.labels[..., 1:] == 0)
        run.source.mine(raised.amax(dim=-1).cpu())
        means.add(outcome, batch)
        bar.update()
    row = means.row("train")
    if not all(map(math.isfinite, row.values())):
        raise EarmuffError(f"training diverged in epoch {epoch + 1}; lower the learning_rate")
    return row


@torch.no_grad()
@torch.compiler.set_stance("force_eager")
def _validate(run: Run, method: Baseline, device: torch.device) -> dict[str, float]:
    run.networks.eval()
    means = _Means()
    for batch in run.source.validation():
        batch = batch.to(device)
        means.add(method.outcome(run.networks, batch, len(run.history)), batch)
    return means.row("val")


class _Means:
    """Each loss and C's and D's accuracy, averaged over scenes."""

    def __init__(self) -> None:
        self._sums: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))
        self._scenes = 0

    def add(self, outcome: Outcome, batch: Batch) -> None:
        right = (outcome.logits.argmax(dim=-1) == batch.label).sum()
        values = {f"{name}_loss": loss.detach() for name, loss in outcome.losses.items()}
        values["class_accuracy"] = right / (batch.label != UNSURE).sum().clamp(min=1)
        values["speech_accuracy"] = ((outcome.speech_logits > 0) == batch.speech).float().mean()
        for name, value in values.items():
            self._sums[name] = self._sums[name] + value * len(batch.labels)
        self._scenes += len(batch.labels)

    def row(self, split: str) -> dict[str, float]:
        return {f"{split}_{name}": float(sum_) / self._scenes for name, sum_ in self._sums.items()}


def _stale_epochs(recipe: Recipe, history: History) -> int | None:
    """Epochs since D's validation loss peaked, after the warm-up; None without early stopping."""
    rows = history[recipe.method.warmup_epochs :]
    losses = [row["val_speech_loss"] for row in rows if "val_speech_loss" in row]
    if recipe.schedule.patience_epochs is None or not losses:
        return None
    return len(losses) - 1 - losses.index(max(losses))


def _out_of_patience(recipe: Recipe, history: History) -> bool:
    stale = _stale_epochs(recipe, history)
    return stale is not None and stale >= (recipe.schedule.patience_epochs or 0)


def _report(bar: tqdm, row: dict[str, float], epochs: int) -> None:
    """Put the epoch's figures on the bar, or on a line of their own where there is no terminal."""
    shown = [name for name in row if name.endswith(("class_loss", "speech_loss"))]
    figures = ", ".join(f"{name.replace('_', ' ')} {row[name]:.3f}" for name in shown)
    if bar.disable:
        print(f"epoch {row['epoch']:g}/{epochs}: {figures}", file=sys.stderr, flush=True)
    else:
        bar.set_postfix_str(figures)
