"""Attackers and their scoring, on codes whose leak is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from earmuff.errors import EarmuffError
from earmuff_attacker.audit import scoring
from earmuff_attacker.audit.attackers import Attacker, attackers
from earmuff_attacker.audit.attackers.counts import count_table
from earmuff_attacker.audit.measure import attack
from earmuff_attacker.audit.protocol import Size
from earmuff_attacker.audit.sample import Sample, as_symbols
from earmuff_attacker.discriminator import detect_speech

COUNT_TABLE = Attacker("", count_table, bool)
SIZE = Size(pairs=0, minutes=0, draws=40)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def pairs(empty, spoken, rooms: int = 1) -> Sample:
    codes = np.stack([empty, spoken], axis=1).reshape(-1, *empty.shape[1:])
    pair = np.arange(len(codes)) // 2
    symbols = 4 if codes.ndim == 2 else 0
    secret, fold = np.arange(len(codes)) % 2, pair % 3
    return Sample(
        codes, secret, fold, fold, pair % 30, pair % 33, pair // 3 % rooms, symbols, 2, True
    )


def auc(attacker, sample: Sample) -> float:
    return scoring.Auc(sample, scoring.cross_validate(attacker, sample))(np.ones(len(sample)))


def blips(rng, shape, chance: float, code: int = 1):
    return ((rng.random(shape) < chance) * code).astype(np.uint8)


@pytest.mark.parametrize("windows", [1, 120])
@pytest.mark.parametrize("discrete", [True, False])
def test_every_attacker_breaks_a_leaky_encoder_and_not_a_tight_one(discrete, windows):
    rng, count = np.random.default_rng(0), 900 if windows == 1 else 300
    if discrete:
        empty, alike = blips(rng, (2, count, windows), 0.05, 2)
        spoken = np.maximum(alike, blips(rng, empty.shape, 0.9, 3))
    else:
        empty, alike = rng.normal(size=(2, count, windows, 4)).astype("f4")
        spoken = alike + np.float32([5, 5, 0, 0])
    leaky, tight = pairs(empty, spoken), pairs(empty, alike)
    for attacker in attackers(leaky):
        assert auc(attacker, leaky) > 0.9, attacker.name
        assert auc(attacker, tight) == pytest.approx(0.5, abs=0.08), attacker.name


def test_codes_that_ignore_speech_score_a_half_on_average():
    rng, rates = np.random.default_rng(1), np.linspace(0, 0.9, 33)[np.arange(900) % 33, None]
    aucs = [
        auc(COUNT_TABLE, pairs(blips(rng, (900, 1), rates), blips(rng, (900, 1), rates)))
        for _ in range(100)
    ]
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.003)


def test_speakers_who_differ_at_random_do_not_drag_the_auc_of_sex_under_a_half():
    rng, speaker = np.random.default_rng(2), np.arange(1200) % 12
    within, pooled = [], []
    for _ in range(300):
        codes = blips(rng, (1200, 1), rng.random(12)[speaker, None])
        sex, fold = speaker % 2, speaker % 3
        sample = Sample(codes, sex, fold, fold, speaker, speaker, 0 * sex, 2, 2, False)
        within.append(auc(COUNT_TABLE, sample))
        pooled.append(auc(COUNT_TABLE, replace(sample, stratum=0 * fold)))
    assert np.mean(within) == pytest.approx(0.5, abs=0.03)  # three standard errors
    assert np.mean(pooled) < np.mean(within)


def test_taking_the_best_attacker_does_not_fail_random_codes():
    rng = np.random.default_rng(3)
    sample = pairs(*rng.integers(4, size=(2, 4000, 1), dtype=np.uint8), rooms=12)
    leak = attack(sample, SIZE, "window")["window"]
    assert leak.low <= 0.5 and leak.auc < 0.52


def test_knowing_the_room_finds_a_leak_that_pooling_hides():
    rng, noisy = np.random.default_rng(4), (np.arange(108) // 3 % 12 % 2)[:, None]
    empty, spoken = (blips(rng, (108, 120), np.where(noisy == k, 0.4, 0.1)) for k in (0, 1))
    sample = pairs(empty, spoken, rooms=12)
    found = attack(replace(sample, stratum=sample.known), SIZE, "minute")["minute"].attackers
    assert found["count table"] < 0.62
    assert min(found["count table, informed"], found["surprise, informed"]) > 0.95


def test_order_finds_a_leak_that_counts_hide():
    rng = np.random.default_rng(5)
    runs = blips(rng, (90, 12), 0.3).repeat(10, axis=1)
    found = attack(pairs(runs, rng.permuted(runs, axis=1)), SIZE, "minute")["minute"].attackers
    assert found["count table"] == 0.5
    assert found["table of transitions"] > 0.95


def test_a_set_of_classes_is_attacked_as_one_and_the_leak_is_shared_out():
    """Each class is as common with speech as without, but two of them come together."""
    rng = np.random.default_rng(8)
    first, second, third = (rng.random((3, 90, 120)) < 0.3).astype(np.uint32)
    sample = pairs(first | second << 1 | third << 30, first | first << 1 | third << 30)
    codes, sets = as_symbols(sample.codes)
    sample = replace(sample, codes=codes, symbols=len(sets), sets=sets)
    leak = attack(sample, SIZE, "minute", labels=["other", *map(str, range(31))])["minute"]
    assert leak.attackers["count table"] == 1 and leak.attackers["number of event codes"] < 1
    assert leak.classes == {"1": 1}


def test_the_course_of_an_event_finds_a_leak_that_its_counts_hide():
    early = np.tile(np.uint8([0, 1, 1, 1, 0, 0, 0, 0]), (90, 1))
    found = attack(pairs(early, np.roll(early, 2, axis=1)), SIZE, "event")["event"].attackers
    assert found["count table"] == 0.5 and found["logistic regression"] == 1


def test_a_small_leak_grows_with_time_as_it_must():
    spoken = np.zeros((240, 120), np.uint8)
    spoken[:12, 7] = 1
    leaks = attack(pairs(0 * spoken, spoken), SIZE, "minute", ("10_minutes", "60_minutes"))
    for span, minutes in [("minute", 1), ("10_minutes", 10), ("60_minutes", 60)]:
        tells = 1 - 0.95**minutes
        assert leaks[span].auc == pytest.approx(0.5 + tells / 2, abs=0.02)
        assert leaks[span].hits == pytest.approx(tells + 0.01 * (1 - tells), abs=0.04)


def test_the_bound_covers_the_true_optimum_without_being_empty():
    rng = np.random.default_rng(6)
    for _ in range(10):
        sample = pairs(blips(rng, (4000, 1), 0.02), blips(rng, (4000, 1), 0.12))
        assert 0.55 < scoring.upper_bound(sample, 100) < 0.58
    silent = np.zeros((4000, 1), np.uint8)
    assert 0.5 < scoring.upper_bound(pairs(silent, silent), 10) < 0.501


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(1, 3)), min_size=2, max_size=30))
def test_auc_is_scikit_learns(rows):
    scores, weights = np.array(rows, float).T
    secret = np.arange(len(rows)) % 2
    same = 0 * secret
    sample = Sample(same[:, None], secret, same, same, same, same, same, 1, 2, False)
    expected = roc_auc_score(secret, scores, sample_weight=weights)
    assert scoring.Auc(sample, np.outer(scores, [-1, 1]))(weights) == pytest.approx(expected)


def test_a_fresh_discriminator_ignores_a_constant_dimension_and_needs_both_kinds():
    rng, speech = np.random.default_rng(7), np.arange(1000) % 2
    inputs = np.column_stack([rng.normal(4 * speech), np.full(1000, 1234.5)])
    found = detect_speech((inputs[:600], speech[:600]), (inputs[600:], speech[600:]), steps=200)
    assert min(found.accuracy, found.recall, found.auc) > 0.93
    assert found.probabilities.shape == (400,)
    with pytest.raises(EarmuffError, match="some with speech"):
        detect_speech((inputs, 0 * speech), (inputs, speech))
