"""The spool and the clocks, without a process."""

import logging
import struct
import time
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earmuff.bundle import load_bundle
from earmuff.errors import EarmuffError
from earmuff_device import clocks
from earmuff_device.clocks import CaptureClock, Metronome, WallClock, now
from earmuff_device.spool import outbox as outbox_module
from earmuff_device.spool.outbox import Outbox, Stamped
from earmuff_device.spool.queue import START, Spool
from earmuff_device.spool.segment import seal

YEAR_NS = 365 * 86400 * 10**9


def records(numbers):
    return [number.to_bytes(4) for number in numbers]


def waiting(spool):
    return [int.from_bytes(record) for _, record in spool.read(START, spool.end, 10**6)]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(["append", "ack", "crash", "close"]), st.integers(1, 30)))
)
def test_what_is_not_acknowledged_stays_in_order_or_is_counted(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("spool")
    spool, expected, made = Spool(folder, 4, 64 * 8), [], 0
    for step, count in steps:
        if step == "append":
            spool.append(records(range(made, made + count)))
            expected, made = expected + list(range(made, made + count)), made + count
        elif step == "ack" and (found := spool.read(START, spool.end, count)):
            spool.acknowledge(START, found[-1][0])
            expected = expected[len(found) :]
        elif step != "ack":
            if step == "close":
                spool.close()
            spool = Spool(folder, 4, 64 * 8)
        expected, spool.dropped = expected[spool.dropped :], 0
        assert waiting(spool) == expected
        assert len(spool) == len(expected) <= 64
        assert len(list(folder.iterdir())) <= 64


def test_a_full_spool_drops_the_oldest_and_says_how_many(tmp_path, caplog):
    spool = Spool(tmp_path, 4, 8000)
    for number in range(5000):
        spool.append(records([number]))
    assert waiting(spool) == list(range(spool.dropped, 5000))
    assert len(spool) >= 850
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 8300
    assert f"{spool.dropped} so far" in caplog.text


@pytest.mark.parametrize(
    ("place", "lost"),
    [(3, []), (24 + 8 * 5, [5]), (24 + 8 * 9 + 7, [9])],
    ids=["head", "mid", "end"],
)
def test_damage_costs_only_the_records_that_it_touches(tmp_path, caplog, place, lost):
    Spool(tmp_path, 4, 10**6).append(records(range(10)))
    (path,) = tmp_path.iterdir()
    content = bytearray(path.read_bytes())
    content[place] ^= 1
    path.write_bytes(content)
    assert waiting(Spool(tmp_path, 4, 10**6)) == [n for n in range(10) if n not in lost]
    assert "the spool is damaged" in caplog.text


def test_a_later_format_is_refused_and_kept(tmp_path):
    path = tmp_path / "000000000001.codes"
    path.write_bytes(seal(struct.pack("<14sHI", b"earmuff spool\n", 2, 0)))
    with pytest.raises(EarmuffError, match=r"spool format 2.*upgrade"):
        Spool(tmp_path, 4, 10**6)
    assert path.exists()


def test_records_wait_in_memory_until_the_disk_takes_them(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    (tmp_path / "state").touch()
    spool = Spool(tmp_path / "state" / "spool", 4, 800)
    spool.append(records(range(30)))
    spool.append(records(range(30, 40)))
    assert waiting(spool) == list(range(40))
    assert caplog.text.count("cannot write the spool") == 1
    (tmp_path / "state").unlink()
    spool.append(records([40]))
    assert "can be written again" in caplog.text
    assert waiting(Spool(spool.folder, 4, 800)) == list(range(41))


@pytest.fixture
def open_outbox(tmp_path, tones):
    return lambda: Outbox(tmp_path, load_bundle(tones), 10**6, WallClock())


def put_live_window(outbox):
    outbox.put([Stamped(bytes(16), 0, round(now() * 1e6), 0, b"\0", live=True)], due=0)


def seconds_ago(outbox):
    return [time.time() - w.start_us / 1e6 for _, w in outbox.read(START, outbox.spool.end, 9)]


@pytest.mark.parametrize("reboot", [False, True])
def test_times_survive_a_clock_that_is_set_after_boot(open_outbox, monkeypatch, reboot):
    true_ns = time.time_ns
    with monkeypatch.context() as unset:
        unset.setattr(time, "time_ns", lambda: true_ns() - YEAR_NS)
        outbox = open_outbox()
        put_live_window(outbox)
    put_live_window(outbox)
    if reboot:
        monkeypatch.setattr(outbox_module, "boot_tag", lambda: 7)
        monkeypatch.setattr(time, "time_ns", lambda: true_ns() - 2 * YEAR_NS)
        outbox = open_outbox()
    assert seconds_ago(outbox) == pytest.approx([0, 0], abs=60)


def test_a_clock_that_is_never_set_gives_way_to_the_clouds(open_outbox, monkeypatch):
    true_ns = time.time_ns
    monkeypatch.setattr(time, "time_ns", lambda: true_ns() - YEAR_NS)
    outbox = open_outbox()
    put_live_window(outbox)
    assert seconds_ago(outbox)[0] > 1e7
    outbox.wall.hear(true_ns() // 1000, asked=now())
    assert seconds_ago(outbox) == pytest.approx([0], abs=60)


def test_replies_that_were_held_up_set_no_clock_back(monkeypatch):
    wall, moment = WallClock(), now()
    right = wall.offset_us()

    def hear(after, cloud_seconds):
        monkeypatch.setattr(clocks, "now", lambda: moment + after)
        monkeypatch.setattr(time, "time_ns", lambda: round((moment + after) * 1e9) + right * 1000)
        wall.hear(round((moment + cloud_seconds) * 1e6) + right)
        return round((wall.offset_us() - right) / 1e6)

    assert {hear(30, sent) for sent in range(0, 31, 2)} == {0}
    assert [hear(t, t - 600) for t in (32, 34, 36)] == [0, 0, -600]
    assert hear(38, 38) == 0
    assert hear(40, 1e12) == 0


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 1100)), max_size=4))
def test_overtaking_keeps_every_window_once_and_the_identity_of_any_that_left(
    tmp_path_factory, tones, outages
):
    folder, bundle = tmp_path_factory.mktemp("spool"), load_bundle(tones)
    outbox, made, left = Outbox(folder, bundle, 10**6, WallClock()), 0, {}
    for count, unacknowledged in outages:
        outbox.put([Stamped(b"r" * 16, made + i, 0, 0, b"\0", False) for i in range(count)], 0)
        made += count
        outbox.overtake()
        assert len(outbox) - outbox.backlog <= outbox_module.IN_ORDER_WINDOWS
        for _, window in outbox.read(outbox.backlog_end, outbox.spool.end, unacknowledged):
            left[window.index] = window.recording
    reopened = Outbox(folder, bundle, 10**6, WallClock())
    windows = [window for _, window in reopened.read(START, reopened.spool.end, 10**6)]
    assert [window.index for window in windows] == list(range(made))
    assert all(windows[index].recording == recording for index, recording in left.items())
    waiting = outbox.backlog
    assert not {w.recording for w in windows[:waiting]} & {w.recording for w in windows[waiting:]}


def play(arrivals):
    """Blocks of 0.1 s -> each window's stamp, send time and the moment that it was computed."""
    clock, metronome, windows = CaptureClock(arrivals[0] - 0.1), Metronome(), []
    for number, arrival in enumerate(arrivals, 1):
        moment = clock.advance(0.1, arrival)
        if number % 5 == 0:
            index = len(windows)
            metronome.observe(index, moment)
            windows.append((clock.start + index / 2, metronome.due(index), moment))
    return np.array(windows).T


def test_jitter_moves_neither_stamps_nor_the_beat():
    jitter = np.random.default_rng(0).uniform(0, 0.05, 3000)
    stamps, dues, _ = play(np.arange(3000) / 10 + jitter)
    assert np.allclose(np.diff(stamps), 0.5)
    assert np.allclose(np.diff(dues), 0.5)


@pytest.mark.parametrize("speed", [0.999, 1.001])
def test_a_drifting_sound_card_gathers_no_error_and_no_delay(speed):
    arrivals = np.arange(1, 72001) / 10 * speed
    stamps, dues, moments = play(arrivals)
    assert np.abs(stamps - (arrivals[4::5] - 0.5)).max() < 0.7
    assert (dues - arrivals[4::5]).max() < 0.45
    assert (dues - moments).min() > 0.05


def test_audio_from_cat_plays_at_its_own_speed():
    stamps, dues, _ = play(np.maximum(np.arange(3000) / 10 - 30, 0))
    assert np.allclose(np.diff(stamps), 0.5)
    assert np.allclose(np.diff(dues), 0.5)


def test_an_opening_burst_is_caught_up_without_turning_time_back():
    arrivals = np.maximum(np.arange(600) / 10 - 5, 0)
    stamps, dues, _ = play(arrivals)
    assert all(later >= earlier - 1e-9 for earlier, later in pairwise(stamps))
    assert dues[-1] - arrivals[-1] < 0.45
