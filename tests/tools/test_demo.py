"""The demo and an installed wheel, as real processes."""

import json
import re
import signal
import subprocess
import sys
import urllib.request
import zipfile
from pathlib import Path

import onnx
import pytest
from cloud_process import earmuff
from tools import tones

from earmuff_experiments import synthetic

ROOT = Path(__file__).parents[2]


def test_the_demo_stores_what_classify_finds_past_a_bad_file(run, bundle, recording):
    files = [
        recording,
        recording.with_name("absent.wav"),
        tones.write(recording.with_name("b.wav"), tones.tone(3000)),
    ]
    options = ("--model", bundle.path, "--degrade", "none", "--json")
    result = run("demo", *files, *options, "--allow-leaky")
    assert len(result.rows) == 3
    assert result.rows == run("classify", *files, *options).rows
    assert (result.exit_code, result.stderr.count("absent.wav")) == (1, 1)


def test_the_demo_refuses_an_unaudited_model(run, bundle):
    result = run("demo", "--model", bundle.path)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "--allow-leaky" in result.stderr


def test_the_dashboard_stays_until_a_signal_and_nothing_is_left(spawn, bundle, tmp_path):
    clip, scratch = tones.write(tmp_path / "a.wav", tones.tone(500, 1)), tmp_path / "scratch"
    scratch.mkdir()
    arguments = ("demo", clip, "--dashboard", "--model", bundle.path, "--allow-leaky")
    demo = spawn(*arguments, env={"TMPDIR": str(scratch)}, text=True)
    folder = next(line for line in demo.stderr if "data folder" in line).partition(", is ")[2]
    assert earmuff("events", "--data-dir", folder.strip()).returncode == 0
    url = re.search(r"http://\S+", next(line for line in demo.stderr if "stays" in line))[0]
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with browser.open(url) as page:
        assert b"earmuff" in page.read()
    demo.send_signal(signal.SIGTERM)
    assert (demo.wait(60), demo.stderr.read(), list(scratch.iterdir())) == (130, "", [])
    with pytest.raises(OSError, match="refused"):
        browser.open(url)


def test_a_run_reaches_only_its_cloud_and_leaves_no_file(program, tmp_path, monkeypatch):
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    watch = [program("strace"), "-f", "--seccomp-bpf", "-e", "connect,sendto", "-o", trace]
    demo = earmuff("demo", before=watch, env={"HOME": str(home), "TMPDIR": str(home)})
    assert demo.returncode == 0, demo.stderr
    port = re.search(r"127\.0\.0\.1:(\d+)", demo.stderr)[1]
    reached = re.findall(r'sin6?_port=htons\((\d+)\).*?"(?:::ffff:)?(.*?)"', trace.read_text())
    assert set(reached) == {(port, "127.0.0.1")}
    assert list(home.iterdir()) == []


def test_the_shipped_models_suit_the_last_onnx_runtime_for_intel_macs():
    models = list(map(onnx.load, ROOT.glob("core/earmuff/bundles/*/*.onnx")))
    assert max(model.ir_version for model in models) <= 11
    assert max(o.version for model in models for o in model.opset_import if not o.domain) <= 23


def test_the_wheel_works_outside_the_checkout_without_training_libraries(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    assert {path.name for path in site.glob("*") if path.suffix != ".dist-info"} == {
        path.parent.name for path in ROOT.glob("*/earmuff*/__init__.py")
    }
    assert sum(path.stat().st_size for path in site.glob("earmuff/bundles/*/*")) < 25e6
    for library in ("torch", "scipy", "librosa", "sounddevice"):
        (site / f"{library}.py").write_text("raise ImportError")
    clip = tones.write(tmp_path / "alarm.wav", synthetic.scene())
    for arguments in (["classify", clip], ["demo"]):
        output = earmuff(*arguments, "--json", cwd=tmp_path, env={"PYTHONPATH": str(site)}).stdout
        assert "alarm" in {json.loads(line)["label"] for line in output.splitlines()}
