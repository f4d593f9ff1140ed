import json

from click.testing import CliRunner

from earmuff_cli.main import main
from earmuff_experiments import comparison


def test_compare_finds_the_leak_of_a_float_embedding_and_resumes(toy_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(comparison, "RECIPES", {"baseline": "undefended"})
    monkeypatch.setattr(comparison, "_LEAKS", {"quiet": "AUC"})
    arguments = ["compare", "--data", toy_folder, "--out", tmp_path, "--pairs", 100, "--json"]
    arguments += ["--set", "schedule={epochs=1, steps_per_epoch=4, batch_size=8}"]
    arguments += ["--set", 'data={classes=["low", "high"], scene_hops=3}']
    first, again = (CliRunner().invoke(main, list(map(str, arguments))) for _ in range(2))
    assert first.exit_code == 0, first.stderr
    assert again.stdout == first.stdout
    assert "epoch" in first.stderr and "epoch" not in again.stderr
    rows = [json.loads(line) for line in first.stdout.splitlines()]
    assert [row["degradation"] for row in rows] == ["none", "shuffle"]
    assert all(row["AUC"] > 0.9 for row in rows)
    assert (tmp_path / "methods.png").stat().st_size > 5000
