import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from tools import tones

import earmuff
from earmuff.offline import stream_events
from earmuff.pipeline.events import EventTracker


def spans(events):
    return [(event.label, event.start, event.end) for event in events]


def test_a_file_gives_its_events(bundle, recording):
    events = earmuff.classify(recording, model=bundle.path, degrade="none")
    assert spans(events) == [("low", 0, 2), ("high", 4.5, 7)]
    assert [event.score for event in events] == [0.9, 0.9]


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "int32"])
@pytest.mark.parametrize("channels", [None, 1, 2])
def test_an_array_gives_the_codes_of_its_file(bundle, recording, dtype, channels):
    samples, rate = soundfile.read(recording, dtype=dtype)
    samples = np.tile(samples[:, None], channels) if channels else samples
    expected = earmuff.embed(recording, model=bundle, degrade="none")
    assert earmuff.embed(samples, rate, model=bundle, degrade="none").tolist() == expected.tolist()
    assert set(expected) == {0, 1, 2}


def test_pcm_is_scaled_to_one():
    for pcm in (np.array([0, 128, 192], "u1"), np.array([-32768, 0, 16384], ">i2")):
        assert earmuff.degrade(pcm, 16000, preset="none")[0].tolist() == [-1, 0, 0.5]


@pytest.mark.parametrize("degrade", ["shuffle:5", "replace:0.5", "drop:0.7", "clone:30%"])
def test_a_seed_repeats_any_degradation_and_the_clock_is_kept(degrade):
    noise = np.random.default_rng(0).normal(0, 0.1, 64000) * np.linspace(0, 20, 64000) % 0.1

    def floats(seed):
        return earmuff.embed(noise, 16000, model="undefended", degrade=degrade, seed=seed)

    assert floats(1).shape == (7, 64)
    assert np.array_equal(floats(1), floats(1))
    assert not np.array_equal(floats(1), floats(2))


def test_an_array_is_resampled(bundle):
    events = earmuff.classify(tones.tone(3000, rate=44100), 44100, model=bundle)
    assert spans(events) == [("high", 0, 2)]


def test_windows_come_every_half_second(bundle, recording):
    windows = earmuff.classify_windows(recording, model=bundle)
    assert [window.start for window in windows] == [index / 2 for index in range(13)]
    assert (windows[0].label, list(windows[0].scores)) == ("low", ["other", "low", "high"])


def test_a_windows_score_follows_the_sound(bundle):
    def score(gain):
        audio = tones.hiss() + gain * tones.tone(500)
        return earmuff.classify_windows(audio, 16000, model=bundle)[1].scores["low"]

    assert score(0.02) < score(0.05) < score(0.2) < score(1)


@pytest.mark.parametrize(
    ("audio", "arguments", "message"),
    [
        (np.zeros(100), {}, "needs its rate"),
        (np.zeros(0), {"sample_rate": 16000}, "empty"),
        (np.zeros((2, 16000)), {"sample_rate": 16000}, "transpose"),
        (np.zeros(100), {"sample_rate": 16}, "16 Hz"),
        ([1, 2, 3], {"sample_rate": 16000}, "int64"),
        (b"RIFF", {}, "a path, or an array"),
        (np.zeros(100), {"sample_rate": 16000, "degrade": "off"}, "none, shuffle, replace"),
        (np.zeros(100), {"sample_rate": 16000, "seed": -1}, "whole number"),
        ("absent.wav", {}, "absent.wav"),
    ],
)
def test_bad_input_names_its_cause(bundle, audio, arguments, message):
    with pytest.raises(earmuff.EarmuffError, match=message):
        earmuff.classify(audio, model=bundle, **arguments)


@settings(max_examples=50)
@given(st.lists(st.integers(0, 2), max_size=60), st.integers(1, 9))
def test_events_come_in_order_however_codes_are_batched(bundle, codes, size):
    tracker = EventTracker(bundle)
    windows = [{bundle.labels[c]: 0.9} if c else {} for c in codes]
    expected = [e for i, scores in enumerate(windows) for e in tracker.push(i, scores)]
    expected = sorted(expected + tracker.close(), key=lambda event: event.start)
    batches = [np.array(codes[i : i + size], np.uint8) for i in range(0, len(codes), size)]
    assert list(stream_events(bundle, batches)) == expected


def frame_numbers(**arguments):
    numbered = np.repeat(np.arange(500) / 512, 960)
    degraded, rate = earmuff.degrade(numbered, 16000, seed=1, **arguments)
    frames = degraded.reshape(-1, 960) * 512
    assert rate == 16000
    assert (frames == frames[:, :1]).all()
    return frames[:, 0]


@pytest.mark.parametrize(("preset", "moved"), [("none", 0), ("low", 150), ("high", 350)])
def test_presets_replace_the_papers_share_of_60_ms_frames(preset, moved):
    distances = np.abs(frame_numbers(preset=preset) - np.arange(500))
    assert np.count_nonzero(distances) == moved
    assert distances.max() == (50 if moved else 0)


def test_the_full_preset_shuffles_what_the_high_one_leaves():
    high, full = frame_numbers(preset="high"), frame_numbers(preset="full")
    assert sorted(full) == sorted(high)
    assert np.abs(full - np.arange(500)).max() > 300


def test_a_shuffle_is_global_unless_blocks_are_given():
    assert np.abs(frame_numbers(method="shuffle") - np.arange(500)).max() > 300
    assert np.abs(frame_numbers(method="shuffle", block_frames=5) - np.arange(500)).max() == 4


def test_importing_the_package_and_listing_commands_load_nothing_heavy():
    script = """
import sys, earmuff
from earmuff_cli.main import main
main(["--help"], standalone_mode=False)
sys.exit(" ".join({"numpy", "grpc", "onnxruntime", "torch", "rich"} & set(sys.modules)) or 0)"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert "classify" in result.stdout
