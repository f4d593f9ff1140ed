"""A device brings its classes as data, which the cloud checks and keeps to that device."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmuff.bundle import load_bundle
from earmuff.errors import EarmuffError
from earmuff.table import encode_table
from earmuff_cloud.ingest.models import Model
from earmuff_cloud.ingest.tables import BroughtModel, BroughtModels

HOME = load_bundle("home")
FORMAT_1 = load_bundle(Path(__file__).parents[1] / "released/bundle")
MODELS = [
    (Model(one, "home"), BroughtModel(encode_table(one), one.encoder_hash))
    for one in (HOME, FORMAT_1)
]
GOOD = json.loads(encode_table(HOME))


def outcome(model, code):
    try:
        return {label: round(score, 4) for label, score in model.classify(code).items()}
    except EarmuffError as error:
        return str(error)


@given(st.integers(0, 15) | st.integers(0, 2**14), st.sampled_from([1, 4]))
def test_a_table_reads_every_code_as_the_classifier_does(number, size):
    code = (number % 256**size).to_bytes(size, "little")
    for served, brought in MODELS:
        assert outcome(brought, code) == outcome(served, code)


@pytest.mark.parametrize(
    "change",
    [
        *({"rows": [[label, 1, 2]]} for label in ["<b>", "a/#", "=1", "", "other", "x" * 65]),
        {"rows": []},
        {"rows": [["bell", 1, 2]] * 2},
        {"rows": [[f"class_{number}", 1, 2] for number in range(32)]},
        {"rows": [["bell", 2, 2]]},
        {"rows": [["bell", 1, 10**6]]},
        {"name": "../home"},
        {"audit": {"status": "passed", "headline": "a\nb"}},
        {"padding": "x" * 5000},
    ],
)
def test_a_bad_table_is_refused(change):
    with pytest.raises(EarmuffError, match="table"):
        BroughtModel(json.dumps(GOOD | change).encode(), "")


def test_tables_under_one_hash_stay_apart_and_few_are_kept():
    brought = BroughtModels()
    tables = (json.dumps(GOOD | {"rows": [[f"c{n}", 1, 2]], "sets": True}) for n in range(300))
    models = [brought.admit(table.encode(), "same") for table in tables]
    assert [list(m.classify(b"\1\0\0\0")) for m in models] == [[f"c{n}"] for n in range(300)]
    assert len({model.name for model in models} - {"home"}) == 300
    assert list(brought.latest.values()) == models[-256:]
