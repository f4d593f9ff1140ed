import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from tools import tones

from earmuff.errors import EarmuffError
from earmuff_data.datasets.corpus import Corpus, clip_audio, load_corpus
from earmuff_data.datasets.holdout import provenance
from earmuff_data.scenes.levels import level_db, loudest_second
from earmuff_evaluation.evaluation import evaluate
from earmuff_evaluation.intervals import balanced_share, bootstrap, rate, share
from earmuff_evaluation.scenes.backgrounds import background_jobs
from earmuff_evaluation.scenes.cases import Material
from earmuff_evaluation.scenes.clips import clip_jobs


@pytest.fixture(scope="module")
def sounds(tmp_path_factory):
    """One of the four `High` clips is really low, and one of the four others is high."""
    root = tmp_path_factory.mktemp("sounds")
    played = {"low": [500] * 4, "High": [3000, 3000, 3000, 500], "rain": [0, 0, 0, 3000]}
    for label, pitches in played.items():
        for index, hz in enumerate(pitches):
            tones.write(root / label / f"{index}.wav", tones.tone(hz) if hz else tones.hiss())
    return root


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    """Three speakers hiss, and a fourth whistles the high tone once."""
    root = tmp_path_factory.mktemp("talk")
    for index in range(4):
        last = tones.tone(3000) if index == 3 else tones.hiss(seed=9)
        audio = np.concatenate([tones.hiss(seed=index) * 30, last])
        tones.write(root / "speech" / f"speaker{index}" / "a.wav", audio)
    return root


def test_a_users_folder_is_scored_whole_without_speech(run, bundle, sounds):
    (result,) = run(
        "evaluate", "--data", sounds, "--model", bundle.path, "--seeds=2", "--json"
    ).rows
    assert (result["split"], result["clips"], result["contaminated"]) == ("all", 12, False)
    assert list(result["conditions"])[:4] == ["no_speech", "quieter_20_db", "clipped", "room"]
    plain = result["conditions"]["no_speech"]
    assert plain["accuracy"]["value"] == pytest.approx((1 + 0.75 + 0.75) / 3)
    assert plain["recall"]["value"] == pytest.approx((1 + 0.75) / 2)
    assert plain["false_alarms"]["value"] == 0.25
    assert result["classes"]["low"]["precision"]["value"] == 0.8
    assert result["classes"]["high"]["recall"]["value"] == 0.75
    assert result["confusion"]["high"] == {"other": 0, "low": 2, "high": 6}
    assert (result["labels_as_other"], result["speech_alarms"]) == (["rain"], {})
    assert result["empty_room_alarms"]["silence"]["labels"] == {}


def test_speech_alarms_are_events_per_hour(bundle, sounds, talk):
    result = evaluate(bundle, load_corpus([sounds, talk]), seeds=2, quick=True)
    assert list(result.conditions) == ["no_speech", "speech_-5_db", "speech_+5_db", "speech_0_db"]
    spoken = result.speech_alarms["all"]
    assert spoken.labels == {"high": 2}
    assert spoken.hours == pytest.approx(2 * 4 * 4 / 3600, rel=0.01)
    assert spoken.per_hour.value == pytest.approx(2 / spoken.hours)


@pytest.mark.parametrize(
    ("data", "split", "expected"),
    [
        ({"splits": ["train"], "datasets": ["renamed"]}, "val", False),
        ({"splits": ["train", "val"], "datasets": ["renamed"]}, "val", True),
        ({"splits": ["train"], "datasets": ["renamed"]}, "all", True),
        ({"splits": ["train", "val"], "datasets": ["esc50"]}, "val", False),
    ],
)
def test_a_split_that_was_trained_on_is_reported(run, sounds, tmp_path, data, split, expected):
    for name in ("train", "val"):
        shutil.copytree(sounds / "low", tmp_path / "data" / name / "low")
    model = tones.tone_bundle(tmp_path / "model", data).path
    options = ["--model", model, "--seeds=1", "--quick", f"--split={split}"]
    report = run("evaluate", "--data", tmp_path / "data", *options).stdout
    assert f" on {split}:" in report
    assert ("CONTAMINATED" in report) == expected


def test_loose_clips_that_were_trained_on_are_known_wherever_they_move(run, sounds, tmp_path):
    model = tones.tone_bundle(tmp_path / "model", provenance(load_corpus([sounds]))).path
    moved = shutil.copytree(sounds, tmp_path / "renamed")
    command = ["evaluate", "--data", moved, "--model", model, "--seeds=1", "--quick", "--json"]
    assert "was trained on these sounds" in run(*command).stderr
    for index in range(5):
        tones.write(moved / f"low/new{index}.wav", tones.tone(501 + index))
    (fair,), (whole,) = run(*command).rows, run(*command, "--split=all").rows
    assert (fair["clips"], fair["contaminated"]) == (5, False)
    assert (whole["clips"], whole["contaminated"]) == (17, True)


def test_a_phones_recording_is_read(sounds, tmp_path, program):
    (tmp_path / "low").mkdir()
    convert = [program("ffmpeg"), "-v", "error", "-i", sounds / "low/0.wav", "-ar", "48000"]
    subprocess.run([*convert, tmp_path / "low/Memo 1.M4A"], check=True)
    (tmp_path / "low/broken.m4a").write_bytes(b"\0\0\0\x1cftypM4A ")
    memo, broken = sorted(load_corpus([tmp_path]).events, key=lambda clip: clip.path.name)
    audio = clip_audio(memo)
    assert np.abs(np.fft.rfft(audio, 16000)).argmax() == 500
    with pytest.raises(EarmuffError, match=r"broken\.m4a: truncated"):
        clip_audio(broken)


def test_speech_without_sounds_is_refused(run, bundle, talk):
    assert "no labelled sounds" in run("evaluate", "--data", talk, "--model", bundle.path).stderr


@pytest.mark.parametrize("seed", range(5))
def test_a_scene_has_the_stated_levels(tmp_path, talk, seed):
    clip = np.concatenate([np.zeros(40000), tones.tone(500, 1), np.zeros(9000)])
    tones.write(tmp_path / "low" / "a.wav", clip)
    corpus = load_corpus([tmp_path, talk])
    (job,) = clip_jobs(Material(corpus, tones.LABELS, 16000), seed, None)
    played = list(job())
    audio = {case.condition: scene.audio() for case, scene in played}
    second = loudest_second(audio["no_speech"], 16000)
    level = level_db(audio["no_speech"][second])
    assert second.start / 16000 + 0.5 == pytest.approx(played[0][0].moment, abs=0.02)
    for name, db in (("speech_-5_db", -5), ("speech_0_db", 0), ("speech_+5_db", 5)):
        speech = audio[name] - audio["no_speech"]
        assert level_db(speech[second]) == pytest.approx(level + db, abs=0.1)
    assert level_db(audio["quieter_20_db"][second]) == pytest.approx(level - 20, abs=0.1)
    for name, db in (("steady_noise", -10), ("hum", -10), ("whine", -25)):
        assert level_db(audio[name] - audio["no_speech"]) == pytest.approx(level + db, abs=0.5)
    assert audio["dc_offset"].mean() == pytest.approx(0.03, abs=0.001)
    assert (np.abs(audio["clipped"][second]) == 1).mean() > 0.5
    assert {sound.dtype for sound in audio.values()} == {np.dtype(np.float32)}


def test_real_speech_is_played_once_a_seed(corpus):
    clips = corpus.split("val").speech[::25]
    jobs = background_jobs(Material(Corpus((), clips), tones.LABELS, 16000), 0, False)
    played = [scene for job in jobs for _, scene in job()]
    said = Counter(utterance.label for scene in played for utterance in scene.speech)
    assert said == Counter(clip.speaker for clip in clips)
    assert all(-45 < level_db(scene.audio()) < -14 for scene in played)


def test_repeats_of_a_recording_do_not_narrow_an_interval():
    hits, sources = np.arange(40) < 20, np.arange(40)
    once = share(hits, sources)
    assert share(hits.repeat(50), sources.repeat(50)) == once
    assert once.high - once.low == pytest.approx(2 * 1.96 * (0.25 / 40) ** 0.5, rel=0.1)


def test_few_speakers_widen_an_interval():
    speakers, sources = np.arange(400) % 4, np.arange(400)
    assert share(speakers < 2, sources).low > 0.4 > 0.2 > share(speakers < 2, sources, speakers).low


def test_intervals_cover_the_truth_about_95_times_in_100():
    rng, groups, covered = np.random.default_rng(0), np.arange(50).repeat(4), 0
    for _ in range(100):
        values = rng.normal(size=50).repeat(4) + rng.normal(size=200)
        estimate = bootstrap(lambda w, values=values: w @ values / w.sum(), groups, draws=200)
        covered += estimate.low <= 0 <= estimate.high
    assert 88 <= covered < 100


def test_a_perfect_score_still_has_an_interval():
    assert share([True] * 8, range(8)).low == pytest.approx(0.63, abs=0.01)
    assert rate([0, 0], [1, 1], ["a", "b"], repeats=2).high == pytest.approx(3.69, abs=0.01)


def test_each_class_weighs_the_same():
    assert balanced_share([1, 1, 1, 0], list("aaab"), range(4)).value == 0.5
