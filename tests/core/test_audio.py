"""Reading files and pipes as users bring them."""

import io
import os
import struct
import subprocess
import threading
import tracemalloc

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from earmuff.audio.channels import MonoStream
from earmuff.audio.files import read_audio, read_blocks, read_native
from earmuff.audio.pcm import Pcm
from earmuff.errors import EarmuffError

RATE = 16000
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 6 * RATE).astype("f4")
TONE = (0.3 * np.sin(np.arange(6 * RATE) * 0.4)).astype("f4")


def encoded(audio=NOISE, kind="WAV", subtype=None, rate=RATE) -> bytes:
    file = io.BytesIO()
    soundfile.write(file, audio, rate, subtype, format=kind)
    return file.getvalue()


@pytest.fixture
def saved(tmp_path):
    def save(content: bytes, name="clip.wav"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


@pytest.fixture
def piped(tmp_path):
    def pipe(content: bytes):
        os.mkfifo(tmp_path / "pipe")
        threading.Thread(
            target=(tmp_path / "pipe").write_bytes, args=[content], daemon=True
        ).start()
        return tmp_path / "pipe"

    return pipe


@pytest.mark.parametrize("kind", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize(
    "subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"]
)
def test_a_wav_gives_the_samples_that_libsndfile_gives(saved, kind, subtype):
    path = saved(encoded(NOISE[:9999], kind, subtype))
    assert np.array_equal(read_audio(path, RATE), soundfile.read(path, dtype="float32")[0])


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "OGG", "MP3", "AIFF"])
def test_a_pipe_gives_what_the_file_gives(saved, piped, kind):
    content = encoded(np.c_[NOISE, TONE], kind, rate=44100)
    assert np.array_equal(read_audio(piped(content), RATE), read_audio(saved(content), RATE))


def test_an_mp3_has_no_clicks_between_blocks(saved):
    path = saved(encoded(np.tile(TONE, 4), "MP3"), "clip.mp3")
    assert np.allclose(read_audio(path, RATE)[: 4 * len(TONE)], soundfile.read(path)[0], atol=1e-4)


@pytest.mark.parametrize("through", ["saved", "piped"])
@pytest.mark.parametrize("stated", [0, 3200, 0x7FFFF000, 0x80000000, 0xFFFFFFFF])
def test_a_wav_whose_length_was_never_written_is_read_whole(request, through, stated):
    content = bytearray(encoded())
    struct.pack_into("<I", content, 4, min(stated + 36, 0xFFFFFFFF))
    struct.pack_into("<I", content, 40, stated)
    audio = read_audio(request.getfixturevalue(through)(content), RATE)
    assert np.allclose(audio, NOISE, atol=1e-4)


@pytest.mark.parametrize(
    "trailer", [b"LIST\x04\0\0\0INFO", b"id3 \x02\0\0\0ab", b"TAG" + bytes(125)]
)
def test_tags_after_the_samples_are_not_played(saved, trailer):
    assert len(read_audio(saved(encoded() + trailer), RATE)) == len(NOISE)


@pytest.mark.parametrize(
    "arguments", [["-f", "flac"], ["-f", "wav", "-rf64", "always"], ["-f", "mp3"], ["-f", "ogg"]]
)
def test_what_ffmpeg_writes_without_seeking_is_read_whole(program, saved, arguments):
    command = [program("ffmpeg"), "-v", "error", "-i", saved(encoded()), *arguments, "-"]
    content = subprocess.run(command, capture_output=True, check=True).stdout
    assert len(read_audio(saved(content, "out"), RATE)) >= len(NOISE)


def test_a_variable_rate_mp3_without_a_length_is_read_whole(program, saved):
    source = saved(encoded(np.r_[NOISE[:RATE], np.zeros(20 * RATE), TONE]))
    command = [program("ffmpeg"), "-v", "error", "-i", source, "-q:a", "2", "-f", "mp3", "-"]
    content = subprocess.run(command, capture_output=True, check=True).stdout
    assert len(read_audio(saved(content, "out.mp3"), RATE)) >= 27 * RATE


def test_raw_samples_need_their_layout(saved):
    path = saved((np.c_[NOISE, TONE] * 32767).astype("<i2").tobytes(), "clip.pcm")
    audio = read_audio(path, RATE, channel=2, raw=Pcm.parse("S16LE:16000:2"))
    assert np.allclose(audio, TONE, atol=1e-4)
    with pytest.raises(EarmuffError, match="ENCODING:RATE"):
        Pcm.parse("16000")


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 192000])
def test_any_rate_keeps_its_duration_and_pitch(saved, rate):
    path = saved(encoded(0.3 * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate), rate=rate))
    audio = read_audio(path, RATE)
    assert len(audio) == RATE
    assert np.abs(np.fft.rfft(audio)).argmax() == 1000
    assert read_native(path)[1] == rate


@pytest.mark.parametrize("signs", [(1, 1), (1, -1), (-1, 1, 1, -1), (1, -1, 1)])
def test_a_downmix_does_not_cancel(saved, signs):
    audio = read_audio(saved(encoded(np.outer(NOISE, signs), subtype="FLOAT")), RATE)
    assert np.allclose(np.abs(audio[200:]), np.abs(NOISE[200:]), atol=1e-6)


def test_a_downmix_follows_a_change_of_phase_however_it_is_cut():
    stereo = np.r_[np.c_[NOISE, NOISE], np.c_[TONE, -TONE], np.c_[NOISE, NOISE]]
    whole = MonoStream(RATE, 2, RATE, None).push(stereo)
    mono = MonoStream(RATE, 2, RATE, None)
    assert np.array_equal(whole, np.concatenate([mono.push(p) for p in np.split(stereo, 90)]))
    assert whole.std() == pytest.approx(stereo.std(), rel=0.01)


@pytest.mark.parametrize("level", [0, 1e-3, 1])
@pytest.mark.parametrize("offsets", [(0.01, -0.01), (0.3, -0.2), (0.03, 0.03)])
def test_offsets_neither_turn_a_channel_over_nor_keep_it_from_turning(offsets, level):
    def mixed(signs, sound):
        stereo = (np.outer(sound, signs) + offsets).astype("f4")
        return MonoStream(RATE, 2, RATE, None).push(stereo)[200:]

    sound = np.r_[np.zeros(RATE), level * NOISE]
    assert np.allclose(mixed((1, 1), sound), sound[200:] + np.mean(offsets), atol=1e-6)
    assert mixed((1, -1), NOISE / 10).std() == pytest.approx(NOISE.std() / 10, rel=0.01)


@settings(max_examples=30)
@given(rate=st.sampled_from([4000, 8000, 11025, 44100, 47999]), cuts=st.lists(st.integers(0, 9000)))
def test_an_offset_does_not_click_at_the_ends_of_a_resampled_stream(rate, cuts):
    mono, offset = MonoStream(rate, 1, RATE, None), np.full((9001, 1), 0.25, "f4")
    audio = np.concatenate([*map(mono.push, np.split(offset, sorted(cuts))), mono.flush()])
    assert len(audio) == round(9001 * RATE / rate)
    assert np.allclose(audio, 0.25, atol=1e-4)


def test_resampling_does_not_shift_the_sound(saved):
    click = np.zeros(44100)
    click[22050] = 0.9
    assert read_audio(saved(encoded(click, rate=44100)), RATE).argmax() == 8000


def test_a_big_endian_wav_is_read(tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE, RATE, endian="BIG")
    assert np.allclose(read_audio(tmp_path / "a.wav", RATE), NOISE, atol=1e-4)


def test_unrelated_channels_are_averaged(saved):
    audio = read_audio(saved(encoded(np.c_[NOISE, TONE], subtype="FLOAT")), RATE)
    assert np.allclose(audio, (NOISE + TONE) / 2)


def test_samples_that_are_not_numbers_do_not_spread(saved):
    spoilt = NOISE.copy()
    spoilt[[10, 5000, 9000, 9001]] = np.nan, np.inf, -np.inf, 3e38
    clean = np.where(np.abs(spoilt) < 1, spoilt, 0)
    first, second = (encoded(np.c_[x, TONE], subtype="FLOAT", rate=48000) for x in (spoilt, clean))
    assert np.array_equal(read_audio(saved(first), RATE), read_audio(saved(second), RATE))


@pytest.mark.parametrize("kind", ["WAV", "RF64", "FLAC", "OGG", "MP3", "AIFF"])
def test_a_truncated_file_gets_one_line_and_no_noise(saved, capfd, kind):
    content = encoded(kind=kind)
    with pytest.raises(EarmuffError, match=r"^\S+clip.wav: truncated[^\n]+again$"):
        read_audio(saved(content[: len(content) // 2]), RATE)
    assert capfd.readouterr().err == ""


def test_a_truncated_wav_first_gives_what_it_holds(saved):
    blocks = []
    with pytest.raises(EarmuffError, match=r"after 1\.0 s"):
        blocks.extend(read_blocks(saved(encoded()[: 44 + 2 * RATE]), RATE))
    assert sum(map(len, blocks)) == RATE


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (encoded(NOISE[:0]), "no samples"),
        (encoded()[:30], "truncated"),
        (b"shopping list\n" * 20, "not audio"),
        (b"\0\0\0\x1cftypM4A " + bytes(99), "truncated"),
        (encoded(NOISE[:99]) * 2, "holds a second file"),
        (encoded(rate=1), "1 Hz; convert"),
    ],
    ids=range(7),
)
def test_a_bad_file_names_the_cause(saved, content, cause):
    with pytest.raises(EarmuffError, match=f"clip.wav: .*{cause}"):
        read_audio(saved(content), RATE)


def test_a_bad_path_or_channel_names_the_cause(saved, tmp_path):
    with pytest.raises(EarmuffError, match=r"gone\.wav: No such file"):
        read_audio(tmp_path / "gone.wav", RATE)
    with pytest.raises(EarmuffError, match="is a folder"):
        read_audio(tmp_path, RATE)
    with pytest.raises(EarmuffError, match="no channel 2"):
        read_audio(saved(encoded()), RATE, channel=2)


@settings(max_examples=200)
@given(
    kind=st.sampled_from(["WAV", "WAVEX", "RF64", "FLAC", "AIFF", "OGG", "MP3"]),
    edits=st.dictionaries(st.integers(0, 120), st.integers(0, 255), max_size=3),
)
def test_a_damaged_header_gives_audio_or_a_message(tmp_path_factory, kind, edits):
    content = bytearray(encoded(NOISE[:2000], kind))
    for place, value in edits.items():
        content[place] = value
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(content)
    try:
        assert np.isfinite(read_audio(path, RATE)).all()
    except EarmuffError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("kind", ["WAV", "FLAC"])
def test_memory_does_not_grow_with_length(saved, kind):
    path = saved(encoded(np.tile(NOISE, 100), kind))
    next(read_blocks(path, RATE))  # imports
    tracemalloc.start()
    samples = sum(map(len, read_blocks(path, RATE)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert samples == 100 * len(NOISE)
    assert peak < 4e6
