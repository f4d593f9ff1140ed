import pytest

from earmuff.errors import EarmuffError
from earmuff_data.datasets.classes import HOME_CLASSES
from earmuff_training.fitting.hardware import choose_device
from earmuff_training.networks import Networks
from earmuff_training.recipe import load_recipe, named_recipes, parse_settings


@pytest.mark.parametrize("name", named_recipes())
def test_every_named_recipe_builds_its_networks(name):
    recipe = load_recipe(name)
    networks = Networks(recipe, len(recipe.data.classes) + 1)
    assert (networks.detector is not None) == (name in ("home", "own"))


def test_the_classes_of_home_and_esc50():
    assert load_recipe("home").data.classes == tuple(HOME_CLASSES)
    assert len(set(load_recipe("esc50").data.classes)) == 50


def test_a_file_saved_on_windows_changes_only_what_it_names(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_bytes(b'\xef\xbb\xbfbase = "home"\r\n\r\n[schedule]\r\nepochs = 2\r\n')
    assert load_recipe(path) == load_recipe("home", parse_settings(["schedule.epochs=2"]))
    assert load_recipe(path).schedule.epochs == 2


@pytest.mark.parametrize("base", ["", 'base = "Home"'])
def test_a_file_starts_from_home_and_may_quote_its_numbers(tmp_path, base):
    path = tmp_path / "mine.toml"
    path.write_text(f'{base}\n[schedule]\nlearning_rate = "0.002"')
    assert load_recipe(path) == load_recipe("home", {"schedule": {"learning_rate": 0.002}})


def test_settings_take_toml_or_a_bare_word():
    lines = ["method.name=rdal", "method.gamma = 3", 'data.classes=["a"]', "network.start_from=a/b"]
    assert parse_settings(lines) == {
        "method": {"name": "rdal", "gamma": 3},
        "data": {"classes": ["a"]},
        "network": {"start_from": "a/b"},
    }
    with pytest.raises(EarmuffError, match="not a setting"):
        parse_settings(["epochs"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[schedule]\nepoks = 2", "epoks"),
        ("[schedule]\nepochs = 0", "epochs"),
        ("[degradation]\ndelta = 70", "from 0 to 1"),
        ("[method\n", "TOML"),
        ('base = "mine.toml"', "its own base"),
        ('base = "nothing"', "no such recipe"),
        ('base = ""', "no such recipe"),
        pytest.param("a = " + "[" * 5000, "TOML", id="nested"),
        pytest.param("#" * 2**21, "larger than 1 MB", id="large"),
    ],
)
def test_a_wrong_recipe_names_its_fault(tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(EarmuffError, match=message):
        load_recipe(tmp_path / "mine.toml")


@pytest.mark.parametrize("setting", ["network.encoder=big", "method.name=big"])
def test_an_unknown_encoder_or_method_gets_the_known_ones(setting):
    with pytest.raises(EarmuffError, match=r"'big', but the \w+ are .*(small|rdal)"):
        Networks(load_recipe("home", parse_settings([setting])), 3)


@pytest.mark.parametrize("setting", ["degradation=drop:0.5", "degradation.method=Drop:50%"])
def test_a_recipe_spells_a_degradation_as_the_commands_do(setting):
    found = load_recipe("home", parse_settings([setting])).degradation
    assert (found.method, found.delta, found.block_frames) == ("drop", 0.5, 2)


def test_a_device_that_cannot_compute_gets_a_remedy():
    with pytest.raises(EarmuffError, match="--device cpu"):
        choose_device("cuda:99")
