"""Beyond the paper: the audit's scenes and attackers, set on degraded audio instead of codes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from earmuff.arrays import Audio, Floats
from earmuff.bundle import Bundle
from earmuff.degradation import Degradation
from earmuff.features import Features, log_mel
from earmuff_attacker.cast import deal
from earmuff_attacker.measure import attack, measure
from earmuff_attacker.protocol import SCENES, Question, Size
from earmuff_attacker.results import Leak
from earmuff_attacker.sample import gather
from earmuff_attacker.summary import figure
from earmuff_attacker.wiretap import Heard, Target, schedule
from earmuff_experiments.papers.journal import Journal, fingerprint
from earmuff_experiments.papers.liang.transcripts import LEVELS, degraded
from earmuff_experiments.papers.tables import Row, Table
from earmuff_training.corpus import Corpus

QUESTIONS = {
    "speech, 1 s": Question("quiet", "window"),
    "sex, 1 s": Question("monologue", "window", secret="sex"),
    "sex, 1 min": Question("monologue", "minute", secret="sex"),
    "speaker, 1 s": Question("monologue", "window", secret="speaker"),
    "speaker, 1 min": Question("monologue", "minute", secret="speaker"),
}
_SEED = 0
Leaks = dict[str, Leak]


def leakage_table(corpus: Corpus, bundle: Bundle, size: Size, journal: Journal) -> Table:
    val = Corpus((), corpus.split("val").speech)
    target, key = Target(bundle, bundle.manifest.degradation), [fingerprint(val.speech), size]
    found = {
        f"audio, {name}": journal.once(
            "leaks",
            [*key, steps, bundle.sample_rate],
            Leaks,
            partial(_from_audio, val, target, steps, size),
        )
        for name, steps in LEVELS.items()
        if name != "30%"
    }
    found[f"codes of `{bundle.name}`"] = journal.once(
        "leaks", [*key, bundle.encoder_hash], Leaks, partial(_from_codes, val, target, size)
    )
    rows: list[Row] = [
        {"what is sent": name, **{column: figure(leak) for column, leak in leaks.items()}}
        for name, leaks in found.items()
    ]
    note = (
        "The best attacker's AUC with its 95% interval; 0.50 is chance. People speak in a quiet"
        f" room: {len({clip.speaker for clip in val.speech})} speakers of `val`, {size.minutes}"
        f" minutes a scene. The encoder is {bundle.encoder_hash[:12]}."
    )
    return Table("leaks", "Beyond the paper: what degraded audio still tells", note, rows)


def _from_codes(corpus: Corpus, target: Target, size: Size) -> Leaks:
    found = measure([target], list(QUESTIONS.values()), corpus, Corpus((), ()), size, _SEED)
    return {name: found[q, 0][q.span] for name, q in QUESTIONS.items() if (q, 0) in found}


def _from_audio(corpus: Corpus, target: Target, steps: Sequence[Degradation], size: Size) -> Leaks:
    """The same takes as `_from_codes`. Of `target`, only the sample rate matters."""
    cast = deal(corpus, target.bundle.labels, np.random.default_rng(_SEED))
    scripts = dict.fromkeys(SCENES[question.scene].script for question in QUESTIONS.values())
    heard: dict[str, list[Heard]] = defaultdict(list)
    for session in schedule(scripts, [target], cast, None, size, _SEED):
        if take := session.script(session.shot):
            draw = int(session.shot.rng.integers(2**63))
            hear = partial(_spectra, rate=target.bundle.sample_rate, steps=steps, seed=draw)
            empty = None if take.background is None else hear(take.background)
            for scene, (audio, marks) in take.tracks.items():
                heard[scene].append(Heard(hear(audio), empty, marks, take.fold))
    leaks = {}
    for name, question in QUESTIONS.items():
        sample = gather(heard[question.scene], question, 0, 2 * size.pairs)
        if sample and (found := attack(sample, size)):
            leaks[name] = found[question.span]
    return leaks


def _spectra(audio: Audio, rate: int, steps: Sequence[Degradation], seed: int) -> Floats:
    """(windows, 64): the mean and the deviation of 32 mel bands over each window's frames."""
    settings = Features(rate, rate // 20, (rate // 20,), mels=32)
    mels = log_mel(degraded(audio, rate, steps, seed), settings)[:, 0]
    hop = settings.hop_frames
    windows = np.lib.stride_tricks.sliding_window_view(mels, 2 * hop, axis=0)[::hop]
    return np.hstack([windows.mean(axis=2), windows.std(axis=2)])
