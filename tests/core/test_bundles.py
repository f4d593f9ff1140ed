import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmuff.bundle import SHIPPED, load_bundle
from earmuff.embedder import Embedder, EncoderStream
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import class_scores, code_dtype, decode_codes
from earmuff.pipeline.gate import class_bits
from earmuff.verdict import read_verdict

NAMES = ["home", "undefended", "adversarial", "open"]
HOME, FLOAT = map(load_bundle, NAMES[:2])
FORMAT_1 = load_bundle(Path(__file__).parents[1] / "released/bundle")


def bursts(samples):
    envelope = np.sin(np.arange(samples) / 3000) ** 8
    return (np.random.default_rng(0).normal(0, 0.1, samples) * envelope).astype("f4")


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(SHIPPED / "home", tmp_path / "copy")


def edit(folder, change):
    manifest = json.loads((folder / "model.json").read_text())
    change(manifest)
    (folder / "model.json").write_text(json.dumps(manifest))


def test_the_shipped_bundles_are_small_and_name_no_local_path():
    files = [path for name in NAMES for path in (SHIPPED / name).iterdir()]
    assert sum(path.stat().st_size for path in files) < 25_000_000
    for path in files:
        assert b"site-packages" not in path.read_bytes()
        assert b"/tmp/" not in path.read_bytes()


def test_only_home_has_passed_its_audit():
    assert [read_verdict(load_bundle(name)).status for name in NAMES] == ["passed"] + ["failed"] * 3


def test_each_code_of_home_stands_for_its_own_class():
    scores = class_scores(FORMAT_1, np.arange(13, dtype=np.uint8))
    assert scores.argmax(axis=1).tolist() == list(range(13))
    assert np.array_equal(class_scores(HOME, class_bits(14)) > 0, np.eye(14))


@pytest.mark.parametrize(
    ("samples", "windows"), [(0, 0), (1, 1), (8000, 1), (16000, 1), (16001, 2), (80000, 9)]
)
@pytest.mark.parametrize("degrade", ["none", "shuffle", "replace", "drop", "clone"])
def test_windows_cover_the_recording(samples, windows, degrade):
    for bundle in (FORMAT_1, HOME, FLOAT):
        assert len(Embedder(bundle, degrade).push(bursts(samples), last=True)) == windows


@settings(max_examples=20)
@given(st.lists(st.integers(0, 100_000), max_size=5))
def test_a_recording_gives_the_same_however_it_is_cut(cuts):
    audio = bursts(100_000)
    whole = Embedder(FLOAT, "replace", seed=1).push(audio, last=True)
    pieces = Embedder(FLOAT, "replace", seed=1).stream(np.split(audio, sorted(cuts)))
    np.testing.assert_allclose(np.concatenate(list(pieces)), whole, atol=1e-3)


@pytest.mark.parametrize("degrade", ["shuffle", "replace"])
def test_a_code_looks_at_most_1250_ms_past_its_window(degrade):
    assert len(Embedder(HOME, degrade).push(bursts(16000 + 20000))) == 1


def test_degradation_is_drawn_afresh():
    first, second = (Embedder(FLOAT, "replace").push(bursts(80000), last=True) for _ in range(2))
    assert np.abs(first - second).max() > 0.01


def test_the_small_encoder_does_not_hear_its_shuffle():
    audio = bursts(80000)
    shuffled, plain = (Embedder(FLOAT, how).push(audio, last=True) for how in ("shuffle", "none"))
    np.testing.assert_allclose(shuffled, plain, atol=1e-3)
    swapped = audio.reshape(-1, 2, 4000)[:, ::-1].ravel()
    assert np.abs(EncoderStream(FLOAT).push(swapped, last=True) - plain).max() > 0.1


def test_codes_survive_the_wire_and_impossible_ones_are_refused():
    codes = Embedder(FLOAT).push(bursts(24000), last=True)
    assert np.array_equal(decode_codes(FLOAT, codes.tobytes()), codes)
    assert [code_dtype(bundle).itemsize for bundle in (FORMAT_1, HOME)] == [1, 4]
    impossible = [(FORMAT_1, b"\x0d"), (HOME, b"\0\x20\0\0"), (FLOAT, b"\xff" * 256)]
    for bundle, data in [*impossible, (FLOAT, b"\0" * 255), (load_bundle("open"), b"\xff")]:
        with pytest.raises(EarmuffError):
            decode_codes(bundle, data)


@pytest.mark.parametrize(
    "change",
    [
        lambda m: m["rules"]["cough"].update(threshold=0.01),
        lambda m: m["rules"]["cough"].update(persistence=9),
        lambda m: m["degradation"].update(method="replace"),
        lambda m: m["features"].update(window="hamming"),
    ],
)
def test_changing_what_is_sent_makes_the_audit_stale(copy, change):
    edit(copy, change)
    assert read_verdict(load_bundle(copy)).status == "stale"


def test_changing_how_the_cloud_joins_windows_does_not(copy):
    edit(copy, lambda m: m["rules"]["cough"].update(join_windows=9))
    assert read_verdict(load_bundle(copy)).status == "passed"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "model.json").unlink(), "not a model bundle"),
        (lambda folder: (folder / "model.json").write_text("{"), "model.json"),
        (lambda folder: (folder / "classifier.onnx").unlink(), "classifier.onnx"),
        (lambda folder: (folder / "encoder.onnx").write_bytes(b"x"), "does not match its hash"),
        (lambda folder: edit(folder, lambda m: m.update(format_version=9)), "format 9"),
        (lambda folder: edit(folder, lambda m: m.pop("labels")), "labels"),
        (lambda folder: edit(folder, lambda m: m["labels"].pop()), "does not fit"),
        (lambda folder: edit(folder, lambda m: m["features"].update(mels=32)), "does not fit"),
    ],
)
def test_a_wrong_bundle_gets_one_line(copy, damage, message):
    damage(copy)
    with pytest.raises(EarmuffError, match=message) as refusal:
        Embedder(load_bundle(copy))
    assert "\n" not in str(refusal.value)
