"""The figures in the README and the docs are those of the shipped bundles' own files."""

import json
import re
from pathlib import Path

import pytest

from earmuff.bundle import load_bundle
from earmuff.pipeline.classifier import code_names
from earmuff.verdict import SPANS, offered_levels

ROOT, HOME = Path(__file__).parents[2], load_bundle("home")
ROWS = {
    "recall": "conditions no_speech recall",
    "recall in measured rooms": "conditions measured_room recall",
    "recall under speech as loud": "conditions speech_0_db recall",
    "recall at equal false alarms": "fixed_rate recall no_speech",
    "the same in measured rooms": "fixed_rate recall measured_room",
    "the same under speech as loud": "fixed_rate recall speech_0_db",
    "false events an hour on households and crowds": (
        "false_events households_and_crowds_but_beep per_hour"
    ),
    "on music": "false_events music per_hour",
    "on talk": "false_events talk per_hour",
    "on talk in measured rooms": "false_events talk_in_measured_rooms per_hour",
    "false alarms, glass or gun shots": "false_events urgent per_hour",
    "smoke alarms heard within 8 s": "smoke_alarms all within_8_s",
    "a smoke alarm and another class, both named": "two_sounds all both_named",
    **{f"`{label}`": f"classes {label} recall" for label in HOME.labels[1:]},
}


def read(bundle, name):
    content = json.loads((bundle.path / f"{name}.json").read_text())
    assert content["encoder_hash"] == bundle.encoder_hash
    return content


def first_table(page):
    lines = re.search(r"(^\|.*\n)+", (ROOT / page).read_text(), re.M)[0].splitlines()
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines if "---" not in line]


def hearing(title, column):
    figure = read(HOME, "evaluation-test" if "test" in column else "evaluation-strangers")
    figure = figure["peer"] if "YAMNet" in column else figure
    for key in ROWS[title].split():
        figure = figure[key]
    return f"{figure['value']:.{1 if 'per_hour' in ROWS[title] else 2}f}" if figure else ""


def leaks(bundle):
    """The worse of the bundle's own runs, by each row's title and span."""
    return {
        (row["title"], SPANS[row["span"]]): max(
            (leak for run, leak in row["runs"].items() if run != "control"), key=lambda r: r["auc"]
        )
        for row in read(bundle, "audit")["rows"]
    }


@pytest.mark.parametrize("page", ["README.md", "docs/model-card.md"])
def test_hearing(page):
    (_, *columns), *rows = first_table(page)
    assert len(rows) > 5
    assert rows == [[title, *(hearing(title, column) for column in columns)] for title, *_ in rows]


def test_privacy():
    measured, (_, *rows) = leaks(HOME), first_table("docs/privacy.md")
    for title, span, given in rows:
        auc, low, high = (f"{100 * measured[title, span][k]:.0f}" for k in ("auc", "low", "high"))
        assert given == f"{auc} ({low} to {high})"
    worst = max(measured, key=lambda row: measured[row]["auc"])
    assert tuple(rows[0][:2]) == worst
    readme = " ".join((ROOT / "README.md").read_text().split())
    assert f"at worst {100 * measured[worst]['auc']:.0f} times in 100" in readme
    assert f"ten minutes it is {100 * measured[worst[0], 'ten minutes']['auc']:.0f}," in readme


def test_the_sensitivities_are_those_that_the_audit_offers():
    page = " ".join((ROOT / "docs/device.md").read_text().split())
    named = re.findall(r"`(\w+)`", page.partition("and `high` for ")[2].partition(".")[0])
    assert named == offered_levels(HOME)["high"]


def test_the_models_are_the_ones_described():
    assert HOME.encoder_hash[:12] in (ROOT / "docs/model-card.md").read_text()
    bundle, page = load_bundle("open"), (ROOT / "docs/open.md").read_text()
    quiet = [
        leak for (title, _), leak in leaks(bundle).items() if title == "speech in a quiet room"
    ]
    assert ", ".join(f"{100 * leak['auc']:.0f}" for leak in quiet[:3]) in page
    assert f"one of {len(code_names(bundle))} " in page
