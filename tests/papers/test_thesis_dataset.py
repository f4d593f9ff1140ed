from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
from papers import miniatures

from earmuff.errors import EarmuffError
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip, load_corpus
from earmuff_data.scenes.levels import level_db
from earmuff_experiments.papers.tran.dataset import CLASSES, Sample, build_dataset, segment
from earmuff_experiments.papers.tran.reproduce import Plan
from earmuff_experiments.papers.tran.source import ThesisSource
from earmuff_training.encoders.thesis import ThesisEncoder
from earmuff_training.fitting.loop import new_networks
from earmuff_training.methods.adversarial import Adversarial
from earmuff_training.methods.private import Private
from earmuff_training.recipe import load_recipe


def listed(development=(414, 414, 348), test=(122, 96, 134), sexes="FM") -> Corpus:
    """As many clips and speakers as the thesis had, without their audio."""
    events = [
        EventClip(Path(f"{split}-{label}-{n}"), "fsd50k", label, split, "")
        for split, counts in (("train", development), ("test", test))
        for label, count in zip(CLASSES, counts, strict=True)
        for n in range(count)
    ]
    speech = [
        SpeechClip(Path(f"{split}-{n}-{take}"), "librispeech", f"{split}{n}", split, sex)
        for split, speakers in (("train", 251), ("test", 40))
        for n, sex in enumerate((sexes * speakers)[:speakers])
        for take in range(6)
    ]
    return Corpus(tuple(events), tuple(speech))


@pytest.fixture(scope="module")
def official(tmp_path_factory):
    root = tmp_path_factory.mktemp("official")
    subsets = {
        "train-clean-100": range(100, 104),
        "dev-clean": range(200, 202),
        "test-clean": range(300, 302),
    }
    folders = [
        miniatures.fsd50k(root / "FSD50K"),
        miniatures.librispeech(root / "LibriSpeech", subsets),
        miniatures.esc50(root / "ESC-50", ["dog"]),
    ]
    return build_dataset(load_corpus(folders))


def test_as_many_clips_as_the_thesis_had_give_its_tables_4_1_and_4_2():
    data = build_dataset(listed())
    table = [(data.train, [374, 374, 314]), (data.val, [40, 40, 34]), (data.test, [122, 96, 134])]
    for samples, counts in table:
        kinds = Counter((sample.label, sample.speech is None) for sample in samples)
        assert kinds == {(n, quiet): c // 2 for n, c in enumerate(counts) for quiet in (0, 1)}
    for samples, seconds, speakers in [(data.train + data.val, 588, 251), (data.test, 176, 40)]:
        speech = [sample.speech for sample in samples if sample.speech]
        assert len(set(speech)) == seconds
        assert Counter(clip.sex for clip in speech) == {"F": seconds / 2, "M": seconds / 2}
        turns = Counter(clip.speaker for clip in speech)
        assert len(turns) == speakers
        assert max(turns.values()) - min(turns.values()) <= 1
    assert len({sample.event for sample in data.train + data.val + data.test}) == 1528


def test_official_folders_take_the_roles_that_the_thesis_gave_them(official):
    def folders(samples):
        events = {sample.event.path.parent.name for sample in samples}
        return events | {s.speech.path.parents[2].name for s in samples if s.speech}

    assert folders(official.train + official.val) == {"FSD50K.dev_audio", "train-clean-100"}
    assert folders(official.test) == {"FSD50K.eval_audio", "dev-clean"}


def test_a_segment_is_the_most_energetic_second_standardised(tmp_path):
    audio = np.random.default_rng(0).normal(0.01, 0.01, 44100 * 3)
    audio[66150:110250] *= 10
    soundfile.write(tmp_path / "a.wav", audio, 44100, "FLOAT")
    second = segment(EventClip(tmp_path / "a.wav", "", "dog", "train", ""), 44100)
    wanted = audio[66150:110250]
    np.testing.assert_allclose(second, (wanted - wanted.mean()) / wanted.std() * 0.05, atol=1e-6)


def test_speech_is_5_db_under_the_event(official):
    for sample in (sample for sample in official.test if sample.speech):
        alone = Sample(sample.event, sample.label, None).audio(44100)
        speech = sample.audio(44100) - alone
        assert level_db(speech) - level_db(alone) == pytest.approx(-5, abs=0.01)


def test_features_are_100_by_64_and_normalised_by_the_training_set(official):
    source = ThesisSource(official, Plan().recipe_for("adversarial", 0))
    (batch,) = source.batches(0)
    assert batch.features.shape == (len(official.train), 100, 1, 64)
    encoder = ThesisEncoder(load_recipe("thesis").features, 64)
    encoder.adapt(source.batch(source.dataset.train).features)
    mean, deviation = encoder.mean, encoder.deviation
    normalised = ((batch.features - mean) / deviation).flatten(0, 2)
    assert normalised.mean(dim=0).abs().max() < 1e-3
    varied = deviation > 1
    assert 0 < varied.sum() < 64
    assert (normalised.std(dim=0)[varied] - 1).abs().max() < 1e-3
    assert deviation.min() == 1


def test_private_gets_each_event_without_speech_and_then_with_it(official):
    recipe = Plan().recipe_for("private", 0)
    source = ThesisSource(official, recipe)
    (batch,) = source.batches(0)
    with torch.no_grad():
        assert Private(recipe).outcome(new_networks(recipe, source), batch, 0).losses["pair"] > 0
    assert batch.pairs == len(batch.speech) // 2
    assert batch.speech.flatten().tolist() == [0] * len(official.train) + [1] * len(official.train)
    assert torch.equal(*batch.labels.chunk(2))


@pytest.mark.parametrize("plan", [Plan(), Plan(epochs=90)])
def test_lambda_follows_equation_3_3_however_short_the_run(plan):
    method = Adversarial(plan.recipe_for("adversarial", 0))
    assert method.reversal(29) == 0
    assert method.reversal(79) == pytest.approx(2 / (1 + np.exp(-100 * 50 / 4970)) - 1)


@pytest.mark.parametrize(
    ("corpus", "cause"),
    [(listed(test=(8, 3, 8)), "glass_break in test"), (listed(sexes="F"), "none marked M")],
)
def test_missing_data_is_named(corpus, cause):
    with pytest.raises(EarmuffError, match=cause):
        build_dataset(corpus)
