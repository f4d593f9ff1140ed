"""`attack train` on captures whose leak is known, and `attack demo` with real processes."""

import json

import numpy as np
import pytest
from click.testing import CliRunner
from cloud_process import earmuff

from earmuff_attacker.intercept.capture import new_capture
from earmuff_attacker.intercept.train import Traffic, eavesdrop, read_traffic
from earmuff_attacker.intercept.turns import Turn, read_turns
from earmuff_cli.main import main
from earmuff_protos.v1.ingest_pb2 import FLAG_STALLED, Window

SECONDS = np.arange(240) / 2
TURNS = [Turn(start, start + 10, "ab"[start // 20 % 2]) for start in range(5, 120, 20)]
SPEAKING = ((SECONDS + 0.5 - 5) % 20 <= 10).astype(np.uint8)
SETS = SPEAKING * np.uint32(0x7FC0_0000) | np.uint32(1)  # not a number, if read as a float
TIMES = "start,end,speaker\n" + "".join(f"{t.start},{t.end},{t.speaker}\n" for t in TURNS)


def capture(path, codes, devices=("hall",)):
    with new_capture(path) as recorder:
        for device in devices:
            for index, code in enumerate(codes):
                window = Window(index=index, start_us=10**15 + index * 500_000, code=code.tobytes())
                recorder.record(device, "hash", window.SerializeToString())
            recorder.record(device, "hash", window.SerializeToString())
            recorder.record(device, "hash", Window(flags=FLAG_STALLED).SerializeToString())
    return path


def train(folder, times=TIMES):
    (folder / "times.csv").write_text(times)
    words = ["attack", "train", folder / "capture", "--speech", folder / "times.csv", "--json"]
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.mark.parametrize(("codes", "auc"), [(SPEAKING, 1), (SETS, 1), (0 * SPEAKING, 0.5)])
def test_it_breaks_a_leaky_stream_and_not_a_tight_one(tmp_path, codes, auc):
    capture(tmp_path / "capture", codes)
    score = json.loads(train(tmp_path).stdout)
    assert score["auc"] == auc and score["speakers"] == 2
    assert auc < 1 or score["accuracy"] == score["recall"] == 1


def test_it_is_scored_on_speakers_that_it_has_not_heard():
    codes = np.eye(2, dtype="f4")[(SECONDS // 20 % 2).astype(int)] * SPEAKING[:, None]
    assert eavesdrop(Traffic("hall", 0, SECONDS, codes), TURNS)[0].auc == 0.5


def test_duplicates_stalls_and_a_torn_last_line_are_left_out(tmp_path):
    codes = np.random.default_rng(0).random((20, 3), np.float32)
    with capture(tmp_path / "capture", codes).open("a") as file:
        file.write('{"device":"ha')
    assert np.array_equal(read_traffic(tmp_path / "capture").codes, codes)


def test_times_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "times.csv"
    path.write_text("Monday\r\n\r\nSpeaker;Start;END\r\nZoë;1,5;4\r\n;;\r\n", "utf-8-sig")
    assert read_turns(path) == [Turn(1.5, 4, "zoë")]


@pytest.mark.parametrize(
    ("times", "devices", "cause"),
    [
        ("5,15,a\n", ["hall"], "no header"),
        (TIMES + "soon,3,a\n", ["hall"], "line 8"),
        (TIMES + '"1,200","1,210",a\n', ["hall"], "thousands"),
        (TIMES + "9,3,a\n", ["hall"], "end later"),
        (TIMES.replace(",b", ",a"), ["hall"], "two or more"),
        ("start,end,speaker\n0,60,a\n60,120,b\n", ["hall"], "pauses"),
        (TIMES, ["hall", "shed"], "--device"),
        (TIMES, [], "no windows"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, times, devices, cause):
    capture(tmp_path / "capture", SPEAKING, devices)
    done = train(tmp_path, times)
    assert done.exit_code == 1 and cause in done.stderr and done.stderr.count("\n") == 1


def test_the_demo_shows_a_timeline_and_keeps_what_attack_train_takes(spectrum, deaf, tmp_path):
    models = "--model", spectrum.path, "--model", deaf.path
    done = earmuff("attack", "demo", *models, "--minutes", 2, "--keep", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stdout and done.stdout.count("attacker's guess") == 2
    wires = [line.split()[-1] for line in done.stdout.splitlines() if "on the wire" in line]
    assert "~" in wires[0] and len(set(wires[1])) == 1
    rows = [line.replace("|", " ").split() for line in done.stdout.splitlines() if " of " in line]
    aucs = {row[0]: float(row[1]) for row in rows if row[0] in ("spectrum", "deaf")}
    assert aucs["spectrum"] > 0.8 and aucs["deaf"] == 0.5
    assert max(float(row[5]) for row in rows if row[0] in aucs) < 0.7  # by chance
    assert len(read_traffic(tmp_path / "capture.jsonl", "device-1").codes) == 239
    assert len({turn.speaker for turn in read_turns(tmp_path / "speech.csv")}) == 5


def test_through_the_proxy_the_undefended_model_gives_real_speech_away(corpus_dir):
    words = "--data", corpus_dir, "--model", "undefended", "--minutes", 6, "--json"
    done = earmuff("attack", "demo", *words)
    assert done.returncode == 0, done.stderr
    score = json.loads(done.stdout)
    assert score["auc"] >= 0.75 and score["caught"] and not score["synthetic"]
