import numpy as np

from earmuff.pipeline.gate import Gate, Rule
from earmuff_training.calibration.budgets import Budget, tighten

RULES = [Rule()] * 3


def blips(column, *peaks):
    scores = np.zeros((100 * len(peaks), 3), "f4")
    scores[50::100, column] = peaks
    return scores


def events(rules, *recordings):
    return sum(np.count_nonzero(Gate(rules).push(scores, last=True)) for scores in recordings)


def test_only_the_class_that_is_set_off_is_raised_and_no_further_than_needed():
    talk = blips(1, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
    rules = tighten(RULES, [Budget([talk], 2, [1, 2])], [[]] * 3)
    assert rules[2] == Rule()
    assert 1 <= events(rules, talk) <= 2
    assert 0.7 < tighten(RULES, [Budget([talk], 2, [1, 2], 0.75)], [[]] * 3)[1].threshold <= 0.75
    assert tighten(RULES, [Budget([talk], 2, [2])], [[]] * 3) == RULES


def test_the_class_that_loses_least_recall_pays():
    talk = [blips(column, 0.9, 0.9, 0.9) for column in (1, 2)]
    positives = [[], [blips(1, 0.9)] * 50, [blips(2, 0.9999)] * 50]
    rules = tighten(RULES, [Budget(talk, 3.5, [1, 2])], positives)
    assert [events(rules, scores) for scores in talk] == [3, 0]


def test_a_blip_shorter_than_the_persistence_costs_nothing():
    rules = [Rule(persistence=2)] * 3
    assert tighten(rules, [Budget([blips(1, 0.9, 0.9, 0.9)], 1, [1])], [[]] * 3) == rules
