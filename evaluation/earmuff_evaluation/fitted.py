"""Lets anyone's encoder be evaluated, by fitting a linear classifier to its embeddings."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from earmuff.arrays import Floats
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Degrade
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.outside import Outside
from earmuff_data.scenes.playback import encode
from earmuff_data.scenes.scene import Scene
from earmuff_evaluation.listeners import Listener, Named
from earmuff_evaluation.scenes.cases import Material
from earmuff_evaluation.scenes.clips import clip_jobs
from earmuff_evaluation.trials import run_jobs

_MOST_CLIPS, _MOST_OTHERS = 100, 800
_CONDITIONS = ("no_speech", "speech_-5_db")


class _Raw(Listener):
    """Its scores are the embeddings, and it names nothing."""

    def hear(self, scene: Scene) -> tuple[Floats, Named]:
        embeddings = encode(scene, self._bundle, self._degrade)
        return embeddings, np.zeros((len(embeddings), 0), bool)


class Fitted(_Raw):
    """It learns each clip's loudest second, and as `other` the room before it. Half of the weight
    is `other`'s, and the classes share the rest. A window is its likeliest class.
    """

    def __init__(self, encoder: Outside, degrade: Degrade, training: Corpus) -> None:
        super().__init__(encoder, degrade)
        labels, clips = self.labels, []
        for label in labels:
            own = [clip for clip in training.events if class_of(clip.label, labels) == label]
            clips += own[:: len(own) // (_MOST_OTHERS if label == OTHER else _MOST_CLIPS) + 1]
        material = Material(Corpus(tuple(clips), training.speech), labels, encoder.sample_rate)
        if not {*material.classes.values()} - {OTHER}:
            raise EarmuffError(
                "the train split has no sounds to fit a classifier on; name the clips' folders or"
                f" labels after some of {', '.join(labels[1:])}"
            )
        trials = run_jobs(clip_jobs(material, 0, _CONDITIONS), _Raw(encoder, degrade), "fitting")
        inputs = [t.scores[[0, round(t.case.moment / HOP_SECONDS) - 1]] for t in trials]
        truth = np.ravel([[0, labels.index(trial.case.label)] for trial in trials])
        counts = np.bincount(truth)
        classes = np.flatnonzero(counts)[1:].tolist()
        weights = {0: 1} | {c: counts[0] / counts[c] / len(classes) for c in classes}
        learner = LogisticRegression(C=0.1, max_iter=1000, class_weight=weights)
        self._head = make_pipeline(StandardScaler(), learner).fit(np.concatenate(inputs), truth)

    def hear(self, scene: Scene) -> tuple[Floats, Named]:
        embeddings = super().hear(scene)[0]
        scores = np.zeros((len(embeddings), len(self.labels)), np.float32)
        scores[:, self._head.classes_] = self._head.predict_proba(embeddings)
        return scores, scores.argmax(axis=1)[:, None] == np.arange(len(self.labels))
