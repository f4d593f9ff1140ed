import pytest
from attacker import toys


@pytest.fixture(scope="session")
def toy_dir(tmp_path_factory):
    return toys.write_corpus(tmp_path_factory.mktemp("corpus") / "toys")


@pytest.fixture(scope="session")
def toy_corpus(toy_dir):
    from earmuff_data.datasets.corpus import load_corpus

    return load_corpus([toy_dir])


@pytest.fixture(scope="session")
def spectrum(tmp_path_factory):
    return toys.spectrum_bundle(tmp_path_factory.mktemp("bundles") / "spectrum")


@pytest.fixture(scope="session")
def deaf(tmp_path_factory):
    return toys.deaf_bundle(tmp_path_factory.mktemp("bundles") / "deaf")
