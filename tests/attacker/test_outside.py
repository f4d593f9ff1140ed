"""Encoders and methods from outside the package, as docs/own-encoders.md shows them."""

import json
import pickle
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from attacker import toys
from click.testing import CliRunner
from tools import tones

import earmuff
from earmuff.errors import EarmuffError
from earmuff_attacker import api
from earmuff_attacker.audit import protocol
from earmuff_attacker.audit.run import measure_leaks
from earmuff_cli.main import main
from earmuff_data import outside
from earmuff_data.datasets.corpus import load_corpus
from earmuff_data.outside import choose_model
from earmuff_training.recipe import load_recipe
from earmuff_training.training import following, train_bundle

PAGE = (Path(__file__).parents[2] / "docs/own-encoders.md").read_text()
SCORES, ENCODER, METHOD = re.findall(r"```python\n(.*?)```", PAGE, re.S)
SMALL = protocol.Size(pairs=45, minutes=3, draws=5)
BANDS = """
import numpy as np

def bands(samples):
    hops = np.pad(samples, (0, -len(samples) % 8000)).reshape(-1, 8000)
    power = np.abs(np.fft.rfft(hops))[:, 1:].reshape(len(hops), 16, -1).max(axis=2)
    return np.log(power[:-1] + power[1:] + 1e-3)

def dice(samples):
    return np.random.default_rng().random(len(samples) // 8000)
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(api, "QUICK", SMALL)
    monkeypatch.setattr(protocol, "QUICK", SMALL)
    Path("own.py").write_text(BANDS)
    return tmp_path


@pytest.fixture
def sounds(here):
    for split, count in (("train", 6), ("val", 3)):
        for n in range(count):
            clips = {"cat": tones.tone(700 + n), "siren": tones.tone(3200 + n)}
            clips |= {"fan": tones.hiss(seed=n), "speech": toys.voice(100 + 9 * n, 1300)}
            for label, audio in clips.items():
                tones.write(here / "sounds" / split / label / f"{split}{n}.wav", audio)
    return here / "sounds"


def run(*words):
    done = CliRunner().invoke(main, [*map(str, words), "--json"], catch_exceptions=False)
    assert done.exit_code == 0, done.stderr
    return json.loads(done.stdout)


def quiet_auc(audit):
    row = next(row for row in audit["rows"] if (row["topic"], row["span"]) == ("quiet", "window"))
    return row["runs"]["undegraded"]["auc"]


def test_an_encoder_and_a_method_from_outside_are_trained_and_audited(here, sounds, toy_dir):
    Path("mine.py").write_text(ENCODER + METHOD)
    Path("mine.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1])
    brief = "schedule={epochs=2, steps_per_epoch=15, batch_size=8, learning_rate=0.02}"
    changes = [
        "--set",
        brief,
        "--set",
        'data.classes=["cat", "siren"]',
        "--set=degradation=drop:.2",
    ]
    run("train", "mine.toml", "--data", sounds, "--out", "m", "--no-audit", *changes)
    assert "train_twins_loss" in Path("m/losses.csv").read_text()
    first, second = (earmuff.embed(tones.tone(700), 16000, model="m", seed=1) for _ in range(2))
    assert np.std(first - second) == pytest.approx(0.3 * 2**0.5, rel=0.2)
    assert quiet_auc(run("audit", "--model", "m", "--data", toy_dir, "--quick")) > 0.7
    with pytest.raises(EarmuffError, match=r"if you trust it, set network\.encoder=mine:Noisy"):
        following(earmuff.load_bundle("m"), load_recipe("own"))


def test_a_function_is_audited_with_no_bundle(here, toy_dir, toy_corpus):
    audit = run("audit", "--encoder", "own.py:bands", "--data", toy_dir, "--quick", "--out", "a")
    assert (audit["model"], audit["passed"]) == ("own.py-bands", False)
    assert quiet_auc(audit) > 0.9
    assert Path("a/audit.html").exists()
    dice = choose_model(None, "own.py:dice")
    leaks = measure_leaks(dice, toy_corpus, size=toys.TINY, topics=["quiet"])
    assert leaks["quiet", "window"].auc < 0.65


def test_evaluate_fits_a_classifier_to_a_function(here, sounds):
    def recall(encoder):
        result = earmuff.evaluate(sounds, encoder=encoder, quick=True)
        assert result.split == "val"
        return result.conditions["no_speech"].recall.value

    assert recall("own.py:bands") == 1
    assert recall(lambda samples: np.zeros((len(samples) // 8000, 2))) == 0
    with pytest.raises(EarmuffError, match="fitted on train"):
        earmuff.evaluate(sounds, encoder="own.py:bands", split="all")


def test_a_name_holds_in_a_process_that_works_elsewhere(here, monkeypatch):
    sent = pickle.dumps(choose_model(None, "own.py:bands"))
    monkeypatch.chdir(here.parent)
    outside._load.cache_clear()
    assert pickle.loads(sent).encode(tones.tone(700, 3)).shape == (5, 16)


def test_an_onnx_file_is_an_encoder(here):
    graph = """(float[1, n] samples) => (float[1, rows, 1] out) {
        image = Unsqueeze(samples, axis)
        peaks = MaxPool<kernel_shape = [16000], strides = [8000]>(image)
        out = Transpose<perm = [0, 2, 1]>(peaks)
    }"""
    Path("Peak.ONNX").write_bytes(tones._model(graph, axis=np.array([1])))
    rows = choose_model(None, Path("Peak.ONNX")).encode(np.arange(36000, dtype="f4"))
    assert rows.tolist() == [[15999], [23999], [31999], [31999]]


def test_the_worked_example_sends_yamnets_scores(here, yamnet):
    Path("scores.py").write_text(SCORES.replace("yamnet.tflite", str(yamnet)))
    assert choose_model(None, "scores.py:encode").encode(tones.tone(700, 3)).shape == (5, 521)


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ("own.py", "FILE.py:name"),
        ("own.py:none", "has no 'none'"),
        ("gone.py:bands", "no such file"),
        ("no_such_module:bands", "No module named"),
        ("gone.onnx", "cannot be loaded"),
        (lambda samples: samples.reshape(-1, 7680), r"gave \(125, 7680\).*\(119, dim\)"),
        (lambda samples: np.zeros((125, 4)), "a row every 8000 samples"),
        (lambda samples: np.full((119, 4), np.nan), "NaN"),
    ],
)
def test_a_faulty_encoder_is_named_before_any_data_is_read(here, encoder, message):
    with pytest.raises(EarmuffError, match=message):
        earmuff.audit("no such folder", encoder=encoder)


def test_a_recipe_takes_only_an_encoder_as_its_encoder(here, sounds):
    changes = {"network": {"encoder": "own.py:bands"}, "data": {"classes": ["cat", "siren"]}}
    with pytest.raises(EarmuffError, match=r"subclass of earmuff_training\.encoders\.Encoder"):
        train_bundle(load_recipe("undefended", changes), load_corpus(sounds), here / "m")
