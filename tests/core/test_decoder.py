"""Compressed files, videos and streams: all their sound is read, and any loss is told."""

import io
import os
import select
import socket
import struct
import subprocess
import sys
import threading
from itertools import islice

import av
import numpy as np
import pytest
import soundfile
from tools.media import encode
from tools.tones import RATE, hiss, tone

from earmuff.audio.decoder import LiveDecoder
from earmuff.audio.files import open_audio, read_audio, read_blocks
from earmuff.errors import EarmuffError

LOW, HIGH = tone(500, 3), tone(3000, 2, 48000)
NOISE = 10 * hiss(8)


@pytest.fixture
def read(tmp_path):
    def read(content: bytes):
        (tmp_path / "clip").write_bytes(content)
        return read_audio(tmp_path / "clip", RATE)

    return read


def pitch(audio):
    return np.abs(np.fft.rfft(audio, RATE)).argmax()


@pytest.mark.parametrize(
    "kinds",
    ["ogg ogg", "opus opus", "ogg opus", "oga oga", "flac flac", "mp3 mp3", "aac aac", "ts ts"],
)
def test_joined_files_may_differ_in_rate_and_channels(read, caplog, kinds):
    first, second = kinds.split()
    audio = read(encode(LOW, first) + encode(np.c_[HIGH, HIGH], second, 48000))
    assert len(audio) / RATE == pytest.approx(5, abs=0.3)
    assert (pitch(audio[RATE:]), pitch(audio[-RATE:]), caplog.text) == (500, 3000, "")


@pytest.mark.parametrize("kind", ["m4a", "mp4"])
def test_a_format_that_cannot_be_joined_says_so(read, kind):
    with pytest.raises(EarmuffError, match="holds a second file"):
        read(encode(LOW, kind) * 2)


@pytest.mark.parametrize("kind", ["aac", "m4a", "mp4", "mkv", "flac", "mp3", "ogg", "opus"])
def test_damage_in_the_middle_is_told_and_the_rest_is_read(tmp_path, caplog, kind):
    content, blocks = bytearray(encode(NOISE, kind)), []
    content[len(content) // 2 : len(content) * 6 // 10] = bytes(len(content) // 10)
    (tmp_path / "clip").write_bytes(content)
    try:
        blocks.extend(read_blocks(tmp_path / "clip", RATE))
        assert "lacks" in caplog.text
    except EarmuffError as error:
        assert "damaged after" in str(error)
    assert sum(map(len, blocks)) > 5.5 * RATE


def test_a_whole_ogg_of_any_length_draws_no_warning(read, caplog):
    for samples in range(3000, 9000, 61):
        clicks = hiss(1)[:samples] + (np.arange(samples) % 1700 == 0)
        assert len(read(encode(clicks, "ogg", 44100))) > samples // 3
    assert caplog.text == ""


def test_a_gap_in_a_video_keeps_later_sounds_in_their_place(read, caplog):
    audio = read(encode(np.r_[LOW, LOW, tone(3000)], "mkv", lost=(1, 5)))
    assert (pitch(audio[6 * RATE :]), np.abs(audio[2 * RATE : 4 * RATE]).max()) == (3000, 0)
    assert "lacks 4.0 s of sound, first at 1.0 s" in caplog.text


def test_a_video_may_outlast_its_sound_but_must_have_some(read):
    assert pitch(read(encode(LOW, "mkv", video_seconds=9))) == 500
    with pytest.raises(EarmuffError, match="has no sound track"):
        read(encode(None, "mp4", video_seconds=1))


@pytest.mark.parametrize("subtype", ["MS_ADPCM", "IMA_ADPCM", "GSM610"])
@pytest.mark.parametrize("stated", [None, 0, 1300, 0xFFFFFFFF])
def test_a_compressed_wav_is_read_whole_whatever_length_it_states(read, subtype, stated):
    soundfile.write(file := io.BytesIO(), LOW, RATE, subtype, format="WAV")
    content = bytearray(file.getvalue())
    if stated is None:
        content += b"LIST\0\x20\0\0" + bytes(0x2000)
    else:
        struct.pack_into("<I", content, content.index(b"data") + 4, stated)
    assert len(read(content)) / RATE == pytest.approx(3, abs=0.07)


def test_each_segment_of_a_flac_recording_is_whole(program, tmp_path):
    soundfile.write(tmp_path / "a.wav", NOISE, RATE)
    split = [program("ffmpeg"), "-i", "a.wav", "-f", "segment", "-segment_time", "3", "%d.flac"]
    subprocess.run(split, cwd=tmp_path, capture_output=True, check=True)
    audio = np.concatenate([read_audio(tmp_path / f"{n}.flac", RATE) for n in range(3)])
    assert np.allclose(audio, NOISE, atol=1e-4)


def test_tags_may_be_huge_or_in_any_encoding(read):
    title = b"TIT2\0\0\0\4\0\0\3\xff\xfe\xfd"
    tag = b"ID3\3\0\0\1\0\0\0" + title.ljust(1 << 21, b"\0")
    assert pitch(read(tag + encode(LOW, "mp3") + b"TAG" + b"\xe9" * 125)) == 500


def test_a_playlist_opens_nothing(read, tmp_path):
    soundfile.write(tmp_path / "other.wav", LOW, RATE)
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        for playlist in (
            f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{url}\n#EXT-X-ENDLIST\n",
            f"ffconcat version 1.0\nfile {tmp_path / 'other.wav'}\n",
        ):
            with pytest.raises(EarmuffError, match="not audio"):
                read(playlist.encode())
        assert not select.select([server], [], [], 0)[0]


@pytest.mark.parametrize("kind", ["mp3", "opus", "flac"])
def test_a_live_pipe_is_decoded_before_it_ends(tmp_path, kind):
    os.mkfifo(tmp_path / "pipe")
    heard = threading.Event()

    def write():
        with (tmp_path / "pipe").open("wb", buffering=0) as pipe:
            pipe.write(encode(np.tile(LOW, 3), kind))
            heard.wait(60)

    (writer := threading.Thread(target=write)).start()
    with open_audio(tmp_path / "pipe", live=True) as opened:
        sizes = [len(block) for block in islice(opened.blocks, 20)]
        assert writer.is_alive()
        heard.set()
        writer.join()
    assert sizes == [opened.sample_rate // 10] * 20


def live(content, every):
    decoder, blocks = LiveDecoder(RATE, None), []
    with av.open(io.BytesIO(content)) as container:
        for count, _ in enumerate(decoder.read(container), 1):
            if count % every == 0:
                assert decoder.seconds > 0
                blocks += decoder.take()
                assert decoder.seconds == 0
    return np.concatenate([*blocks, *decoder.take()])


def test_a_stream_is_the_same_however_often_it_is_taken_and_passes_a_bad_packet():
    content = bytearray(encode(NOISE, "aac"))
    content[9000:9900] = bytes(900)
    often, seldom = live(content, 1), live(content, 25)
    assert len(often) / RATE == pytest.approx(8, abs=0.4)
    np.testing.assert_allclose(often, seldom, atol=1e-6)


def test_a_stream_may_change_its_rate():
    parts = [encode(NOISE, "aac"), encode(NOISE, "aac", rate=8000)]
    apart = sum(len(live(part, 7)) for part in parts)
    assert len(live(b"".join(parts), 7)) == pytest.approx(apart, rel=0.02)


def test_ctrl_c_is_not_lost_in_the_decoder(read, monkeypatch, capfd):
    def interrupted(file, head):
        yield 0, head + file.read(20_000)
        raise KeyboardInterrupt

    monkeypatch.setattr("earmuff.audio.framing._flac", interrupted)
    with pytest.raises(KeyboardInterrupt):
        read(encode(NOISE, "flac"))
    assert capfd.readouterr().err == ""


def test_a_wav_and_a_microphone_load_no_decoder(tmp_path):
    soundfile.write(tmp_path / "a.wav", HIGH, 48000, "PCM_24")
    script = """import sys, earmuff, earmuff_device.device, earmuff_device.sources.microphone
earmuff.classify("a.wav")
sys.exit("av" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0
