"""False events, recall at a fixed rate, smoke alarms and the peer, where the answers are known."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from tools import tones

from earmuff.bundle import save_bundle
from earmuff.embedder import Coder, Embedder
from earmuff.pipeline.events import EventTracker
from earmuff.pipeline.gate import Rule
from earmuff_data.datasets.corpus import load_corpus
from earmuff_data.scenes.codecs import through_codec
from earmuff_data.scenes.levels import level_db
from earmuff_data.scenes.playback import encode, play
from earmuff_data.scenes.scene import Scene, Sound
from earmuff_evaluation.evaluation import evaluate
from earmuff_evaluation.figures import alarms
from earmuff_evaluation.figures.fixed_rate import thresholds
from earmuff_evaluation.listeners import Listener
from earmuff_evaluation.scenes import signals
from earmuff_evaluation.scenes.cases import Case
from earmuff_evaluation.trials import count_events, run_jobs


def changed(bundle, folder, **changes):
    files = {name: bundle.read(name) for name in bundle.manifest.hashes}
    return save_bundle(folder, replace(bundle.manifest, **changes), files)


def bursts(*seconds, hz=3000):
    """20 s of hiss, with 2 s of tone from each of these times."""
    sounds = [Sound(tones.tone(hz), start) for start in seconds]
    return Scene(tones.RATE, 20, sounds, noise=tones.hiss(20)).audio()


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Two songs hold three high notes, a kitchen one low note, and the only room has no treble."""
    root = tmp_path_factory.mktemp("home")
    clips = [
        ("pop", "music", bursts(2, 12)),
        ("folk", "song", bursts(5)),
        ("flat", "household", bursts(5, hz=500)),
        ("flat", "rain", bursts()),
        ("flat", "low", tones.tone(500)),
        ("flat", "alarm", tones.tone(3000, 9)),
    ]
    rows = ["path,dataset,label,split,source"]
    for number, (dataset, label, audio) in enumerate(clips):
        tones.write(root / f"{number}.wav", audio)
        rows.append(f"{number}.wav,{dataset},{label},val,{number}")
    (root / "events.csv").write_text("\n".join(rows))
    tones.write(root / "room.wav", np.pad(np.blackman(24), (400, 400)))
    (root / "responses.list").write_text("path,dataset,label,split\nroom.wav,flat,room,val")
    return root


@pytest.fixture(scope="module")
def detector(bundle, tmp_path_factory):
    """The high tone is its smoke alarm."""
    return changed(bundle, tmp_path_factory.mktemp("detector"), labels=("other", "low", "alarm"))


@pytest.fixture(scope="module")
def result(detector, home):
    return evaluate(detector, load_corpus([home]), seeds=1, quick=True)


def test_false_events_are_counted_by_kind_dataset_and_class(result):
    found = result.false_events
    assert (found["music"].labels, found["music/folk"].labels) == ({"alarm": 3}, {"alarm": 1})
    assert found["music"].per_hour.value == found["music"].classes["alarm"] == pytest.approx(270)
    assert (found["households"].labels, found["weather"].labels) == ({"low": 1}, {})
    assert found["urgent"].labels == {"alarm": 3}
    assert found["urgent"].hours == pytest.approx(60 / 3600)


def test_a_class_that_backgrounds_set_off_gets_a_higher_threshold(result):
    found = result.fixed_rate
    assert found.thresholds["alarm"] > 0.9 > 0.5 > found.thresholds["low"]
    assert found.classes["measured_room"] == {"alarm": 0, "low": 1}
    assert [point.false_events for point in found.curve] == [0, 1, 2]


def test_smoke_alarms_are_scored_by_signal_and_condition(result):
    found = result.smoke_alarms
    assert found["real"].heard.value > 0.3 and found["synthesised/t3_520_hz"].heard.value == 0
    assert found["through_door"].heard.value < found["alone"].heard.value
    assert {"under_sound/households", "under_sound/low"} < set(found)
    assert "under_sound/music" not in found  # its high notes raise the alarm by themselves
    assert (found["real"].heard.low, found["real"].heard.high) == (0, 1)  # one recording
    assert found["all"].trials == found["measured_room"].trials + found["under_sound"].trials


def test_the_figures_do_not_depend_on_the_number_of_cores(bundle, home, monkeypatch):
    results = []
    for cores in (1, 2):
        monkeypatch.setattr("earmuff_evaluation.trials.cpu_count", lambda cores=cores: cores)
        results.append(evaluate(bundle, load_corpus([home]), seeds=1))
    assert results[0] == results[1] and results[0].false_events["music"].labels


def test_only_a_model_that_sends_sets_names_two_sounds_at_once(detector, tmp_path):
    def ringing():
        alarm, low = Sound(tones.tone(3000, 8), -1), Sound(tones.tone(500), 2, db=-30)
        for name, sounds in (("pair", [alarm, low]), ("without_alarm", [low])):
            yield Case(name, "low"), Scene(tones.RATE, 6, sounds, noise=tones.hiss())

    both = {}
    for version in (1, 2):
        # The likelier tone takes nearly all of the softmax, so the other fires on very little.
        rules = {"low": Rule(threshold=1e-9, release=1e-9)}
        model = changed(detector, tmp_path / str(version), format_version=version, rules=rules)
        trials = run_jobs([ringing], Listener(model), "")
        both[version] = alarms.pairs(trials)["all"]
    assert both[1].alarm_named == both[2].alarm_named == 1
    assert (both[1].both_named.value, both[2].both_named.value) == (0, 1)


@pytest.mark.parametrize("start", [2, 2.2, 2.45])
def test_time_to_detection_is_when_a_device_sends_the_code(detector, start):
    scene = Scene(tones.RATE, 8, [Sound(tones.tone(3000, 4), start)], noise=tones.hiss())
    listener = Listener(detector)
    (trial,) = run_jobs([lambda: [(Case("alone", moment=start), scene)]], listener, "")
    device, hops = Embedder(detector, seed=scene.seed), scene.audio().reshape(-1, 8000)
    sent = next(number for number, hop in enumerate(hops, 1) if device.push(hop).any()) / 2
    assert alarms.seconds_to_detect(trial, listener) == pytest.approx(sent - start)


@pytest.mark.parametrize("degrade", ["none", "shuffle", "replace"])
def test_codes_made_from_the_probabilities_are_the_devices(bundle, degrade):
    scene = Scene(tones.RATE, 20, [Sound(bursts(1, 7.3))], seed=3)
    codes = play(scene, bundle, degrade)
    assert codes.any()
    assert np.array_equal(Coder(bundle).push(encode(scene, bundle, degrade), last=True), codes)


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.booleans(), max_size=40))
def test_events_are_counted_as_the_cloud_joins_them(bundle, named):
    tracker = EventTracker(bundle)
    events = [e for i, on in enumerate(named) for e in tracker.push(i, {"low": 1} if on else {})]
    join = bundle.manifest.rule("low").join_windows
    assert count_events(np.array(named, bool), join) == len(events + tracker.close())


@settings(max_examples=100, derandomize=True)
@given(
    st.lists(st.lists(st.integers(0, 9), min_size=1, max_size=15), min_size=3, max_size=5),
    st.integers(0, 3),
    st.integers(0, 2),
)
def test_a_threshold_is_the_lowest_that_keeps_to_its_count(recordings, join, allowed):
    recordings = [np.array(scores, np.float32) for scores in recordings]
    counts = {t: sum(count_events(one > t, join) for one in recordings) for t in range(-1, 10)}
    expected = 1 + max(t for t, count in counts.items() if count > allowed)
    assert thresholds(recordings, join, [allowed]) == [expected]


@pytest.mark.parametrize(
    ("name", "pulses", "on", "rest"),
    [("t3", 3, 0.5, 1.5), ("t3_520_hz", 3, 0.5, 1.5), ("horn", 3, 0.5, 1.5), ("t4", 4, 0.1, 5)],
)
def test_a_signal_keeps_its_standard_cadence(name, pulses, on, rest):
    audio = signals.synthesise(name, 16000, np.random.default_rng(0))
    loud = np.abs(audio).reshape(-1, 160).max(axis=1) > 0.3
    lengths = np.diff(np.flatnonzero(np.diff(loud, prepend=False)))[: 2 * pulses] / 100
    assert lengths == pytest.approx([on] * (2 * pulses - 1) + [rest], rel=0.11, abs=0.02)


@pytest.mark.parametrize("codec", ["aac", "g711"])
def test_a_codec_keeps_the_time_and_the_bass_and_loses_the_treble(codec):
    low = np.pad(tones.tone(437, 1), 5000)
    heard = through_codec(low + np.pad(tones.tone(6000, 1), 5000), 16000, codec)
    assert -60 < level_db(heard - low) - level_db(low) < -15


def test_yamnet_hears_the_same_scenes(run, detector, tmp_path, corpus, yamnet):
    model = changed(detector, tmp_path / "model", labels=("other", "dog_bark", "cough")).path
    for clip in corpus.split("val").events:
        if clip.label in ("dog", "rain"):
            (tmp_path / "data" / clip.label).mkdir(parents=True, exist_ok=True)
            shutil.copy(clip.path, tmp_path / "data" / clip.label)
    command = ["--data", tmp_path / "data", "--model", model, "--quick", "--peer", yamnet]
    (ours,) = run("evaluate", *command, "--json").rows
    peer = ours["peer"]
    assert peer["false_events"]["weather"]["hours"] == ours["false_events"]["weather"]["hours"]
    assert peer["fixed_rate"]["classes"]["no_speech"]["dog_bark"] >= 0.75
    assert peer["classes"]["dog_bark"]["recall"]["value"] >= 0.75
    assert peer["false_events"]["weather"]["labels"] == {}


def test_a_peer_that_is_no_model_gets_one_line(run, detector, home):
    done = run("evaluate", "--data", home, "--model", detector.path, "--peer", home / "0.wav")
    assert done.exit_code == 1 and done.stderr.count("\n") == 1
    assert "0.wav: not a LiteRT model" in done.stderr
