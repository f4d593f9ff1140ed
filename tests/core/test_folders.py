"""Which files a folder gives, and what is said of the rest."""

import os

from earmuff.audio.folders import find_audio


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return [str(root / name) for name in names]


def test_folders_expand_in_order_and_the_rest_stays(tmp_path):
    inside = touch(tmp_path, "a.flac", "b/Küche 犬.WAV", "c.m4a", "d.MOV")
    touch(tmp_path, "e/f.txt")
    given = ["-", "gone.wav", str(tmp_path / "e")]
    assert find_audio([tmp_path, *given]) == inside + given


def test_what_is_skipped_is_named_in_one_line(tmp_path, caplog):
    kept = touch(tmp_path, "a.wav")
    touch(tmp_path, "._a.wav", ".DS_Store")
    assert (find_audio([tmp_path]), caplog.messages) == (kept, [])
    touch(tmp_path, ".trash/d.wav", "memo", "notes.txt", "x.jpg", "y.jpg")
    assert find_audio([tmp_path]) == kept
    (line,) = caplog.messages
    assert "skipped .trash, memo, notes.txt and 2 more" in line


def test_links_are_followed_once(tmp_path, caplog):
    root = tmp_path / "root"
    touch(tmp_path, "elsewhere/a.wav", "root/own/b.wav")
    links = {"again": "own", "own/loop": "..", "own/far": "../../elsewhere", "unplugged": "gone"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    found = [str(root / name) for name in ("own/b.wav", "own/far/a.wav", "unplugged")]
    assert find_audio([root]) == found
    assert "skipped again, own/loop" in caplog.text


def test_a_folder_that_cannot_be_listed_stays_to_be_reported(tmp_path, monkeypatch):
    (kept, _), scandir = touch(tmp_path, "a.wav", "locked/b.wav"), os.scandir

    def refusing(folder):  # rights would not stop root
        return scandir(folder) if folder == tmp_path else scandir(folder / "b.wav")

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        assert find_audio([tmp_path]) == [kept, str(tmp_path / "locked")]
