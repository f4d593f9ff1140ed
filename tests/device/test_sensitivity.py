import json
import shutil

import pytest
from click.testing import CliRunner

from earmuff_cli.main import main


@pytest.fixture
def start(tmp_path, tones, monkeypatch):
    """Each source's levels, if the device would start, and else its error."""
    from earmuff_device.settings import check_sources

    model, started = shutil.copytree(tones, tmp_path / "model"), []
    audit = json.loads((model / "audit.json").read_text())
    (model / "audit.json").write_text(json.dumps(audit | {"sensitivity": {"low": ["high"]}}))

    def run_sources(sources, *_):
        check_sources(sources)
        started.append([source.bundle.sensitivity for source in sources])

    monkeypatch.setattr("earmuff_device.supervisor.run_sources", run_sources)
    monkeypatch.setattr("earmuff_device.service.start_logging", lambda _: None)
    monkeypatch.setattr("earmuff_device.tasks.leave", lambda _: None)

    def invoke(*words):
        done = CliRunner().invoke(main, ["device", "--model", str(model), *map(str, words)])
        return started.pop() if started else done.stderr

    return invoke


def test_a_device_takes_only_the_levels_that_its_audit_offers(start):
    words = ["--file", "-", "--sensitivity"]
    assert start(*words, "High = LOW, low=normal") == [{"high": "low"}]
    assert "sensitivity low for high, not for low" in start(*words, "low=low")
    assert "sensitivity high for no class" in start(*words, "high=high")
    assert start(*words, "high=high", "--allow-leaky") == [{"high": "high"}]
    assert "the model's classes are low, high" in start(*words, "dog=low")
    assert "takes CLASS=low" in start(*words, "high")


def test_each_source_has_its_own_levels(start, tmp_path):
    config = tmp_path / "device.toml"
    config.write_text(
        """sensitivity = { high = "low" }
        [[source]]
        name = "hall"
        mic = true
        [[source]]
        name = "loft"
        mic = true
        sensitivity = ["high=normal"]
        """
    )
    assert start("--config", config) == [{"high": "low"}, {}]
