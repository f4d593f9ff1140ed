"""The modules that both ends share, and the generated code."""

import runpy
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmuff_protos.address import Address, parse_address
from earmuff_protos.enrollment import decode_enrollment, encode_enrollment
from earmuff_protos.metadata import check_name
from earmuff_protos.v1.enrollment_pb2 import Enrollment

PROTOS = Path(__file__).parents[2] / "protos"


def test_generated_code_is_current(tmp_path):
    runpy.run_path(str(PROTOS / "generate.py"))["generate"](tmp_path)
    fresh, kept = (
        {
            path.relative_to(root): path.read_text()
            for path in root.rglob("*_pb2*.py*")
            if path.suffix != ".pyc"
        }
        for root in (tmp_path, PROTOS)
    )
    assert fresh
    assert kept == fresh, "run: python protos/generate.py"


@pytest.mark.parametrize(
    ("text", "address", "loopback"),
    [
        ("127.0.0.1:1", ("127.0.0.1", 1), True),
        (" LocalHost ", ("localhost", 50051), True),
        ("[::1]:0", ("::1", 0), True),
        ("0.0.0.0:5", ("0.0.0.0", 5), False),
        ("[::]:5", ("::", 5), False),
        ("localhost.example:5", ("localhost.example", 5), False),
        ("127.0.0.1.example:5", ("127.0.0.1.example", 5), False),
    ],
)
def test_addresses(text, address, loopback):
    parsed = parse_address(text)
    assert (parsed, parsed.is_loopback) == (Address(*address), loopback)
    assert parse_address(str(parsed)) == parsed


@pytest.mark.parametrize("text", ["", ":5", "a:b", "a:65536", "::1", "http://a:1", "a b:1"])
def test_bad_addresses(text):
    with pytest.raises(ValueError, match="HOST:PORT"):
        parse_address(text)


@pytest.mark.parametrize(
    "name", ["pi-4.local", "Baby's room (2)", "Küche", "台所", "रसोई", "x" * 64]
)
def test_names_that_people_choose(name):
    assert check_name(name) == name


def test_a_name_has_one_spelling():
    assert check_name("Ku\u0308che") == "K\u00fcche"


@pytest.mark.parametrize("name", ["", "x" * 65, "-a", "a ", "a\n", "a\0", "a\x1b[2J", "a\u202eb"])
def test_bad_names(name):
    with pytest.raises(ValueError, match="name"):
        check_name(name)


@given(st.text(min_size=1), st.binary(min_size=1), st.data())
def test_an_enrolment_survives_wrapping_but_not_cutting(device, authority, data):
    enrollment = Enrollment(device=device, cloud="c:1", credential="secret", authority=authority)
    line = encode_enrollment(enrollment)
    cut = data.draw(st.integers(0, len(line) - 1))
    assert decode_enrollment(f"\ufeff{line[:cut]}\r\n {line[cut:]}\n") == enrollment
    with pytest.raises(ValueError, match="earmuff enroll"):
        decode_enrollment(line[:cut])
