"""Training on a GPU, where there is one."""

import csv

import pytest
import torch

import earmuff
from earmuff_training import training
from earmuff_training.fitting.checkpoint import Run

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    monkeypatch.setattr(training, "mixing_workers", lambda device: 0)


def class_losses(folder):
    with (folder / "losses.csv").open() as file:
        return [float(row["train_class_loss"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("name", ["home", "own", "undefended", "adversarial", "rdal", "rdal_mask"])
def test_a_recipe_learns_as_on_the_cpu_and_its_bundle_runs(name, tiny, toy, tmp_path):
    schedule = {"epochs": 3, "steps_per_epoch": 12}
    recipe = tiny(name, schedule=schedule, method={"warmup_epochs": 1, "renew_epochs": 1})
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    bundle = training.train_bundle(recipe, toy, tmp_path / "auto")
    assert torch.cuda.max_memory_allocated() > before + 1e6
    training.train_bundle(recipe, toy, tmp_path / "cpu", "cpu")
    assert class_losses(tmp_path / "auto") == pytest.approx(class_losses(tmp_path / "cpu"), rel=0.1)
    assert len(earmuff.embed(toy.events[0].path, model=bundle)) == 2


@pytest.mark.parametrize(("first", "second"), [("cuda", "cuda"), ("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_either_device(first, second, tiny, toy, tmp_path, monkeypatch):
    def save_and_stop(run, path, save=Run.save):
        save(run, path)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Run, "save", save_and_stop)
        training.train_bundle(tiny(), toy, tmp_path, first)
    training.train_bundle(tiny(), toy, tmp_path, second)
    training.train_bundle(tiny(), toy, tmp_path / "unbroken", first)
    assert class_losses(tmp_path) == pytest.approx(class_losses(tmp_path / "unbroken"), rel=0.05)
