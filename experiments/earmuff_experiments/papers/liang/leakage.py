"""Beyond the paper: the audit's scenes and attackers, set on degraded audio instead of codes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from earmuff.arrays import Audio, Floats
from earmuff.bundle import Bundle
from earmuff.pipeline.degradation import Degradation
from earmuff.pipeline.features import POWER_FLOOR, Features, mel_power
from earmuff.report.results import Leak
from earmuff.report.summary import figure
from earmuff_attacker.audit.measure import measure
from earmuff_attacker.audit.playback import Target, observe
from earmuff_attacker.audit.protocol import Size
from earmuff_data.datasets.corpus import Corpus, fingerprint
from earmuff_data.scenes.scene import Scene
from earmuff_experiments.papers.journal import Journal
from earmuff_experiments.papers.liang.transcripts import degraded, levels
from earmuff_experiments.papers.tables import Row, Table

QUESTIONS = {
    "speech, 1 s": ("quiet", "window"),
    "sex, 1 s": ("sex", "window"),
    "sex, 1 min": ("sex", "minute"),
    "speaker, 1 s": ("speaker", "window"),
    "speaker, 1 min": ("speaker", "minute"),
}
_SEED = 0
_PITCHES_HZ = np.geomspace(70, 400, 21)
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
        for name, steps in levels(bundle.manifest.degradation).items()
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
        f" room: speakers of `val`, {size.minutes}"
        f" minutes a scene. The encoder is {bundle.encoder_hash[:12]}."
    )
    return Table("leaks", "Beyond the paper: what degraded audio still tells", note, rows)


def _from_codes(corpus: Corpus, target: Target, size: Size) -> Leaks:
    questions = list(QUESTIONS.values())
    observed = observe([target], questions, corpus, Corpus((), ()), size, _SEED)
    found = measure(observed, [target], questions, size)
    return {name: found[*asked, 0] for name, asked in QUESTIONS.items() if (*asked, 0) in found}


def _from_audio(corpus: Corpus, target: Target, steps: Sequence[Degradation], size: Size) -> Leaks:
    """The same scenes as `_from_codes`. Of `target`, only the sample rate matters."""

    def voice(scene: Scene, *_: object) -> Floats:
        return _voice(scene.audio(), scene.sample_rate, steps, scene.seed)

    return _from_codes(corpus, replace(target, encode=voice), size)


def _voice(audio: Audio, rate: int, steps: Sequence[Degradation], seed: int) -> Floats:
    """(windows, 53): each second's level, timbre and pitches, once the room's noise is taken off.

    All come from single frames, so the order that degradation destroys plays no part.
    """
    audio = degraded(audio, rate, steps, seed)
    settings = Features(rate, rate // 20, (rate // 20,), mels=32)
    size, hop = settings.frame_samples, settings.hop_frames
    frames = audio[: len(audio) // size * size].reshape(-1, size)
    spectra = _denoised(np.abs(np.fft.rfft(frames * np.hanning(size).astype(np.float32))) ** 2)
    lags = np.arange(rate // _PITCHES_HZ[-1], rate // _PITCHES_HZ[0], dtype=int)
    pitches = rate / lags[np.fft.irfft(np.sqrt(spectra))[:, lags].argmax(axis=1)]
    votes = np.digitize(pitches, _PITCHES_HZ[1:-1])[:, None] == np.arange(len(_PITCHES_HZ) - 1)
    votes = votes * np.sqrt(spectra.sum(axis=1, keepdims=True))
    mels, votes = (
        sliding_window_view(values, 2 * hop, axis=0)[::hop].mean(axis=2) + POWER_FLOOR
        for values in (_denoised(mel_power(audio, settings)[:, 0]), votes)
    )
    level = mels.sum(axis=1, keepdims=True)
    timbre, pitch = np.log(mels / level + 1e-4), np.sqrt(votes / votes.sum(axis=1, keepdims=True))
    return np.hstack([np.log(level), timbre, pitch], dtype=np.float32)


def _denoised(power: Floats) -> Floats:
    """(frames, bands), less a generous estimate of the steady noise in each band."""
    return (power - 4 * np.quantile(power, 0.2, axis=0)).clip(0)
