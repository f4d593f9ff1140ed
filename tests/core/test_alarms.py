"""`home` tells a smoke or carbon monoxide alarm from other beeps by its cadence."""

import numpy as np
import pytest

import earmuff

RATE = 16000
TIME = np.arange(20 * RATE) / RATE


def events(hz, sounding, level=0.05):
    noise = np.random.default_rng(0).normal(0, 2e-4, len(TIME))
    audio = level * np.sin(2 * np.pi * hz * TIME) * sounding + noise
    return [event.label for event in earmuff.classify(audio, RATE, model="home")]


@pytest.mark.parametrize("hz", [520, 2400, 3100])
def test_three_pulses_are_one_alarm(hz):
    assert events(hz, (TIME % 4 < 2.5) & (TIME % 1 < 0.5)).count("alarm") == 1


def test_four_pulses_are_one_alarm_across_their_rests():
    assert events(3200, (TIME % 5.7 < 0.7) & (TIME % 5.7 % 0.2 < 0.1)).count("alarm") == 1


@pytest.mark.parametrize(("hz", "count"), [(1900, 4), (2200, 6)])
def test_an_ovens_even_beeps_are_no_alarm(hz, count):
    assert "alarm" not in events(hz, (TIME > 3) & (3 + count > TIME) & (TIME % 1 < 0.5))


def test_a_chirp_and_a_faint_whine_are_no_alarm():
    assert "alarm" not in events(3200, abs(TIME - 5) < 0.05)
    assert events(3000, True, level=0.0025) == []
