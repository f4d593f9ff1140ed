import csv
import json

from click.testing import CliRunner

from earmuff_cli.main import main
from earmuff_experiments.comparison import study
from earmuff_experiments.comparison.variants import SAME_FOR_ALL, VARIANTS, Variant
from earmuff_training.recipe import load_recipe, overlay


def test_compare_finds_the_leak_of_a_float_embedding_and_resumes(toy_folder, tmp_path, monkeypatch):
    masked = Variant("methods", "masked", "rdal_mask", degrade="drop:0.5")
    monkeypatch.setattr(study, "VARIANTS", [masked, Variant("losses", "left out", "nothing")])
    monkeypatch.setattr(study, "LEAKS", {"quiet": study.LEAKS["quiet"]})
    arguments = ["compare", "--data", toy_folder, "--out", tmp_path, "--pairs", 100, "--json"]
    arguments += ["--set", "schedule={epochs=1, steps_per_epoch=4, batch_size=8}", "--seeds", 2]
    arguments += ["--set", 'data={classes=["low", "high"], scene_hops=3}', "--group", "methods"]
    first, again = (CliRunner().invoke(main, list(map(str, arguments))) for _ in range(2))
    assert first.exit_code == 0, first.stderr
    assert again.stdout == first.stdout
    assert "epoch" in first.stderr and "epoch" not in again.stderr
    (row,) = map(json.loads, first.stdout.splitlines())
    with (tmp_path / "methods.csv").open() as file:
        seeds = [one for one in csv.DictReader(file) if one["figure"] == study.LEAKS["quiet"]]
    assert [one["seed"] for one in seeds] == ["0", "1"]
    assert abs(sum(float(one["value"]) for one in seeds) / 2 - row[study.LEAKS["quiet"]]) < 1e-3
    assert row[study.LEAKS["quiet"]] > 0.8
    assert (tmp_path / "methods.pdf").read_bytes().startswith(b"%PDF")


def test_every_variant_is_a_recipe_of_its_own():
    recipes = [load_recipe(v.recipe, overlay(SAME_FOR_ALL, v.changes)) for v in VARIANTS]
    assert len(
        {(str(r), v.degrade, v.tokens) for r, v in zip(recipes, VARIANTS, strict=True)}
    ) == len(VARIANTS)
