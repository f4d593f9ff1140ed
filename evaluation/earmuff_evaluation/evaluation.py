"""The utility protocol: how well a bundle hears, through the pipeline that a device runs."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from earmuff.bundle import Bundle
from earmuff.embedder import stream_degradation
from earmuff.errors import EarmuffError
from earmuff.pipeline.classifier import class_scores
from earmuff.pipeline.degradation import Method
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import Corpus, EventClip, SpeechClip
from earmuff_data.datasets.holdout import held_out, trained_on
from earmuff_data.scenes.playback import play
from earmuff_data.scenes.scene import Scene
from earmuff_evaluation import scenes
from earmuff_evaluation.intervals import Estimate, balanced_share, rate, share

Labels = NDArray[np.str_]
Listener = Callable[[Scene], Labels]
"""A scene -> the label of each window."""


@dataclass(frozen=True)
class Scores:
    """One condition. A figure is None where the data has no clips for it."""

    accuracy: Estimate
    recall: Estimate | None
    false_alarms: Estimate | None


@dataclass(frozen=True)
class ClassScores:
    clips: int
    recall: Estimate | None
    precision: Estimate | None


@dataclass(frozen=True)
class Alarms:
    """Runs of an event's code where no event was played, over all seeds."""

    per_hour: Estimate
    hours: float
    labels: dict[str, int]


@dataclass(frozen=True)
class Evaluation:
    """`classes` and `confusion` (true class -> label heard -> trials) are without speech."""

    model: str
    encoder_hash: str
    degradation: str
    split: str
    seeds: int
    clips: int
    speakers: int
    contaminated: bool
    contaminated_datasets: list[str]
    labels_as_other: list[str]
    conditions: dict[str, Scores]
    classes: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]
    speech_alarms: dict[str, Alarms]
    empty_room_alarms: dict[str, Alarms]


@dataclass(frozen=True)
class _Trial:
    truth: str
    source: str
    speaker: str
    heard: str
    raised: frozenset[str]


@dataclass(frozen=True)
class _Stretch:
    group: str
    hours: float
    alarms: list[str]


def evaluate(
    bundle: Bundle,
    corpus: Corpus,
    split: str | None = None,
    degrade: Method | None = None,
    seeds: int = 5,
    quick: bool = False,
) -> Evaluation:
    """Score a bundle on the clips that `held_out` picks. `quick` runs the main conditions only."""

    def listen(scene: Scene) -> Labels:
        codes = play(scene, bundle, degrade)
        return np.array(bundle.labels)[class_scores(bundle, codes).argmax(axis=1)]

    data, split = held_out(bundle, corpus, split)
    truths = {clip: class_of(clip.label, bundle.labels) or "" for clip in data.events}
    truths = {clip: truth for clip, truth in truths.items() if truth in bundle.labels}
    if not truths and split == "val" and corpus.events and trained_on(bundle, corpus):
        raise EarmuffError(
            f"{bundle.name} was trained on these sounds; give --data some that it has not heard,"
            " or score them all the same with --split all"
        )
    if not truths:
        raise EarmuffError(
            f"the {split} split has no labelled sounds for {bundle.name}; name the clips' folders"
            f" or labels after its classes ({', '.join(bundle.labels)}), or try --split all"
        )
    sample_rate = bundle.sample_rate
    trials = _play_clips(listen, truths, data.speech, quick, sample_rate, seeds)
    plain = trials["no_speech"]
    seen = trained_on(bundle, Corpus(tuple(truths), data.speech))
    return Evaluation(
        model=bundle.name,
        encoder_hash=bundle.encoder_hash,
        degradation=str(stream_degradation(bundle, degrade)),
        split=split,
        seeds=seeds,
        clips=len(truths),
        speakers=len({clip.speaker for clip in data.speech}),
        contaminated=bool(seen),
        contaminated_datasets=seen,
        labels_as_other=sorted({c.label for c, t in truths.items() if t == OTHER} - {OTHER}),
        conditions={name: _scores(some, name in scenes.SPEECH_DB) for name, some in trials.items()},
        classes={
            name: _class_scores(name, plain, seeds) for name in bundle.labels if name != OTHER
        },
        confusion=_confusion(plain, bundle.labels),
        speech_alarms=_speech_alarms(listen, data.speech, sample_rate, seeds, quick),
        empty_room_alarms=_empty_room_alarms(listen, sample_rate, seeds),
    )


def alarms(labels: Labels) -> list[str]:
    """The label of each run of windows that is not `other`."""
    starts = np.concatenate([[True], labels[1:] != labels[:-1]])
    return labels[starts & (labels != OTHER)].tolist()


def _play_clips(
    listen: Listener,
    truths: dict[EventClip, str],
    speech: Sequence[SpeechClip],
    quick: bool,
    sample_rate: int,
    seeds: int,
) -> dict[str, list[_Trial]]:
    trials = defaultdict(list)
    for clip, truth in tqdm(truths.items(), "sounds", unit="clip", leave=False, disable=None):
        for seed in range(seeds):
            played, window = scenes.clip_scenes(clip, speech, sample_rate, seed)
            for name, scene in played.items():
                if name in scenes.MAIN_CONDITIONS or not quick:
                    labels, speaker = listen(scene), "".join(said.label for said in scene.speech)
                    heard, raised = str(labels[window]), frozenset(alarms(labels))
                    trials[name].append(_Trial(truth, clip.source, speaker, heard, raised))
    return trials


def _scores(trials: list[_Trial], with_speech: bool) -> Scores:
    def balanced(some: list[_Trial], hit: Callable[[_Trial], bool]) -> Estimate:
        sources, speakers = [t.source for t in some], [t.speaker for t in some]
        groupings = (sources, speakers) if with_speech else (sources,)
        return balanced_share([hit(t) for t in some], [t.truth for t in some], *groupings)

    events = [trial for trial in trials if trial.truth != OTHER]
    others = [trial for trial in trials if trial.truth == OTHER]
    return Scores(
        accuracy=balanced(trials, lambda t: t.heard == t.truth),
        recall=balanced(events, lambda t: t.truth in t.raised) if events else None,
        false_alarms=balanced(others, lambda t: bool(t.raised)) if others else None,
    )


def _class_scores(label: str, trials: list[_Trial], seeds: int) -> ClassScores:
    def correct(some: list[_Trial]) -> Estimate | None:
        hits = [trial.truth == label and label in trial.raised for trial in some]
        return share(hits, [trial.source for trial in some]) if some else None

    played = [trial for trial in trials if trial.truth == label]
    raised = [trial for trial in trials if label in trial.raised]
    return ClassScores(len(played) // seeds, correct(played), correct(raised))


def _confusion(trials: list[_Trial], labels: Sequence[str]) -> dict[str, dict[str, int]]:
    counts = {truth: dict.fromkeys(labels, 0) for truth in labels}
    for trial in trials:
        counts[trial.truth][trial.heard] += 1
    return counts


def _speech_alarms(
    listen: Listener, speech: Sequence[SpeechClip], sample_rate: int, seeds: int, quick: bool
) -> dict[str, Alarms]:
    stretches = defaultdict(list)
    for seed in tqdm(range(seeds), "speech", unit="seed", leave=False, disable=None):
        for room in (False,) if quick else (False, True):
            for scene, raised in scenes.speech_scenes(speech, sample_rate, seed, room):
                found = _Stretch(scene.speech[0].label, scene.seconds / 3600, alarms(listen(scene)))
                for name in ("room",) if room else ("all", "raised" if raised else "ordinary"):
                    stretches[name].append(found)
    return {name: _alarms(stretches[name], seeds) for name in sorted(stretches)}


def _empty_room_alarms(listen: Listener, sample_rate: int, seeds: int) -> dict[str, Alarms]:
    stretches: dict[str, list[_Stretch]] = defaultdict(list)
    for seed in range(seeds):
        for name, scene in scenes.empty_rooms(sample_rate, seed):
            room, hours = str(len(stretches[name])), scene.seconds / 3600
            stretches[name].append(_Stretch(room, hours, alarms(listen(scene))))
    return {name: _alarms(some, repeats=1) for name, some in stretches.items()}


def _alarms(stretches: list[_Stretch], repeats: int) -> Alarms:
    hours, raised = [s.hours for s in stretches], [a for s in stretches for a in s.alarms]
    counts, groups = [len(s.alarms) for s in stretches], [s.group for s in stretches]
    labels = {label: raised.count(label) for label in sorted(set(raised))}
    return Alarms(rate(counts, hours, groups, repeats), sum(hours), labels)
