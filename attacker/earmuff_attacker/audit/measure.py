"""Plays the scenes, sets every attacker on the codes, and keeps the best for each question."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from earmuff.errors import EarmuffError
from earmuff_attacker.audit import scoring
from earmuff_attacker.audit.attackers import attackers
from earmuff_attacker.audit.folds import FOLDS, deal
from earmuff_attacker.audit.playback import Observation, Target, listen, schedule
from earmuff_attacker.audit.protocol import LONG_WATCHES_MINUTES, Size
from earmuff_attacker.audit.results import Leak
from earmuff_attacker.audit.sample import Sample, gather
from earmuff_attacker.audit.scenes import scenarios, topics
from earmuff_data.datasets.corpus import Corpus
from earmuff_evaluation.intervals import Estimate, bootstrap
from earmuff_training.fitting.hardware import torch_threads

_MOST_THREADS = 8

Question = tuple[str, str]
"""A topic's name, and a span of watching."""
Answers = dict[tuple[Question, int], dict[str, Leak]]
"""For each question and target that could be measured, the leak over each span of watching."""


def measure(
    targets: Sequence[Target],
    questions: Sequence[Question],
    corpus: Corpus,
    study: Corpus,
    size: Size,
    seed: int,
) -> Answers:
    """Attackers are scored on `corpus`, and may learn from `study` too."""
    rng, labels = np.random.default_rng(seed), targets[0].bundle.labels
    speakers = {clip.speaker for clip in corpus.speech}
    if len(speakers) < FOLDS:
        raise EarmuffError(
            f"an audit needs speech from at least {FOLDS} speakers in its split, but the data has"
            f" {len(speakers)}; add a speech dataset with another --data"
        )
    folds = deal(corpus, labels, rng)
    sources = {clip.source for clip in corpus.events}
    study = Corpus(
        tuple(clip for clip in study.events if clip.source not in sources),
        tuple(clip for clip in study.speech if clip.speaker not in speakers),
    )
    enough = len({clip.speaker for clip in study.speech}) >= FOLDS
    asked, known = {name for name, _ in questions}, topics()
    needed = [s for s in scenarios() if asked & {topic.name for topic in s.topics}]
    study_folds = deal(study, labels, rng) if enough else []
    trials = list(schedule(needed, targets, folds, study_folds, size, seed))
    observed: dict[tuple[int, str], list[Observation]] = defaultdict(list)

    def answer(job: tuple[Question, int]) -> dict[str, Leak]:
        (name, span), index = job
        sample = gather(observed[index, name], known[name], span, 2 * size.pairs)
        return attack(sample, size) if sample else {}

    jobs = [(question, index) for question in questions for index in range(len(targets))]
    with _workers() as run:
        for batch in run(lambda job: list(listen(job, targets)), trials, "playing scenes"):
            for index, observation in batch:
                observed[index, observation.mark.topic].append(observation)
        answers = list(run(answer, jobs, "attacking"))
    return {job: leaks for job, leaks in zip(jobs, answers, strict=True) if leaks}


def attack(sample: Sample, size: Size) -> dict[str, Leak]:
    """The best attacker's figures, and for speech over a minute those of longer watching."""
    scored = np.isin(sample.fold, sample.folds)
    held_out = sample[scored]
    scores = {a.name: scoring.cross_validate(a, sample)[scored] for a in attackers(sample)}
    aucs = {name: scoring.Auc(held_out, s)(np.ones(len(held_out))) for name, s in scores.items()}
    best = max(aucs, key=lambda name: round(aucs[name], 6))
    if np.isnan(aucs[best]):
        return {}
    groups = held_out.speaker, held_out.recording
    estimate = bootstrap(scoring.Auc(held_out, scores[best]), *groups, draws=size.draws)
    curves = {name: scoring.true_positive_rates(held_out, s) for name, s in scores.items()}
    stream, examples = sample.stream, len(held_out) // (1 + sample.paired)
    bounded = sample.symbols and sample.secrets == 2 and not stream
    leaks = {
        "minute" if stream else "window": Leak(
            *_rounded(estimate, max(map(scoring.hits_at_one_percent, curves.values()))),
            attacker=best,
            examples=examples,
            attackers={name: round(float(auc), 4) for name, auc in aucs.items()},
            bound=round(float(scoring.upper_bound(held_out, size.draws)), 4) if bounded else None,
            roc=tuple(curves[best].round(4).tolist()),
        )
    }
    for minutes in LONG_WATCHES_MINUTES if stream and sample.paired else ():
        figures = _rounded(*scoring.watch(held_out, scores[best], minutes, size.draws // 2))
        leaks[f"{minutes}_minutes"] = Leak(*figures, attacker=best, examples=examples)
    return leaks


def _rounded(auc: Estimate, hits: float) -> tuple[float, float, float, float]:
    return round(auc.value, 4), round(auc.low, 4), round(auc.high, 4), round(hits, 4)


@contextmanager
def _workers() -> Iterator[Callable[[Callable, Sequence, str], Iterable]]:
    """Threads, since ONNX Runtime, NumPy and the learners all release the interpreter's lock."""
    # OpenMP's limit is per thread, and that of BLAS is for the process.
    pool = ThreadPoolExecutor(
        min(cpu_count(), _MOST_THREADS), initializer=threadpool_limits, initargs=(1, "openmp")
    )
    with torch_threads(1), threadpool_limits(1, "blas"):
        try:
            yield lambda work, jobs, what: tqdm(
                pool.map(work, jobs), what, len(jobs), leave=False, disable=None
            )
        finally:
            pool.shutdown(cancel_futures=True)
