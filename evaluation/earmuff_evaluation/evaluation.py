"""The utility protocol: how well a bundle hears, through the pipeline that a device runs."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from earmuff.bundle import Bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.degradation import Degrade
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.corpus import Corpus
from earmuff_data.datasets.holdout import held_out, trained_on
from earmuff_data.outside import Outside
from earmuff_evaluation.figures import alarms, false_events
from earmuff_evaluation.figures.clips import (
    ClassScores,
    Scores,
    class_scores,
    condition_scores,
    confusion,
)
from earmuff_evaluation.figures.false_events import FalseEvents
from earmuff_evaluation.figures.fixed_rate import FixedRate, fixed_rate
from earmuff_evaluation.fitted import Fitted
from earmuff_evaluation.listeners import Listener, Yamnet
from earmuff_evaluation.scenes.alarms import ALARM, alarm_jobs
from earmuff_evaluation.scenes.backgrounds import background_jobs, empty_rooms
from earmuff_evaluation.scenes.cases import Job, Material
from earmuff_evaluation.scenes.clips import MAIN_CONDITIONS, clip_jobs
from earmuff_evaluation.trials import Trial, run_jobs


@dataclass(frozen=True)
class Evaluation:
    """docs/evaluation.md describes each field."""

    model: str
    encoder_hash: str
    degradation: str
    split: str
    seeds: int
    clips: int
    speakers: int
    rooms: int
    labels_as_other: list[str]
    fixed_rate: FixedRate | None
    false_events: dict[str, FalseEvents]
    smoke_alarms: dict[str, alarms.Detection]
    two_sounds: dict[str, alarms.Pairs]
    conditions: dict[str, Scores]
    classes: dict[str, ClassScores]
    confusion: dict[str, dict[str, int]]
    speech_alarms: dict[str, FalseEvents]
    empty_room_alarms: dict[str, FalseEvents]
    contaminated: bool = False
    contaminated_datasets: Sequence[str] = ()
    peer: "Evaluation | None" = None


def evaluate(
    bundle: Bundle,
    corpus: Corpus,
    split: str | None = None,
    degrade: Degrade = None,
    seeds: int = 5,
    quick: bool = False,
    peer: Path | None = None,
) -> Evaluation:
    """Score a bundle on the clips that `held_out` picks, and YAMNet too if `peer` is its file."""
    if isinstance(bundle, Outside) and (split := split or "val") == "all":
        raise EarmuffError("an encoder's classifier is fitted on train; give --split val or test")
    data, split = held_out(bundle, corpus, split)
    # Measured rooms are scarce, so every split is played in all that training leaves alone.
    data = replace(data, responses=corpus.split("val", "test").responses)
    material = Material(data, bundle.labels, bundle.sample_rate)
    if not material.classes and split == "val" and corpus.events and trained_on(bundle, corpus):
        raise EarmuffError(
            f"{bundle.name} was trained on these sounds; give --data some that it has not heard,"
            " or score them all the same with --split all"
        )
    if not material.classes:
        raise EarmuffError(
            f"the {split} split has no labelled sounds for {bundle.name}; name the clips' folders"
            f" or labels after its classes ({', '.join(bundle.labels)}), or try --split all"
        )
    yamnet = Yamnet(bundle, peer) if peer else None
    listener = (
        Fitted(bundle, degrade, corpus.split("train"))
        if isinstance(bundle, Outside)
        else Listener(bundle, degrade)
    )
    seen = trained_on(bundle, Corpus(tuple(material.classes), data.speech))
    return replace(
        _measure(listener, material, split, seeds, quick),
        contaminated=bool(seen),
        contaminated_datasets=seen,
        peer=_measure(yamnet, material, split, seeds, quick) if yamnet else None,
    )


def _measure(
    listener: Listener, material: Material, split: str, seeds: int, quick: bool
) -> Evaluation:
    def play(title: str, jobs: Callable[[int], Iterable[Job]]) -> list[Trial]:
        return run_jobs((job for seed in range(seeds) for job in jobs(seed)), listener, title)

    labels, wanted = listener.labels, MAIN_CONDITIONS if quick else None
    conditions = _by_condition(play("sounds", lambda seed: clip_jobs(material, seed, wanted)))
    backgrounds = play("backgrounds", lambda seed: background_jobs(material, seed, not quick))
    empty = play("empty rooms", lambda seed: [partial(empty_rooms, material.rate, seed)])
    ringing = play("alarms", partial(alarm_jobs, material)) if ALARM in labels else []
    plain, others = conditions["no_speech"], (c for c, k in material.classes.items() if k == OTHER)
    return Evaluation(
        model=listener.name,
        encoder_hash=listener.hash,
        degradation=listener.degradation,
        split=split,
        seeds=seeds,
        clips=len(material.classes),
        speakers=len({clip.speaker for clip in material.speech}),
        rooms=len(material.rooms),
        labels_as_other=sorted({clip.label for clip in others} - {OTHER}),
        fixed_rate=fixed_rate(backgrounds, conditions, listener, seeds),
        false_events=false_events.by_background(backgrounds, seeds),
        smoke_alarms=alarms.detections(ringing, listener),
        two_sounds=alarms.pairs(ringing),
        conditions={name: condition_scores(some, labels) for name, some in conditions.items()},
        classes={name: class_scores(name, plain, seeds) for name in labels if name != OTHER},
        confusion=confusion(plain, labels),
        speech_alarms=false_events.by_voice(backgrounds, seeds),
        empty_room_alarms=false_events.by_group(_by_condition(empty), repeats=1),
    )


def _by_condition(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.case.condition].append(trial)
    return groups
