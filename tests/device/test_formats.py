"""One folder of awkward files gives the same events to `classify`, a device and a dataset."""

import json
from datetime import datetime

import numpy as np
import pytest
from cloud_process import earmuff
from device.rig import classified, stored
from tools.media import encode
from tools.tones import RATE, hiss, tone

from earmuff_data.datasets.corpus import clip_audio, load_corpus

QUIET, SHORT, HIGH = hiss(4), hiss(0.8), np.r_[tone(3000), hiss(1)]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Its files by name, and for each the seconds at which the high tone starts."""
    root, linked = tmp_path_factory.mktemp("sounds"), tmp_path_factory.mktemp("linked")
    (root / "high").mkdir()
    (root / "high/linked").symlink_to(linked)
    files = {}
    for kind in ("ogg", "opus", "mp3"):
        files[f"quiet.{kind}"] = encode(QUIET, kind), []
        files[f"short.{kind}"] = encode(SHORT, kind), []
        files[f"joined.{kind}"] = encode(QUIET, kind) + encode(HIGH, kind), [4]
    for name in ("phone.m4a", "flac.oga", "linked/camera.ts"):
        files[name] = encode(HIGH, name.partition(".")[2]), [0]
    files["video.mp4"] = encode(HIGH, "mp4", video_seconds=3), [0]
    for name, (content, _) in files.items():
        (root / "high" / name).write_bytes(content)
    return root, {str(root / "high" / name): starts for name, (_, starts) in files.items()}


def check(found, expected):
    assert found == {
        file: [("high", pytest.approx(start, abs=0.51)) for start in starts]
        for file, starts in expected.items()
    }


def test_classify(folder, tones):
    done = earmuff("classify", folder[0], "--model", tones, "--degrade", "none", "--json")
    assert (done.returncode, done.stderr) == (0, "")
    found = {file: [] for file in folder[1]}
    for event in map(json.loads, done.stdout.splitlines()):
        found[event["file"]].append((event["label"], event["start"]))
    check(found, folder[1])


def test_a_device(folder, device, shared_cloud, name):
    run = device(shared_cloud.address, "--fast", "--json", "--file", folder[0])
    assert run.finish() == 0, run.log
    events, found = stored(shared_cloud, name), {}
    for played in map(json.loads, run.output.splitlines()):
        began = datetime.fromisoformat(played["start"]).timestamp()
        inside = [e for e in events if -0.01 < e[1] - began < played["windows"] / 2]
        found[played["file"]] = [(label, start - began) for label, start, *_ in inside]
    check(found, folder[1])


def test_a_training_folder(folder, tones):
    clips = load_corpus([folder[0]]).events
    heard = {str(clip.path): classified(clip_audio(clip), tones, RATE) for clip in clips}
    check({file: [event[:2] for event in events] for file, events in heard.items()}, folder[1])
