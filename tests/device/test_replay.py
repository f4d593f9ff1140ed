"""Files through a real device and a real cloud."""

import json
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from cloud.wire import api
from device.rig import classified, scene, seconds, shifted, stored
from tools.tones import RATE, hiss, tone, write

from earmuff.bundle import load_bundle
from earmuff_experiments.processes import wait_until


def by_file(run, cloud, name) -> dict[str, list[tuple]]:
    """The stored events of each file that a device played with --json, in the file's own time."""
    events, found = stored(cloud, name), {}
    for row in map(json.loads, run.output.splitlines()):
        start = seconds(row["start"])
        inside = [e for e in events if -0.01 < e[1] - start < row["windows"] / 2]
        found[row["file"]] = shifted(inside, start)
    assert sum(map(len, found.values())) == len(events)
    return found


@pytest.mark.parametrize("model", ["home", "undefended"])
def test_stored_events_are_those_of_classify(corpus_dir, device, shared_cloud, name, model):
    files = sorted(map(str, (corpus_dir / "esc50").rglob("4-*")))[::10]
    options = ["--model", model, "--allow-leaky", "--fast", "--json"]
    run = device(shared_cloud.address, *options, "--file", *files)
    assert run.finish() == 0, run.log
    expected = {file: classified(file, model) for file in files}
    assert sum(map(len, expected.values())) > 5
    assert by_file(run, shared_cloud, name) == expected


FORMATS = [
    *[("wav", "WAV", s, 16000, 1) for s in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT")],
    ("wav", "WAV", "ULAW", 8000, 1),
    ("WAV", "WAVEX", "PCM_24", 192000, 6),
    ("wav", "RF64", "PCM_16", 96000, 2),
    ("FLAC", "FLAC", "PCM_24", 44100, 2),
    ("ogg", "OGG", "VORBIS", 22050, 1),
    ("opus", "OGG", "OPUS", 48000, 2),
    ("Mp3", "MP3", "MPEG_LAYER_III", 44100, 2),
    ("aiff", "AIFF", "PCM_16", 32000, 1),
]


def test_every_format_gives_the_same_event(tmp_path, device, shared_cloud, name):
    folder = tmp_path / "Geräusche 音"
    folder.mkdir()
    sound = np.pad(tone(3000, 3), 2 * RATE) + hiss(7)
    for number, (suffix, kind, subtype, rate, channels) in enumerate(FORMATS):
        audio = np.outer(soxr.resample(sound, RATE, rate), [1, -1, 1, 1, -1, -1][:channels])
        soundfile.write(folder / f"rauch é {number}.{suffix}", audio, rate, subtype, format=kind)
    sound[1000::9000] = np.nan
    soundfile.write(folder / "nan.wav", sound, RATE, "FLOAT")
    unfinished = write(folder / "unfinished.wav", np.nan_to_num(sound))
    unfinished.write_bytes(unfinished.read_bytes()[:40] + bytes(4) + unfinished.read_bytes()[44:])
    options = ["--fast", "--json"]
    run = device(shared_cloud.address, *options, "--file", folder)
    assert run.finish() == 0, run.log
    found = by_file(run, shared_cloud, name)
    assert len(found) == len(FORMATS) + 2
    ((_, start, end, score),) = found[str(unfinished)]
    same = ("high", pytest.approx(start, abs=0.5), pytest.approx(end, abs=0.5), score)
    assert found == {file: [same] for file in found}


def test_files_are_separate_recordings_however_short(tmp_path, device, shared_cloud, name):
    short = write(tmp_path / "short.wav", tone(500, 0.9))
    run = device(shared_cloud.address, "--fast", "--json", "--file", short, short)
    assert run.finish() == 0, run.log
    assert [event[:3] for event in shifted(stored(shared_cloud, name))] == [
        ("low", 0, 1),
        ("low", 1, 2),
    ]


def test_bad_files_cost_a_line_each_and_a_second_try_doubles_nothing(
    tmp_path, device, shared_cloud, name, scene_file, tones
):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not a sound")
    (tmp_path / "cut.wav").write_bytes(scene_file.read_bytes()[: 44 + 4 * RATE])
    bad = [tmp_path / f"{stem}.wav" for stem in ("gone", "empty", "text", "cut")]
    first = device(shared_cloud.address, "--fast", "--json", "--file", *bad, scene_file)
    assert first.finish() == 1
    errors = [line for line in first.lines if line.startswith("Error: ")]
    causes = ["No such file", "is empty", "not audio", "truncated"]
    for line, file, cause in zip(errors, bad, causes, strict=True):
        assert f"{file}: {cause}" in line
    found = by_file(first, shared_cloud, name)
    assert found[str(scene_file)] == classified(scene_file, tones)
    assert found[str(bad[-1])] == classified(soundfile.read(bad[-1])[0], tones, RATE)

    before = stored(shared_cloud, name)
    second = device(shared_cloud.address, "--fast", "--file", scene_file)
    assert second.finish() == 0
    assert "resuming a replay that failed" in second.log
    assert stored(shared_cloud, name) == before

    assert device(shared_cloud.address, "--fast", "--file", scene_file).finish() == 0
    assert len(stored(shared_cloud, name)) == len(before) + 3


def test_an_interrupted_replay_goes_on_without_doubling(
    device, shared_cloud, name, scene_file, tones
):
    first = device(shared_cloud.address, "--file", scene_file)
    wait_until(lambda: stored(shared_cloud, name))
    assert first.finish(signal.SIGINT) == 128 + signal.SIGINT
    assert device(shared_cloud.address, "--fast", "--file", scene_file).finish() == 0
    assert shifted(stored(shared_cloud, name)) == shifted(classified(scene_file, tones))


def test_a_replay_to_no_cloud_ends_with_one_line(tmp_path, device, scene_file):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        run = device(f"127.0.0.1:{unused.getsockname()[1]}", "--file", scene_file, "--patience", 1)
        assert run.finish() == 1
    (line,) = run.lines
    assert re.search(r"cannot reach the cloud at 127.*earmuff cloud", line)
    assert not list((tmp_path / "state").iterdir())


def test_a_replay_that_is_not_acknowledged_fails(device, relay):
    run = device(relay.address, "--file", "-", "--raw", "s16le:16000", "--fast", "--patience", 3)
    run.wait_for("spool: ")
    relay.cut = True
    run.feed(scene())
    assert run.finish() == 1
    assert "11 windows stay in the spool" in run.lines[-1]
    assert "again would repeat" in run.lines[-1]


def test_a_cloud_needs_no_copy_of_a_discrete_model(
    tmp_path, device, shared_cloud, scene_file, tones, name
):
    other = shutil.copytree(tones, tmp_path / "My Model")
    manifest = json.loads((other / "model.json").read_text())
    manifest["labels"][1] = "türklingel"
    (other / "model.json").write_text(json.dumps(manifest))
    options = ["--allow-leaky", "--fast", "--file", scene_file]
    run = device(shared_cloud.address, "--model", other, *options)
    assert run.finish() == 0, run.log
    assert shifted(stored(shared_cloud, name)) == shifted(classified(scene_file, other))
    (listed,) = [d for d in api(shared_cloud, "devices")["devices"] if d["name"] == name]
    (model,) = [m for m in api(shared_cloud, "models")["models"] if m["name"] == listed["model"]]
    assert listed["labels"] == model["labels"] == ["türklingel", "high"]
    assert (model["name"][:9], model["audit"]["status"]) == ("my_model-", "stale")


def test_a_float_model_that_the_cloud_lacks_is_refused(tmp_path, device, shared_cloud, scene_file):
    other = shutil.copytree(load_bundle("undefended").path, tmp_path / "other")
    manifest = json.loads((other / "model.json").read_text())
    manifest["labels"][1] = "wolf"
    (other / "model.json").write_text(json.dumps(manifest))
    run = device(shared_cloud.address, "--model", other, "--allow-leaky", "--file", scene_file)
    assert run.finish() == 1
    (line,) = run.lines
    assert "no classifier" in line


def test_a_run_talks_only_to_its_cloud_and_writes_only_its_spool(
    program, tmp_path, device, shared_cloud, scene_file
):
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    calls = "connect,sendto,sendmsg,sendmmsg,bind,open,openat,creat,mkdir,mkdirat"
    strace = [program("strace"), "-f", "--seccomp-bpf", "-o", trace, "-e", f"trace={calls}"]
    if subprocess.run([*strace, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow tracing")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        env = dict.fromkeys(["http_proxy", "https_proxy", "grpc_proxy"], url)
        env |= {"no_proxy": "", "HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
        run = device(shared_cloud.address, "--fast", "--file", scene_file, before=strace, env=env)
        assert run.finish() == 0, run.log
    text = trace.read_text()
    ports = set(re.findall(r"sin6?_port=htons\(([1-9]\d*)\)", text))
    assert ports == {shared_cloud.address.rpartition(":")[2]}
    written = re.findall(r'"([^"]+)", (?:O_\S*CREAT|0[0-7]{3})', text)
    assert written
    assert all(Path(path).is_relative_to(tmp_path / "state") for path in written), written
    assert not list(home.iterdir())
