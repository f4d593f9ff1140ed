"""Both commands in their --quick form, on folders in the official layouts."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from cloud_process import CloudProcess, earmuff
from msgspec.structs import replace
from papers import miniatures
from tools.tones import tone_bundle

from earmuff.bundle import load_bundle, save_bundle
from earmuff_cli.main import main
from earmuff_experiments.papers.liang import frames
from earmuff_training.fitting.checkpoint import Run


def reproduce(*arguments):
    return CliRunner().invoke(main, ["reproduce", *map(str, arguments)], catch_exceptions=False)


def records(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def interrupt_after(patch, owner, name, calls):
    """Ctrl-C, as soon as `owner.name` has returned so many times."""
    original, made = getattr(owner, name), iter(range(1, calls + 1))

    def interrupting(*arguments):
        result = original(*arguments)
        if next(made) == calls:
            raise KeyboardInterrupt
        return result

    patch.setattr(owner, name, interrupting)


@pytest.fixture(scope="module")
def thesis(tmp_path_factory):
    """The command without its --out, the folder of one whole run, and that run's records."""
    root = tmp_path_factory.mktemp("thesis")
    subsets = {"train-clean-100": range(100, 104), "dev-clean": range(200, 202)}
    speech = miniatures.librispeech(root / "LibriSpeech", subsets)
    events = miniatures.fsd50k(root / "FSD50K")
    command = ["thesis", "--quick", "--json", "--data", events, "--data", speech]
    return command, root / "out", records(reproduce(*command, "--out", root / "out"))


def test_thesis_writes_its_tables_beside_the_papers_and_its_figures(thesis):
    _, out, rows = thesis
    results = {(row["method"], row["by"]): row for row in rows if row["table"] == "4.3"}
    assert [method for method, by in results if by == "ours"] == [
        *("baseline", "adversarial", "private")
    ]
    speech = np.tile([False, False, True, True], 3)  # each class's test half without, then with
    for method in ("baseline", "adversarial", "private"):
        (stored,) = out.glob(f"runs/{method}-*.json")
        guessed = np.array(json.loads(stored.read_text())["result"]["probabilities"]) > 0.5
        ours = results[method, "ours"]
        assert ours["D' accuracy"] == pytest.approx((guessed == speech).mean())
        assert ours["D' recall"] == pytest.approx(guessed[speech].mean())
        assert ours["epochs"] == (2 if method == "adversarial" else 1)
    assert [row["test: ours"] for row in rows if row["table"] == "4.2"] == [4, 4, 4]
    last = (out / "table-4.3.md").read_text("utf-8").splitlines()[-1].split("|")
    assert float(last[6]) == pytest.approx(results["private", "ours"]["D' accuracy"], abs=0.005)
    for name in ("figure-4.5.png", "figure-4.6.png"):
        assert (out / name).read_bytes().startswith(b"\x89PNG")


def test_thesis_resumes_within_a_run_and_ends_the_same(thesis, tmp_path):
    command, whole, rows = thesis
    with pytest.MonkeyPatch.context() as patch:
        interrupt_after(patch, Run, "save", 2)  # the baseline's epoch, then one of two
        assert reproduce(*command, "--out", tmp_path).exit_code == 130
    for bundle in whole.glob("runs/*-bundle-*"):  # spares exporting again
        shutil.copytree(bundle, tmp_path / bundle.relative_to(whole))
    resumed = reproduce(*command, "--out", tmp_path)
    assert records(resumed) == rows
    assert "finished baseline" not in resumed.stderr
    assert "epoch 1/2" not in resumed.stderr
    assert "epoch 2/2" in resumed.stderr
    (losses,) = whole.glob("runs/adversarial-*/losses.csv")
    assert (tmp_path / losses.relative_to(whole)).read_text() == losses.read_text()


def test_every_method_of_the_thesis_is_exported_with_a_class_for_other(thesis):
    bundles = [load_bundle(folder) for folder in sorted(thesis[1].glob("bundle*"))]
    methods = [bundle.manifest.recipe["method"]["name"] for bundle in bundles]
    assert methods == ["adversarial", "baseline", "private"]
    assert {bundle.labels for bundle in bundles} == {
        ("other", "dog_bark", "glass_break", "gun_shot")
    }


def test_the_thesis_bundle_runs_on_a_device_and_cloud_only_with_allow_leaky(thesis, tmp_path):
    bundle, sound = thesis[1] / "bundle", tmp_path / "sound.wav"
    miniatures.write_sound(sound, 300, 16000, 3, seed=0)
    # One epoch leaves C calling everything `other`, so make that an event too.
    manifest = load_bundle(bundle).manifest
    bundle = shutil.copytree(bundle, tmp_path / "bundle")
    save_bundle(bundle, replace(manifest, labels=("something", *manifest.labels[1:])), {})
    with CloudProcess(tmp_path / "cloud", "--model", bundle) as cloud:
        device = ["device", "--cloud", cloud.address, "--name", "lab", "--model", bundle]
        device += ["--fast", "--file", sound]
        refused, allowed = earmuff(*device), earmuff(*device, "--allow-leaky")
        assert refused.returncode == 1
        assert "--allow-leaky" in refused.stderr
        assert allowed.returncode == 0, allowed.stderr
        stored = [event["label"] for event in cloud.events()]
    local = CliRunner().invoke(main, ["classify", str(sound), "--model", str(bundle), "--json"])
    assert stored
    assert sorted(stored) == sorted(event["label"] for event in records(local))


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    labels = ["siren", "engine", "toilet_flush", "vacuum_cleaner"]
    return miniatures.esc50(tmp_path_factory.mktemp("ESC-50"), labels)


def test_degradation_writes_every_table_and_resumes(sounds, tmp_path):
    speech = miniatures.librispeech(tmp_path / "LibriSpeech", {"dev-clean": range(100, 160)})
    out = tmp_path / "out"
    command = ["degradation", "--quick", "--json", "--data", sounds, "--data", speech, "--out", out]
    command += ["--recogniser", miniatures.wav2vec2(tmp_path / "deaf")]
    command += ["--model", tone_bundle(tmp_path / "tones").path]
    command += ["--extractor", miniatures.resnet(tmp_path / "resnet")]
    with pytest.MonkeyPatch.context() as patch:
        interrupt_after(patch, frames, "accuracy_curves", 8)
        assert reproduce(*command).exit_code == 130
    resumed = reproduce(*command)
    assert "finished transcript" not in resumed.stderr
    assert resumed.stderr.count("finished frames") == 5 * (11 + 10) - 7
    rows = records(resumed)
    tables = {name: [r for r in rows if r["table"] == name] for name in [*"1345", "leaks"]}
    assert [len(table) for table in tables.values()] == [5, 11, 10, 10, 5]
    assert tables["1"][-1]["degradation"] == "the device's shuffle"
    assert all(row["deaf: words right"] == 0 and row["deaf: capped"] == 1 for row in tables["1"])
    # The classes are tones an octave apart, and dropping nine frames in ten leaves little of them.
    forest = {row["degradation"]: row["forest: ours"] for row in tables["5"]}
    assert forest["none"] >= 90 and forest["drop 90%"] < 0
    # The paradigms share a training, and differ only where the test fold is degraded.
    same = [row["both degraded: last"] == row["training degraded: last"] for row in tables["3"]]
    assert same[0] and same[-1] and not all(same)
    assert {"forest: ours", "network: best", "network: last"} < set(tables["5"][3])
    assert all(float(row["speech, 1 s"].split()[0]) > 0.6 for row in tables["leaks"][:-1])
    assert {path.name for path in out.glob("*.png")} == {f"table-{name}.png" for name in "1345"}
    assert len(list(out.glob("table-*.md"))) == 5


def test_missing_data_or_models_get_one_line_before_any_run(sounds, tmp_path):
    refusals = {
        "Table 1 needs val speech": ["degradation"],
        "both sexes": ["thesis"],
        "cannot load": ["degradation", "--table", "5", "--extractor", sounds],
    }
    for cause, arguments in refusals.items():
        result = reproduce(*arguments, "--data", sounds, "--out", tmp_path)
        assert result.exit_code == 1
        assert cause in result.stderr
        assert len(result.stderr.splitlines()) == 1
    assert not (tmp_path / "runs").exists()
