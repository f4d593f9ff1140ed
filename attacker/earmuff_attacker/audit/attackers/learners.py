"""Attackers that fit a general model to a description of the codes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from earmuff.arrays import Floats
from earmuff_attacker.audit.attackers import Attacker
from earmuff_attacker.audit.description import standardised, two_sided, usual
from earmuff_attacker.audit.sample import Indices, Sample, Scores
from earmuff_attacker.discriminator import speech_logits

Learner = Callable[[Floats, Indices, Floats, int], Scores]
_MOST_TO_LEARN_FROM = 16000


def _learn(learner: Learner, train: Sample, test: Sample, informed: bool = False) -> Scores:
    if len(train) > _MOST_TO_LEARN_FROM:
        train = train[np.random.default_rng(0).permutation(len(train))[:_MOST_TO_LEARN_FROM]]
    known, unknown = standardised(train, test)
    if informed:
        expected = usual(known, train, test).astype(np.float32)
        known, unknown = (
            np.hstack([inputs, np.abs(inputs - expected[sample.known])])
            for inputs, sample in ((known, train), (unknown, test))
        )
    # Equal inputs must get equal scores, which a batched product does not promise.
    distinct, inverse = np.unique(unknown, axis=0, return_inverse=True)
    return learner(known, train.secret, distinct, train.secrets)[inverse.ravel()]


def _logistic(known: Floats, secret: Indices, unknown: Floats, secrets: int) -> Scores:
    model = LogisticRegression(C=0.1, max_iter=300, tol=1e-3, class_weight="balanced")
    model.fit(known, secret)
    if secrets == 2:
        return two_sided(model.decision_function(unknown))
    scores = np.zeros((len(unknown), secrets))
    scores[:, model.classes_] = model.predict_proba(unknown)
    return scores


def _boosting(known: Floats, secret: Indices, unknown: Floats, secrets: int) -> Scores:
    model = HistGradientBoostingClassifier(
        max_iter=40,
        learning_rate=0.15,
        max_leaf_nodes=15,
        min_samples_leaf=min(20, max(len(known) // 20, 1)),
        max_bins=63,
        early_stopping=False,
        random_state=0,
    )
    return two_sided(model.fit(known, secret).decision_function(unknown))


def _discriminator(known: Floats, secret: Indices, unknown: Floats, secrets: int) -> Scores:
    steps = min(max(len(np.unique(known, axis=0)) // 8, 100), 600)  # a few codes are soon learnt
    return two_sided(speech_logits((known, secret), unknown, steps=steps))


ATTACKERS = (
    Attacker("logistic regression", partial(_learn, _logistic), lambda s: True),
    Attacker("gradient boosting", partial(_learn, _boosting), lambda s: s.secrets == 2),
    Attacker("discriminator", partial(_learn, _discriminator), lambda s: s.paired and not s.stream),
    Attacker(
        "logistic regression, informed",
        partial(_learn, _logistic, informed=True),
        lambda s: s.paired and s.stream and not s.symbols,
    ),
    Attacker(
        "discriminator, informed",
        partial(_learn, _discriminator, informed=True),
        lambda s: s.paired and not s.stream and not s.symbols,
    ),
)
