import numpy as np
import pytest

from earmuff.bundle import load_bundle
from earmuff.embedder import Embedder
from earmuff.pipeline.features import Features
from earmuff.pipeline.rumble import remove_rumble


def gain_db(hz):
    wave = np.cos(2 * np.pi * hz * np.arange(16000) / 16000).astype("f4")
    return 10 * np.log10(np.square(remove_rumble(wave, Features())).sum() / np.square(wave).sum())


@pytest.mark.parametrize("hz", [0, 5, 25, 50, 60])
def test_what_nobody_hears_is_removed(hz):
    assert gain_db(hz) < -50


@pytest.mark.parametrize("hz", [110, 250, 520, 3100, 7900])
def test_the_rest_stays(hz):
    assert -1.5 < gain_db(hz) <= 0.01


@pytest.mark.parametrize("samples", [40000, 40123])
def test_an_offset_reaches_no_embedding_not_even_the_last(samples):
    audio = np.random.default_rng(0).normal(0, 0.002, samples).astype("f4")
    bundle = load_bundle("undefended")
    plain, offset = (Embedder(bundle).push(audio + dc, last=True) for dc in (0, 0.05))
    np.testing.assert_allclose(offset, plain, atol=0.01)
