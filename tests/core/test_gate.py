import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmuff.pipeline.gate import TALK_WINDOWS, Gate, Rule


def codes(rule, probabilities):
    column = np.array(probabilities, "f4")
    rows = np.stack([1 - column, column], axis=1)
    return "".join(map(str, Gate([Rule(), rule]).push(rows, last=True)))


@pytest.mark.parametrize(
    ("rule", "probabilities", "expected"),
    [
        (Rule(), [0, 0.9, 0, 0.4], "0100"),
        (Rule(persistence=2), [0, 0.9, 0, 0.9, 0.9, 0], "000110"),
        (Rule(persistence=2), [0, 0, 0.9], "000"),
        (Rule(persistence=3), [0.9, 0.9, 0, 0.9, 0.9, 0.9, 0.9], "0000111"),
        (Rule(0.8, 0.2), [0.3, 0.3, 0.9, 0.3, 0.1, 0.3], "011100"),
        (Rule(0.8, 0.2, 2), [0.9, 0.3, 0.9, 0.3], "0000"),
        (Rule(0.2), [0.3, 0.1], "10"),
        (Rule(step_windows=3), [0, 0.9, 0, 0, 0, 0.9, 0], "0111011"),
        (Rule(step_windows=3), [0.9, 0, 0.9, 0.9, 0, 0, 0], "1111110"),
    ],
)
def test_a_rule_decides_which_windows_are_sent(rule, probabilities, expected):
    assert codes(rule, probabilities) == expected


def test_persistence_is_per_class_and_is_not_inherited():
    gate = Gate([Rule(), Rule(persistence=1), Rule(persistence=2)])
    rows = np.eye(3, dtype="f4")[[1, 2, 0, 2, 2, 1]]
    assert gate.push(rows, last=True).tolist() == [1, 0, 0, 2, 2, 1]


@given(st.integers(0, 2**32), st.lists(st.integers(0, 9), min_size=1, max_size=8))
def test_how_many_codes_come_never_depends_on_what_was_heard(seed, lengths):
    rows = np.random.default_rng(seed).dirichlet([0.3] * 3, sum(lengths)).astype("f4")
    rules = [Rule(), Rule(0.6, 0.2), Rule(0.5, 0.3, 2, step_windows=4)]
    gate, pieces, taken = Gate(rules), [], 0
    for length in lengths:
        pieces.append(gate.push(rows[taken : taken + length]))
        taken += length
        assert sum(map(len, pieces)) == max(taken - 1, 0)
    pieces.append(gate.push(rows[:0], last=True))
    assert np.array_equal(np.concatenate(pieces), Gate(rules).push(rows, last=True))


@given(st.integers(0, 2**32))
def test_no_class_has_a_say_in_anothers_windows(seed):
    rng = np.random.default_rng(seed)
    rows = rng.random((40, 32), "f4")
    rules = [
        Rule(*rng.random(2), int(rng.integers(1, 4)), step_windows=int(rng.integers(1, 5)))
        for _ in range(32)
    ]
    sets = Gate(rules).push(rows, last=True)
    for column in (1, 17, 31):
        together = "".join(map(str, sets >> (column - 1) & 1))
        assert together == codes(rules[column], rows[:, column])


def test_the_rule_for_talk_lasts_through_a_pause_and_no_longer():
    rows = np.array([[0, 0.6]] * 2 + [[1, 0.6]] + [[0, 0.6]] * (TALK_WINDOWS + 1), "f4")
    sets = Gate([Rule(), Rule(0.9, 0.7, talk_threshold=0.5)]).push(rows, last=True)
    assert sets.tolist() == [0, 0] + [1] * TALK_WINDOWS + [0, 0]
