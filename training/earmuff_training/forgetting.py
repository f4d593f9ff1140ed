"""What fine-tuning did to the classes that a bundle already had."""

from collections import defaultdict

import numpy as np

from earmuff.bundle import ENCODER, MANIFEST, Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import heard
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.scenes.playback import play
from earmuff_data.scenes.scene import Scene, Sound, generator
from earmuff_evaluation.scenes import signals
from earmuff_evaluation.scenes.alarms import ALARM
from earmuff_evaluation.scenes.clips import faint_noise
from earmuff_evaluation.trials import clip_trials
from earmuff_training.recall import Recall

_MOST_CLIPS = 40
_WELL = 0.25  # of its windows; an alarm that was barely heard may go by chance
_PITCHES_HZ = range(2000, 4001, 200)


def old_recalls(parent: Bundle, bundle: Bundle, corpus: Corpus) -> dict[str, Recall]:
    """On the `val` clips of the parent's classes, and for `alarm` on the standard signals too.

    A bundle that no longer hears one of those signals is refused, and made unusable.
    """
    clips, hits = defaultdict(list), defaultdict(list)
    for clip in corpus.split("val").events:
        clips[class_of(clip.label, parent.labels)].append(clip)
    some = [clips[label][:: len(clips[label]) // _MOST_CLIPS + 1] for label in parent.labels[1:]]
    chosen = Corpus(tuple(clip for own in some for clip in own), ())
    trials = (clip_trials(one, chosen, conditions=["no_speech"]) for one in (parent, bundle))
    for before, after in zip(*trials, strict=True):
        label = before.case.label
        hits[label].append((label in before.events, label in after.events))
    if ALARM in parent.labels and ALARM in bundle.labels:
        alarms = {
            name: (_alarm_share(parent, scene), _alarm_share(bundle, scene))
            for name, scene in standard_alarms(parent.sample_rate).items()
        }
        if lost := [name for name, (was, now) in alarms.items() if was > _WELL and not now]:
            for name in (MANIFEST, ENCODER):
                (bundle.path / name).unlink()
            raise EarmuffError(
                f"refused: {parent.name} hears these smoke alarms, and the new model does not:"
                f" {', '.join(lost)}. Leave out sounds that are like an alarm, and add them with"
                " `earmuff teach`, which changes no built-in class"
            )
        hits[ALARM] += [(was > 0, now > 0) for was, now in alarms.values()]
    return {label: Recall.of(hits[label]) for label in parent.labels if hits[label]}


def standard_alarms(rate: int, seed: int = 0) -> dict[str, Scene]:
    """Each standard signal, and the three pulses of ISO 8201 at every pitch of a sounder."""
    rng, time = generator(seed, ALARM), np.arange(signals.SECONDS * rate) / rate
    waves = {name: signals.synthesise(name, rate, rng) for name in signals.SIGNALS}
    pulses = (time % 4 < 3) * np.clip(np.minimum(time % 1, 0.5 - time % 1) / 0.003, 0, 1)
    for hz in _PITCHES_HZ:
        waves[f"t3 at {hz} Hz"] = (2 * pulses * np.sin(2 * np.pi * hz * time)).astype(np.float32)
    noise = faint_noise(-25, rate, rng)
    return {
        name: Scene(rate, signals.SECONDS + 2, [Sound(wave, 1.2, -25)], noise=noise)
        for name, wave in waves.items()
    }


def _alarm_share(bundle: Bundle, scene: Scene) -> float:
    return float(heard(bundle, play(scene, bundle))[:, bundle.labels.index(ALARM)].mean())
