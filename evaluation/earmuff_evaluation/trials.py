"""Plays each scene once, on every core, and keeps what was heard."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, cpu_count, delayed
from tqdm import tqdm

from earmuff.arrays import Floats
from earmuff.bundle import Bundle
from earmuff.pipeline.degradation import Degrade
from earmuff.pipeline.gate import OTHER
from earmuff_data.datasets.corpus import Corpus
from earmuff_evaluation.listeners import Listener, Named
from earmuff_evaluation.scenes.backgrounds import background_jobs
from earmuff_evaluation.scenes.cases import Case, Job, Material
from earmuff_evaluation.scenes.clips import MAIN_CONDITIONS, clip_jobs


@dataclass(frozen=True)
class Trial:
    """`scores` and `named` are (windows, labels). `events` counts the cloud's, by label."""

    case: Case
    scores: Floats
    named: Named
    events: dict[str, int]


def background_trials(
    bundle: Bundle, corpus: Corpus, seeds: int = 1, simulated_rooms: bool = False
) -> list[Trial]:
    """Every `other` clip and all the talk. A case's `condition` is its kind of background."""
    material = Material(corpus, bundle.labels, bundle.sample_rate)
    jobs = (j for seed in range(seeds) for j in background_jobs(material, seed, simulated_rooms))
    return run_jobs(jobs, Listener(bundle), "backgrounds")


def clip_trials(
    bundle: Bundle,
    corpus: Corpus,
    seeds: int = 1,
    conditions: Collection[str] = MAIN_CONDITIONS,
    degrade: Degrade = None,
) -> list[Trial]:
    """Every clip under each condition. A case's `label` is its class, which may be `other`."""
    material = Material(corpus, bundle.labels, bundle.sample_rate)
    jobs = (job for seed in range(seeds) for job in clip_jobs(material, seed, conditions))
    return run_jobs(jobs, Listener(bundle, degrade), "sounds")


def run_jobs(jobs: Iterable[Job], listener: Listener, title: str) -> list[Trial]:
    calls = [delayed(_run)(job, listener) for job in jobs]
    done = Parallel(cpu_count(), return_as="generator")(calls)
    shown = tqdm(done, f"{listener.name}: {title}", len(calls), leave=False, disable=None)
    return [trial for trials in shown for trial in trials]


def count_events(named: Named, join_windows: int) -> int:
    """How many events the cloud makes of one class's (windows,)."""
    windows = np.flatnonzero(named)
    return int((np.diff(windows) > join_windows + 1).sum()) + bool(len(windows))


def _run(job: Job, listener: Listener) -> list[Trial]:
    trials, labels = [], listener.labels
    for case, scene in job():
        scores, named = listener.hear(scene)
        events = {
            labels[column]: count_events(named[:, column], listener.join_windows[column])
            for column in np.flatnonzero(named.any(axis=0))
            if labels[column] != OTHER
        }
        trials.append(Trial(case, scores, named, events))
    return trials
