"""`why` and `classify --explain`: each class's score against its threshold."""

import json
import shutil
import socket
import stat

import numpy as np
from cloud_process import earmuff
from device.rig import LIVE
from tools.tones import hiss, tone

from earmuff.bundle import load_bundle
from earmuff.embedder import Embedder
from earmuff.explanation import explain, plot
from earmuff_device.history import History
from earmuff_device.local import Question, ask
from earmuff_experiments.processes import wait_until


def test_only_its_owner_can_ask_a_running_device(tmp_path, device, shared_cloud, name):
    state = tmp_path / ("a long way down " * 8)
    run = device(shared_cloud.address, *LIVE, "--state-dir", state)
    run.wait_for("listening")
    run.feed(np.r_[tone(3000, 1), hiss(1.5)])
    wait_until(lambda: ask(state, Question())[0].events)
    (path,) = state.glob("sockets/*")
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path.parent, path)] == [0o700, 0o600]
    (tmp_path / "short").symlink_to(path)
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(str(tmp_path / "short"))
        link.sendall(b"no question\n")
        assert link.recv(1) == b""
    answer = json.loads(earmuff("why", "--state-dir", state, "--json").stdout)
    assert [(c["label"], c["reason"]) for c in answer["classes"]] == [
        ("high", "sent"),
        ("low", "under its threshold"),
    ]
    assert (answer["device"], [e["label"] for e in answer["events"]]) == (name, ["high"])
    assert run.finish() == 0
    done = earmuff("why", "--state-dir", state)
    assert (done.returncode, "no device is running" in done.stderr) == (1, True)


def test_a_sound_that_is_too_short_is_explained(tmp_path, tones):
    model = shutil.copytree(tones, tmp_path / "model")
    manifest = json.loads((model / "model.json").read_text())
    (model / "model.json").write_text(json.dumps(manifest | {"rules": {"low": {"persistence": 5}}}))
    bundle, audio = load_bundle(model), np.r_[hiss(1), tone(500, 1), hiss(1), tone(3000, 1)]
    heard = Embedder(bundle, "none", only=["low"]).hear(audio, last=True)
    courses = explain(bundle, heard.codes, heard.scores)
    assert {course.label: course.reason for course in courses} == {
        "low": "too short: 2 of 5 windows in a row",
        "high": "held back by a likelier class, or by --only",
    }
    (line,) = [line for line in plot(courses).splitlines() if line.startswith("low")]
    assert line.split("|")[1].replace(".", " ").rstrip() == " !!"


def test_the_command_explains_a_file(tones, scene_file):
    done = earmuff("classify", scene_file, "--explain", "--model", tones)
    assert [line.split()[-1] for line in done.stdout.splitlines() if "|" in line] == ["sent"] * 2


def test_a_history_keeps_ten_minutes_in_order_however_they_came(tones):
    bundle, audio = load_bundle(tones), np.r_[tone(500), hiss(610), tone(3000), hiss(1)]
    history, embedder = History(bundle), Embedder(bundle, "none")
    for number, piece in enumerate(np.array_split(audio, 77)):
        history.add(embedder.hear(piece, last=number == 76))
    codes, scores, _ = Embedder(bundle, "none").hear(audio, last=True)
    assert [c.sent for c in history.explain(99)] == [
        c.sent for c in explain(bundle, codes[-1200:], scores[-1200:])
    ]
    assert [(e.label, e.seconds) for e in history.events()] == [("high", 2.5), ("low", 2)]
