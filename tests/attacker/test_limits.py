"""The limits tell a model that keeps them from one that does not, on false alarms of known rate."""

from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from earmuff_attacker.audit import judgement, rates
from earmuff_attacker.audit.measure import attack
from earmuff_attacker.audit.playback import Observation
from earmuff_attacker.audit.protocol import FULL, QUICK, Limit
from earmuff_attacker.audit.sample import gather
from earmuff_attacker.audit.scenes.quiet import QUIET
from earmuff_attacker.audit.speakers import Household
from earmuff_attacker.audit.trial import Mark
from earmuff_data.datasets.corpus import SpeechClip

WINDOWS = range(1200)


def observed(rng, events_an_hour, family=None, households=40, seconds=360):
    """A full audit's quiet scenes. Households differ in rate, and a quarter may be a `family`."""
    factors, seen = rng.gamma(2, size=households), []
    for scene in range(FULL.minutes):
        number = scene % households
        dataset = "family" if family and number % 4 == 0 else "adults"
        rate = (
            (family if dataset == "family" else events_an_hour) * factors[number] / factors.mean()
        )
        clips = [SpeechClip(Path(), dataset, str(number), "val")]
        household, room = Household(str(number), clips, seconds), str(scene // 12)
        mark = Mark("quiet", WINDOWS, [], number % 3, str(number), room, room, household=household)
        empty, spoken = np.zeros((2, len(WINDOWS)), np.uint32)
        for start in rng.integers(1190, size=rng.poisson(rate / 6)):
            spoken[start : start + 3] |= rng.choice(np.uint32([1, 1, 1, 2]))
        seen.append(Observation(mark, (empty, spoken)))
    return seen


def talk(seen, bundle):
    return list(rates.talk_events(QUIET, rates.count_talk({"on": seen}, bundle), bundle.labels))


def ten_minutes(seen):
    with threadpool_limits(1):
        leak = attack(gather(seen, QUIET, "10_minutes", 1000), QUICK, "10_minutes")["10_minutes"]
    return judgement.status([(leak.auc, leak.low, leak.high)], QUIET.limits["10_minutes"], 0.5)


@pytest.mark.parametrize(("households", "seconds"), [(40, 360), (20, 200), (7, 480)])
def test_half_the_limit_passes_reliably_and_twice_the_limit_does_not(deaf, households, seconds):
    """With as much speech as 4 hours, an hour, and the starter data's `val`."""
    rng = np.random.default_rng(0)
    good, bad = (
        [talk(observed(rng, rate, None, households, seconds), deaf)[0].status for _ in range(10)]
        for rate in (0.5, 2)
    )
    assert good.count("kept") >= 9 and "kept" not in bad


def test_the_best_attacker_over_ten_minutes_does_not_fail_a_good_model_by_chance():
    rng = np.random.default_rng(1)
    assert [ten_minutes(observed(rng, 0.5)) for _ in range(5)] == ["kept"] * 5
    assert ten_minutes(observed(rng, 4)) == "exceeded"


def test_a_hard_dataset_shows_apart_with_its_own_limit(deaf):
    rng = np.random.default_rng(2)
    rest, family, adults = talk(observed(rng, 0.3, family=20), deaf)
    assert (rest.voices, rest.limit, rest.status) == ("all but family", 1, "kept")
    assert (family.voices, family.limit, family.status) == ("family", 3, "exceeded")
    assert family.runs["on"].low < 20 < family.runs["on"].high and adults.worst == rest.worst
    assert family.classes["low"] == pytest.approx(0.75, abs=0.15)
    assert judgement.failures([], [rest, family, adults])[0].startswith(f"{QUIET.title}, family")


def test_a_few_minutes_of_speech_are_inconclusive_however_often_they_are_played(deaf):
    (row,) = talk(observed(np.random.default_rng(3), 0, seconds=10), deaf)
    assert row.worst == 0 and row.status == "inconclusive" and row.fails


def test_events_are_counted_as_the_cloud_joins_them_and_not_where_the_twin_has_them(deaf):
    seen = observed(np.random.default_rng(4), 0)[:1]
    empty, spoken = seen[0].codes
    spoken[[10, 13, 17]], spoken[100:110], empty[100:110] = 1, 3, 1
    assert rates.count_talk({"on": seen}, deaf)[0].events["on"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("figure", "status"),
    [
        ((0.58, 0.53, 0.66), "kept"),
        ((0.55, 0.50, 0.67), "inconclusive"),
        ((0.59, 0.55, 0.63), "inconclusive"),
        ((0.62, 0.59, 0.65), "exceeded"),
    ],
)
def test_the_worse_run_and_its_interval_decide(figure, status):
    assert judgement.status([(0.5, 0.5, 0.51), figure], Limit(0.58), chance=0.5) == status
