"""Attackers that know a class or a room without speech, and look for anything else."""

import numpy as np

from earmuff_attacker.audit.attackers import Attacker
from earmuff_attacker.audit.description import counts, standardised, two_sided, usual
from earmuff_attacker.audit.sample import Sample, Scores


def surprise(train: Sample, test: Sample) -> Scores:
    known, unknown = (counts(s.codes, s.symbols) / s.codes.shape[1] for s in (train, test))
    expected = usual(known, train, test)[test.known]
    return two_sided(np.square(np.sqrt(unknown) - np.sqrt(expected)).sum(axis=1))


def distance(train: Sample, test: Sample) -> Scores:
    known, unknown = standardised(train, test)
    expected = usual(known, train, test)
    spread = (known - expected[train.known])[train.secret == 0].std(axis=0) + 0.01
    return two_sided(np.linalg.norm((unknown - expected[test.known]) / spread, axis=1))


ATTACKERS = (
    Attacker("surprise, informed", surprise, lambda s: s.paired and s.symbols),
    Attacker("distance, informed", distance, lambda s: s.paired and not s.symbols),
)
