import json
import os
import signal
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import soundfile
from tools import tones

import earmuff

RAW = ("--raw", "f32le:16000")


def test_classify_prints_events_and_windows(run, bundle, recording):
    arguments = ("classify", recording, "--model", bundle.path, "--degrade", "none")
    first = {"file": str(recording), "label": "low", "start": 0, "end": 2, "score": 0.9}
    assert run(*arguments, "--json").rows[0] == first
    assert run(*arguments).stdout.split()[:4] == ["0.0", "2.0", "low", "0.90"]
    windows = run(*arguments, "--json", "--windows").rows
    assert [list(row) for row in windows] == [["file", "start", "label", "scores", "labels"]] * 13


def test_embed_prints_the_codes_of_the_api(run, bundle, recording):
    rows = run("embed", recording, "--model", bundle.path, "--degrade", "none", "--json").rows
    codes = earmuff.embed(recording, model=bundle, degrade="none").tolist()
    assert rows == [
        {"file": str(recording), "start": index / 2, "code": code}
        for index, code in enumerate(codes)
    ]


@pytest.mark.parametrize("command", ["classify", "embed"])
def test_each_bad_file_gets_one_line_and_the_rest_are_read(run, bundle, recording, command):
    contents = {"empty": b"", "text": b"not audio " * 99, "cut": recording.read_bytes()[:60000]}
    bad = [recording.with_name(f"{name}.wav") for name in (*contents, "missing")]
    for path, content in zip(bad, contents.values(), strict=False):
        path.write_bytes(content)
    result = run(command, *bad, recording, "--model", bundle.path, "--json")
    assert result.exit_code == 1
    assert [line.split(": ")[1] for line in result.stderr.splitlines()] == list(map(str, bad))
    assert {row["file"] for row in result.rows} == {str(bad[2]), str(recording)}


@pytest.mark.parametrize("command", [["classify"], ["classify", "--explain"], ["embed", "--json"]])
def test_several_cores_print_what_one_does(run, bundle, recording, command):
    bad = recording.with_name("cut.wav")
    bad.write_bytes(recording.read_bytes()[:60000])
    words = *command, *[recording, bad] * 3, "--model", bundle.path, "--seed", 1
    one, three = (run(*words, "--jobs", jobs) for jobs in (1, 3))
    assert one.stdout and one.stderr.count("cut.wav") >= 3
    assert (three.exit_code, three.stdout, three.stderr) == (1, one.stdout, one.stderr)


def test_a_wrong_bundle_gets_one_line(run, recording):
    result = run("classify", recording, "--model", recording.parent)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "not a model bundle" in result.stderr


def test_a_bundle_that_cannot_stream_is_reported_once(run, recording, tmp_path):
    manifest = tones.tone_bundle(tmp_path / "model").path / "model.json"
    manifest.write_text(manifest.read_text().replace('"block_frames": 5', '"block_frames": 0'))
    result = run("classify", recording, recording, "--model", manifest.parent)
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)


def test_a_missing_extra_is_named(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "earmuff_evaluation.evaluation", None)
    assert "pip install -e '.[train]'" in run("evaluate").stderr


def test_a_name_that_is_not_utf8_survives(spawn, bundle, recording):
    odd = recording.rename(recording.with_name(os.fsdecode(b"caf\xe9.wav")))
    output, _ = spawn("classify", odd.parent, "--model", bundle.path, "--json").communicate()
    assert Path(json.loads(output.splitlines()[0])["file"]) == odd


def test_redirected_output_is_utf8_whatever_the_code_page(spawn, bundle, recording):
    named = recording.rename(recording.with_name("犬.wav"))
    process = spawn("classify", named, "--model", bundle.path, env={"PYTHONIOENCODING": "cp1252"})
    assert "犬.wav".encode() in process.communicate()[0]


def test_degrade_does_not_overwrite_the_file_on_its_standard_input(spawn, recording):
    with recording.open("rb") as file:
        assert b"is the input" in spawn("degrade", "-", recording, stdin=file).communicate()[1]


def test_a_live_pipe_is_answered_at_once_and_ctrl_c_ends_it_quietly(spawn, bundle):
    process = spawn("classify", "-", *RAW, "--model", bundle.path, "--json")
    process.stdin.write(np.concatenate([tones.tone(500), tones.hiss(4)]).tobytes())
    process.stdin.flush()
    assert json.loads(process.stdout.readline())["label"] == "low"
    if sys.platform == "linux":
        assert len(list(Path(f"/proc/{process.pid}/task").iterdir())) == 1
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.stderr.read()) == (130, b"")


def test_a_closed_pipe_ends_quietly(spawn, bundle, recording):
    process = spawn("embed", recording, "--model", bundle.path)
    process.stdout.close()
    assert process.stderr.read() == b""


@pytest.mark.parametrize("command", ["classify", "embed", "degrade"])
def test_memory_does_not_grow_with_the_recording(run, bundle, tmp_path, command):
    def peak(seconds):
        path = tones.write(tmp_path / "long.wav", tones.hiss(seconds))
        rest = [tmp_path / "out.wav"] if command == "degrade" else ["--model", bundle.path]
        tracemalloc.start()
        try:
            assert run(command, path, *rest).exit_code == 0
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(30) + 2**20 > peak(300)


@pytest.mark.parametrize(
    "settings",
    [{"preset": "full"}, *({"method": name} for name in ("drop", "clone", "replace", "shuffle"))],
)
def test_degrade_writes_what_the_api_returns(run, tmp_path, settings):
    source, target = tones.write(tmp_path / "in.wav", tones.hiss(9), 22050), tmp_path / "out.FLAC"
    options = [f"--{name}={value}" for name, value in settings.items()]
    assert run("degrade", source, target, "--seed", 3, *options).exit_code == 0
    written, rate = soundfile.read(target, dtype="float32")
    assert rate == 22050
    assert np.array_equal(written, earmuff.degrade(source, seed=3, **settings)[0])
    assert set(tmp_path.iterdir()) == {source, target}


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to, None])
def test_degrade_never_overwrites_its_input(run, recording, link):
    before, target = recording.read_bytes(), recording.with_name("link.wav") if link else recording
    if link:
        link(target, recording)
    assert "is the input" in run("degrade", recording, target).stderr
    assert recording.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--delta", "70"], "from 0 to 1"),
        (["--preset", "low", "--delta", "0.5"], "one or the other"),
        (["--channel", "2"], "no channel 2"),
    ],
)
def test_a_failed_degrade_keeps_the_old_output(run, recording, arguments, message):
    target = recording.with_name("out.wav")
    target.write_text("old")
    assert message in run("degrade", recording, target, *arguments).stderr
    assert target.read_text() == "old"


def test_degrade_works_between_pipes(spawn, recording):
    output, _ = spawn("degrade", "-", "-", "--preset", "none").communicate(recording.read_bytes())
    assert output == recording.read_bytes()
