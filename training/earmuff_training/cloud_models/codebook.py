"""Makes an encoder of tokens from a private one: a head on its hidden vectors names each sound."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import onnx
from sklearn.linear_model import LogisticRegression

from earmuff.arrays import Floats
from earmuff.bundle import ENCODER, Bundle
from earmuff.pipeline.runtime import open_session
from earmuff.pipeline.tokens import Codebook
from earmuff_training.cloud_models.examples import TALK, Played
from earmuff_training.cloud_models.graphs import small_model

_TALK_SHARE, _LEAST_LEVEL = 0.012, 0.5
_KIND_WEIGHT, _NULL_KINDS, _MOST_WINDOWS = 30, 10, 20000
_HEAD = """tokens (float[rows, n] heads, float[rows, dim] vectors) => (float[rows, {}] scores) {{
    logits = Gemm<transB = 1>(vectors, weight, bias)
    chances = Softmax(logits)
    both = Concat<axis = 1>(heads, chances)
    scores = MatMul(both, merge)
}}"""


class Head:
    """The parent's outputs and hidden vectors -> the scores that a codebook reads.

    `guesses` begin with the parent's classes. Whatever else was played is the null token's. Each
    kind weighs the same, however rare the parent took it to be.
    """

    def __init__(self, parent: Bundle, guesses: Sequence[str], played: Sequence[Played]) -> None:
        self._parent, self._guesses = parent, guesses
        numbers = {name: number for number, name in enumerate(guesses)}
        kinds = [one for one in played if one.label in numbers or one.label == TALK]
        inputs = np.concatenate([one.hidden[one.roles == 1] for one in kinds])
        truth = np.concatenate([[numbers.get(k.label, -1)] * (k.roles == 1).sum() for k in kinds])
        step = len(truth) // _MOST_WINDOWS + 1
        weights = {n: _KIND_WEIGHT / count for n, count in Counter(truth[::step].tolist()).items()}
        weights[-1] *= _NULL_KINDS
        model = LogisticRegression(class_weight=weights, max_iter=300)
        model.fit(inputs[::step], truth[::step])
        heads, found = len(parent.manifest.built_in), model.classes_[:, None]
        own = np.eye(heads, len(guesses), -1)  # a class's own head hears it best under speech
        merge = np.block(
            [
                [np.eye(heads), np.zeros((heads, 1)), own],
                [np.zeros((len(found), heads)), found >= 0, found == np.arange(len(guesses))],
            ]
        )
        constants = {"weight": model.coef_, "bias": model.intercept_, "merge": merge}
        self._model = small_model(_HEAD.format(merge.shape[1]), constants)
        self._session = open_session(self._model.SerializeToString())

    def scores(self, one: Played) -> Floats:
        heads = one.outputs[:, : len(self._parent.manifest.built_in)]
        return self._session.run(None, {"heads": heads, "vectors": one.hidden})[0]

    def codebook(self, talk: Sequence[Played]) -> Codebook:
        """Its level is what the score of any sound reaches in `_TALK_SHARE` of this talk."""
        manifest, scores = self._parent.manifest, np.concatenate([*map(self.scores, talk)])
        classes = manifest.built_in[1:]
        level = max(float(np.quantile(scores[:, len(classes) + 1], 1 - _TALK_SHARE)), _LEAST_LEVEL)
        sounds = (*classes, *(f"like_{name}" for name in self._guesses))
        return Codebook(sounds, tuple(map(manifest.rule, classes)), round(level, 4))

    def encoder(self) -> bytes:
        """The parent's ONNX file, with this head."""
        trunk = onnx.load_from_string(self._parent.read(ENCODER))
        first, *states, hidden = (output.name for output in trunk.graph.output)
        self._model.ir_version, links = trunk.ir_version, [(first, "heads"), (hidden, "vectors")]
        joined = onnx.compose.merge_models(trunk, self._model, links, prefix2="token_")
        joined.graph.output.sort(key=lambda output: output.name in states)
        return joined.SerializeToString()
