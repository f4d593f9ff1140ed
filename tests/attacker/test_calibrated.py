"""A new bundle's thresholds, from scenes like the audit's."""

from dataclasses import replace

from attacker import toys
from tools import tones

from earmuff_attacker.calibration import calibrated
from earmuff_training.recipe import Calibration


def test_each_class_gets_a_rule_for_talk_and_no_threshold_falls(toy_corpus, tmp_path):
    bundle = tones.tone_bundle(tmp_path / "tones")
    unspoken = replace(toy_corpus, speech=())
    assert calibrated(bundle, unspoken, Calibration(), toys.TINY).manifest == bundle.manifest
    rules = calibrated(bundle, toy_corpus, Calibration(), toys.TINY).manifest.rules
    assert list(rules) == ["low", "high"]
    for label, rule in rules.items():
        assert min(rule.threshold, rule.talk_threshold) >= bundle.rule(label).threshold
