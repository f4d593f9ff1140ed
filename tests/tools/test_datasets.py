import os
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tools import layouts
from tools.tones import hiss, tone_bundle, write

from earmuff.errors import EarmuffError
from earmuff_data.datasets.catalogue import DATASETS, data_credits, data_terms
from earmuff_data.datasets.classes import HOME_CLASSES, class_of
from earmuff_data.datasets.corpus import clip_audio, load_corpus
from earmuff_data.datasets.holdout import held_out, provenance
from earmuff_data.datasets.splits import _draw, divide

CLEAN = "path,label,split\nclips/a.wav,dog_bark,train\nclips/bébé.wav,baby_cry,val\n"


def files(root, *names):
    for name in names:
        write(root / name, hiss(0.1))
    return root


def manifest(root, text, encoding="utf-8"):
    (files(root, "clips/a.wav", "clips/bébé.wav") / "list.csv").write_bytes(text.encode(encoding))
    return root / "list.csv"


def test_esc50_is_split_by_its_folds(tmp_path):
    corpus = load_corpus([layouts.esc50(tmp_path)])
    assert [clip.split for clip in corpus.events] == ["train", "train", "train", "val", "test"]
    assert (corpus.events[3].source, corpus.events[3].fold) == ("freesound-104", 4)
    assert load_corpus([tmp_path / "meta" / "esc50.csv", tmp_path]) == corpus


def test_fsd50k_keeps_the_clips_whose_class_is_clear(tmp_path):
    events = load_corpus([layouts.fsd50k(tmp_path)]).events
    assert {c.path.stem: (class_of(c.label, list(HOME_CLASSES)), c.split) for c in events} == {
        "10": ("dog_bark", "train"),
        "11": ("glass_break", "val"),
        "12": ("other", "train"),
        "105": ("cat", "train"),
        "20": ("gun_shot", "test"),
    }


def test_librispeech_has_every_split_and_no_speaker_in_two(tmp_path):
    speech = load_corpus([layouts.librispeech(tmp_path)]).speech
    assert {clip.split for clip in speech} == {"train", "val", "test"}
    assert len({(clip.speaker, clip.split) for clip in speech}) == 6
    assert (speech[0].speaker, speech[0].sex, speech[0].text) == (
        "librispeech-1",
        "M",
        "GOOD MORNING",
    )
    assert load_corpus([tmp_path / "dev-clean"]).speech == speech


def test_a_folder_of_datasets_keeps_a_shared_recording_in_one_split(tmp_path):
    layouts.esc50(tmp_path / "ESC-50-master")
    layouts.fsd50k(tmp_path / "fsd")
    layouts.librispeech(tmp_path / "speech" / "LibriSpeech")
    corpus = load_corpus([tmp_path])
    assert corpus.datasets == ["esc50", "fsd50k", "librispeech"]
    assert [clip.split for clip in corpus.events if clip.source == "freesound-105"] == ["test"]
    with pytest.raises(EarmuffError, match="its own --data"):
        load_corpus([files(tmp_path, "kettle/a.wav")])


def test_class_folders_keep_a_source_together(tmp_path):
    takes = [f"Door Bell/day{day}/{take}.WAV" for day in range(6) for take in range(3)]
    files(tmp_path, *takes, "speech/ann/a.flac", ".trash/a.wav", "__MACOSX/._a.wav")
    (tmp_path / "notes.csv").write_text("when,where\n")
    corpus = load_corpus([tmp_path])
    assert [clip.label for clip in corpus.events] == ["door_bell"] * 18
    assert len({(clip.source, clip.split) for clip in corpus.events}) == 6
    assert {clip.split for clip in corpus.events} == {"train", "val", "test"}
    assert [clip.speaker for clip in corpus.speech] == ["ann"]


def test_class_folders_may_be_links_or_lie_under_splits(tmp_path):
    files(tmp_path, "set/Train/cat/a.wav", "set/validation/cat/b.wav", "far/c.wav")
    (tmp_path / "set/Train/dog").symlink_to(tmp_path / "far")
    found = [(clip.label, clip.split) for clip in load_corpus([tmp_path / "set"]).events]
    assert found == [("cat", "train"), ("dog", "train"), ("cat", "val")]


def test_a_clip_outside_the_class_folders_is_not_passed_over(tmp_path):
    with pytest.raises(EarmuffError, match=r"stray\.wav: has no class"):
        load_corpus([files(tmp_path, "cat/a.wav", "stray.wav")])


@given(st.sets(st.text(max_size=5), min_size=3), st.sets(st.text(max_size=5)))
def test_more_sources_move_none_out_of_train_that_its_hash_put_there(names, more):
    before, after = divide(names), divide(names | more)
    assert set(before.values()) == {"train", "val", "test"}
    moved = [name for name in names if before[name] == "train" != after[name]]
    assert not moved or max(map(_draw, names)) < 0.3


@pytest.mark.parametrize("folder", ["speech", "bell"])
def test_what_was_trained_on_is_never_held_out_as_the_folder_grows(tmp_path, folder):
    low = sorted(
        name for name in map(str, range(99)) if _draw(f"{folder}/{name}") < 0.3 > _draw(name)
    )
    root, seeds = tmp_path / "sounds", count()

    def grown(*sources):
        for source in sources:
            write(root / folder / source / f"{(seed := next(seeds))}.wav", hiss(0.1, seed))
        return load_corpus([root])

    def sources(corpus):
        return {clip.path.parent.name for clip in corpus.events + corpus.speech}

    trained = grown(*low[:3]).split("train")
    bundle = tone_bundle(tmp_path / "model", provenance(trained))
    corpus = grown(*low[:3], *"abcdef")
    assert sources(trained) & sources(corpus.split("val", "test"))
    for split in (None, "val", "test"):
        assert not sources(trained) & sources(held_out(bundle, corpus, split)[0])


def test_a_speaker_is_one_however_the_name_is_typed(tmp_path):
    names = [
        name
        for n in ["Ann", "Bo", "Cy", "Di", "Ed", "Zoë"]
        for name in (n, n.lower(), n.upper() + ".")
    ]
    rows = [f"{write(tmp_path / f'{i}.wav', hiss(0.1))},{name}" for i, name in enumerate(names)]
    speech = load_corpus([manifest(tmp_path, "\n".join(["path,speaker", *rows]))]).speech
    assert len({(clip.speaker, clip.split) for clip in speech}) == 6


@pytest.mark.parametrize("header", ["path,split,source,label", "path,split,speaker,notes"])
def test_a_source_or_speaker_in_two_splits_is_refused(tmp_path, header):
    text = f"{header}\nclips/a.wav,val,Ann,dog\nclips/bébé.wav,test,ann,dog\n"
    with pytest.raises(EarmuffError, match=r"'Ann' is in val \(.*a\.wav\) and in test"):
        load_corpus([manifest(tmp_path, text)])


def test_split_folders_may_share_a_files_name_but_not_a_source(tmp_path):
    names = [f"{split}/{label}/1.wav" for split in ("train", "test") for label in ("dog", "speech")]
    assert len(load_corpus([files(tmp_path, *names)]).split("test").speech) == 1
    with pytest.raises(EarmuffError, match="'dog/rex' is in test"):
        load_corpus([files(tmp_path, "train/dog/rex/1.wav", "test/dog/rex/2.wav")])


def test_a_folder_with_an_everyday_name_is_not_credited_to_a_public_dataset(tmp_path):
    corpus = load_corpus([files(tmp_path / "house", "bell/a.wav")])
    assert "supplied by whoever" in data_credits(corpus.datasets)[0]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN, "utf-8-sig"),
        (f"```csv\n{CLEAN}```", "utf-8"),
        (CLEAN.replace("é", "e\u0301"), "utf-8"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        ("sep=;\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n"), "cp1252"),
        ("My sounds, 2026,\n,,\n" + CLEAN.replace("\n", "\n\n") + ",,\n# the end", "utf-8"),
        (CLEAN.replace("/", "\\").replace(",", " , "), "utf-8"),
        (
            'Split,Notes,Class,File Name\nTraining,"a, b",Dog Bark,clips/a.wav\n'
            "VALIDATION,,baby-cry,./clips/bébé.wav",
            "utf-8",
        ),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    events = load_corpus([manifest(tmp_path, text, encoding)]).events
    found = [(clip.path.name, clip.label, clip.split) for clip in events]
    assert found == [("a.wav", "dog_bark", "train"), ("bébé.wav", "baby_cry", "val")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("clips/a.wav,dog\n", "found no header"),
        ("path,label\n", "no rows"),
        ("path,label\nclips/b.wav,dog\n", "line 2: no file"),
        ("path,label\nclips/a.wav,\n", "line 2: needs one label"),
        ('path,label\nclips/a.wav,"dog,cat"\n', "line 2: needs one label"),
        ("path,label\nclips/a.wav,dog,cat\n", "line 2: has more cells"),
        ("path,label\nclips/a.wav,dog\nclips/a.wav,cat\n", "line 3: .* listed before"),
        ("path,label,split\nclips/a.wav,dog,tarin\n", "'tarin'; write one of test, train, val"),
        ('path,label\nclips/a.wav,"dog\nclips/bébé.wav,cat\n', "check its quotes"),
        ("path,speaker\nclips/a.wav,\n", "has no speaker"),
    ],
)
def test_a_faulty_manifest_names_the_line(tmp_path, text, message):
    with pytest.raises(EarmuffError, match=message):
        load_corpus([manifest(tmp_path, text)])


def test_a_speech_manifest(tmp_path):
    path = manifest(tmp_path, "file,speaker,gender,raised\nclips/a.wav,ann,Female,TRUE\n")
    (clip,) = load_corpus([path]).speech
    assert (clip.speaker, clip.sex, clip.raised, clip.split) == ("ann", "F", True, "train")


def test_the_cache_is_whole_under_contention_and_follows_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "earmuff_data.datasets.corpus.user_cache_path", lambda _: tmp_path / "cache"
    )
    path = write(tmp_path / "set" / "cat" / "a.wav", hiss(60))
    (clip,) = load_corpus([tmp_path / "set"]).events
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: len(clip_audio(clip)), range(64))) == {60 * 16000}
    (cached,) = (tmp_path / "cache" / "decoded").iterdir()
    os.truncate(cached, 0)
    assert len(clip_audio(clip)) == cached.stat().st_size / 4 == 60 * 16000
    write(path, hiss(1))
    assert len(clip_audio(clip)) == 16000


def test_credits_and_terms_follow_the_data():
    assert "Piczak" in data_credits(["esc50", "mine"])[0]
    assert "non-commercial" in data_terms(["esc50", "librispeech"])
    assert "non-commercial" not in data_terms(["mine", "librispeech"])


def test_real_data_is_credited_and_keeps_speakers_apart(corpus):
    assert set(corpus.datasets) <= set(DATASETS)
    speakers = {clip.speaker for clip in corpus.speech}
    assert len({(clip.speaker, clip.split) for clip in corpus.speech}) == len(speakers)
