import json
import shutil

import pytest
from click.testing import CliRunner

from earmuff.bundle import load_bundle
from earmuff.errors import EarmuffError
from earmuff_cli.main import main
from earmuff_data.datasets.corpus import Corpus
from earmuff_training.forgetting import old_recalls


def test_a_bundle_that_has_lost_smoke_alarms_is_refused(tmp_path):
    home, nothing = load_bundle("home"), Corpus((), ())
    kept = old_recalls(home, home, nothing)["alarm"]
    assert kept.before == kept.after > 0.5
    deaf = shutil.copytree(home.path, tmp_path / "deaf")
    manifest = json.loads((deaf / "model.json").read_text())
    manifest["rules"]["alarm"] = {"threshold": 1, "persistence": 20}
    (deaf / "model.json").write_text(json.dumps(manifest))
    with pytest.raises(EarmuffError, match=r"refused.*t3 at 3200 Hz"):
        old_recalls(home, load_bundle(deaf), nothing)
    with pytest.raises(EarmuffError, match="not a model bundle"):
        load_bundle(deaf)


@pytest.mark.parametrize(("name", "said"), [("own", "own: "), ("home", "write ./home")])
def test_a_folder_with_a_recipes_name_is_not_ignored(tmp_path, monkeypatch, name, said):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    result = CliRunner().invoke(main, ["train", name, "--out", "model"])
    assert (result.exit_code, said in result.stderr) == (1, True), result.stderr
