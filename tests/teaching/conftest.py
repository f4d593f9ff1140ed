import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from attacker.toys import WORDS, write_corpus
from click.testing import CliRunner
from tools.tones import HZ, _model, tone_bundle

from earmuff.bundle import BANK, CLASSIFIER, ENCODER, save_bundle
from earmuff.pipeline.features import Features, mel_frequencies
from earmuff_attacker.bank.making import make_bank
from earmuff_cli.main import main
from earmuff_data.datasets.corpus import Corpus, load_corpus
from earmuff_training.teaching.bank import encode_bank


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """A bundle with a bank. Its hidden vector is the spectrum's peaks, and one word is speech."""
    root, hz = tmp_path_factory.mktemp("teaching"), mel_frequencies(Features())[1:-1]
    weights = np.zeros((64, 3), np.float32)
    for column, pitch in enumerate([WORDS["yes"], *HZ.values()]):
        band = np.abs(hz - pitch).argmin()
        weights[[band - 4, band, band + 4], column] = -4, 4, -4
    encoder = _model(
        """(float[hops, 10, 5, 64] features) => (float[hops, 3] out, float[hops, 64] hidden) {
            bands = ReduceMean<axes = [1, 2], keepdims = 0>(features)
            peak = ReduceMax<axes = [1]>(bands)
            floor = Sub(peak, range)
            raised = Sub(bands, floor)
            hidden = Relu(raised)
            logits = Gemm(hidden, weights, bias)
            out = Sigmoid(logits)
        }""",
        range=np.float32([4]),
        weights=weights,
        bias=np.float32([-3, -5, -5]),
    )
    classifier = _model(
        """(int64[n] codes) => (float[n, 3] scores) {
            own = Mod(codes, sets)
            scores = Gather(table, own)
        }""",
        sets=np.int64([4]),
        table=np.float32([[1, 0, 0], [0, 0.9, 0], [0, 0, 0.9], [0, 0.9, 0.9]]),
    )
    manifest = msgspec.structs.replace(
        tone_bundle(root / "toy").manifest, format_version=2, embedding_dim=64
    )
    bundle = save_bundle(root / "toy", manifest, {ENCODER: encoder, CLASSIFIER: classifier})
    corpus = load_corpus([write_corpus(root / "data")])
    corpus = Corpus(
        tuple(replace(c, split="train") if c.source[-1] in "012" else c for c in corpus.events),
        tuple(replace(c, split="train") if int(c.speaker[1:]) < 6 else c for c in corpus.speech),
    )
    (bundle.path / BANK).write_bytes(encode_bank(make_bank(bundle, corpus, 0.06), bundle))
    audit = {"encoder_hash": bundle.encoder_hash, "passed": True, "headline": "Hears only tones."}
    (bundle.path / "audit.json").write_text(json.dumps(audit | {"sensitivity": {"low": ["high"]}}))
    return bundle


@pytest.fixture(scope="session")
def teach():
    """Runs the command in this process, and gives its JSON, or else its error."""

    def invoke(*words):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("earmuff_cli.main._BLAS_THREADS", ())
            words = ["teach", *map(str, words), "--json"]
            done = CliRunner().invoke(main, words, catch_exceptions=False)
        return done.stderr if done.exit_code else list(map(json.loads, done.stdout.splitlines()))

    return invoke
