"""The device's choice of tokens, and the context in which the cloud reads them."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from earmuff.bundle import load_bundle
from earmuff.pipeline.classifier import CONTEXT_WINDOWS, Context, class_scores, code_names
from earmuff.pipeline.gate import Rule
from earmuff.pipeline.tokens import Codebook, TokenGate

CODEBOOK = Codebook(("dog", "like_dog", "like_keys"), (Rule(threshold=0.9),), level=0.8, doubt=0.2)
# Speech, the dog's own head, any sound, and the two guesses.
ROWS = {
    ".": [0, 0, 0.1, 0, 0],
    "s": [1, 0.1, 0.7, 0.4, 0.3],
    "D": [0, 0.95, 1, 1, 0],
    "?": [0, 0.5, 1, 1, 0],
    "d": [0, 0.1, 1, 1, 0],
    "k": [0, 0.3, 1, 0, 1],
}
cuts = st.lists(st.integers(0, 30), max_size=6).map(sorted)


def tokens(heard):
    scores = np.float32([ROWS[letter] for letter in heard])
    return "".join(map(str, TokenGate(CODEBOOK).push(scores, last=True)))


def test_a_class_needs_its_rule_and_a_guess_needs_a_sound():
    assert tokens(".sss..") == "000000"
    assert tokens("..DD..") == "001100"
    assert tokens("..??..") == "000000"
    assert tokens("..dd..") == "022200"
    assert tokens("..kk..") == "033300"


def test_one_window_does_not_turn_a_guess():
    assert tokens("kkkdkkk") == "3333333"


@given(st.text("".join(ROWS), min_size=1, max_size=30), cuts)
def test_blocks_change_no_token(heard, cuts):
    gate, scores = TokenGate(CODEBOOK), np.float32([ROWS[letter] for letter in heard])
    *blocks, last = np.split(scores, cuts)
    sent = np.concatenate([*map(gate.push, blocks), gate.push(last, last=True)])
    assert "".join(map(str, sent)) == tokens(heard)


@given(st.lists(st.integers(0, 63), max_size=30), cuts)
def test_the_context_is_the_tokens_before_and_null_is_never_an_event(sent, cuts):
    bundle, sent = load_bundle("open"), np.uint8(sent)
    context, padded = Context(bundle), [0] * (CONTEXT_WINDOWS - 1) + sent.tolist()
    rows = np.concatenate([context.push(block) for block in np.split(sent, cuts)])
    assert rows.tolist() == [padded[i : i + CONTEXT_WINDOWS] for i in range(len(sent))]
    assert not class_scores(bundle, rows)[sent == 0].argmax(axis=1).any()
    assert len(code_names(bundle)) >= 64
