import numpy as np
import pytest
import soundfile

from earmuff_data.datasets.corpus import load_corpus
from earmuff_training.recipe import load_recipe, overlay

PITCHES = {"low": 800, "high": 2500, "whine": 6000}


@pytest.fixture(scope="session")
def toy_folder(tmp_path_factory):
    """Pulsing tones as classes, and a wavering buzz as speech."""
    root, rng = tmp_path_factory.mktemp("toy"), np.random.default_rng(0)
    time = np.arange(24000) / 16000
    for split, count in [("train", 6), ("val", 4), ("test", 1)]:
        for number in range(count):
            waves = {
                name: np.sin(2 * np.pi * hz * rng.uniform(0.95, 1.05) * time) * (time % 0.3 < 0.2)
                for name, hz in PITCHES.items()
            }
            waves["speech"] = (time * rng.uniform(100, 200) + np.sin(time * 20)) % 1 - 0.5
            for name, wave in waves.items():
                (root / split / name).mkdir(parents=True, exist_ok=True)
                soundfile.write(root / split / name / f"{split}{number}.wav", wave / 4, 16000)
    return root


@pytest.fixture(scope="session")
def toy(toy_folder):
    return load_corpus([toy_folder])


@pytest.fixture(scope="session")
def tiny():
    def recipe(name="home", **changes):
        small = {
            "data": {"classes": ["low", "high"], "scene_hops": 3, "splits": ["train"]},
            "schedule": {"epochs": 3, "steps_per_epoch": 2, "batch_size": 8},
        }
        return load_recipe(name, overlay(small, changes))

    return recipe
