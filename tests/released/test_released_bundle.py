"""`bundle` is the first release's `home`, in format 1, without its weights for fine-tuning."""

from pathlib import Path

import numpy as np
import pytest

import earmuff
from earmuff.verdict import read_verdict

BUNDLE = earmuff.load_bundle(Path(__file__).with_name("bundle"))
TIME = np.arange(8 * 16000) / 16000
SOUND = np.sin(2 * np.pi * 3100 * TIME) * (TIME % 1 < 0.5) * (abs(TIME - 3.5) < 1.5) / 20
SOUND += np.random.default_rng(0).normal(0, 1e-3, len(TIME))
SENT_BY_THE_RELEASE = [0, 0, 0, 6, 6, 6, 6, 6, 6, 0, 0, 0, 0, 0, 0]


def test_it_keeps_its_hash_and_its_audit():
    assert BUNDLE.encoder_hash.startswith("3cde1bc9c93a")
    assert read_verdict(BUNDLE).status == "passed"


@pytest.mark.parametrize("offset", [0, 0.03])
def test_it_sends_the_bytes_that_it_did_even_from_a_microphone_with_an_offset(offset):
    codes = earmuff.embed(SOUND + offset, 16000, model=BUNDLE)
    assert codes.tobytes() == bytes(SENT_BY_THE_RELEASE)
    assert [event.label for event in earmuff.classify(SOUND, 16000, model=BUNDLE)] == ["alarm"]


def test_only_applies_to_it():
    assert earmuff.embed(SOUND, 16000, model=BUNDLE, only=["alarm"]).tolist() == SENT_BY_THE_RELEASE
    assert not earmuff.embed(SOUND, 16000, model=BUNDLE, only=["cat", "siren"]).any()
