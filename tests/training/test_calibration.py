from itertools import chain

import numpy as np
import pytest
from scipy.special import expit, logit

from earmuff.pipeline.gate import Gate, Rule
from earmuff_evaluation.scenes.cases import Case
from earmuff_evaluation.trials import Trial
from earmuff_training.calibration.balance import CONDITIONS, balance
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


def test_balancing_sends_a_sound_about_as_often_in_quiet_as_under_speech():
    peaks, labels = np.random.default_rng(0).normal(2, 2, 200), ["other", "dog", "alarm"]
    trials = {
        condition: [
            Trial(Case(condition, "dog", str(n)), scores, scores > 1, {})
            for n, peak in enumerate(peaks)
            for scores in [np.array([[masking > 0, expit(peak - masking), 0]] * 4, "f4")]
        ]
        for condition, masking in zip(CONDITIONS, (0, 1, 2), strict=True)
    }

    def gaps(rules):
        quiet, *spoken = (
            np.mean([events(rules, trial.scores) > 0 for trial in some]) for some in trials.values()
        )
        return quiet - np.array(spoken)

    before, sounds = [Rule(talk_threshold=0.5, talk_release=0.5)] * 3, [*chain(*trials.values())]
    after = balance(before, labels, [1], sounds, 0.25)
    assert (gaps(before) > (0.1, 0.25)).all()
    assert (np.abs(gaps(after)) <= (0.05, 0.25)).all()
    assert after[2] == before[2]
    assert after[1].talk_threshold == 0.5
    assert logit(after[1].threshold) == pytest.approx(1, abs=0.1)
    assert gaps(balance(before, labels, [1], sounds, 0.08))[1] < 0.1 < gaps(after)[1]
