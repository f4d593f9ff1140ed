"""`earmuff reproduce degradation`: Tables 1, 3, 4 and 5, and what degraded audio still tells."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from earmuff.bundle import load_bundle
from earmuff_attacker.audit.protocol import Size
from earmuff_data.datasets.corpus import Corpus
from earmuff_experiments.papers.journal import Journal
from earmuff_experiments.papers.liang import changes, figures, folds, frames, segments, transcripts
from earmuff_experiments.papers.liang.leakage import leakage_table
from earmuff_experiments.papers.liang.networks import Schedule
from earmuff_experiments.papers.tables import Table


@dataclass(frozen=True)
class Plan:
    """`repeats` counts passes over the five folds. Every fold of every pass has its own seed."""

    tables: tuple[str, ...] = ("1", "3", "4", "5", "leaks")
    recognisers: tuple[str, ...] = ("openai/whisper-base", "facebook/wav2vec2-base-960h")
    utterances: int = 100
    extractor: str = "microsoft/resnet-18"
    trees: int = 600
    repeats: int = 1
    epochs: int = 30
    epoch_frames: int | None = None
    clips: int | None = None
    model: str = "home"
    attack: Size = Size(pairs=1000, minutes=144, draws=200)  # noqa: RUF009 - it is frozen


QUICK = Plan(
    recognisers=("openai/whisper-tiny",),
    utterances=2,
    trees=5,
    epochs=1,
    epoch_frames=64,
    clips=5,
    attack=Size(pairs=60, minutes=6, draws=10),
)


def reproduce(corpus: Corpus, plan: Plan, journal: Journal, out: Path) -> Iterator[Table]:
    # What each table needs is found first, so that missing data is not reported an hour later.
    wanted, runs = set(plan.tables), plan.repeats * folds.FOLDS
    spoken = transcripts.utterances(corpus, plan.utterances) if "1" in wanted else None
    household = folds.household_clips(corpus, plan.clips) if "3" in wanted else None
    urban = folds.urban_clips(corpus, plan.clips) if wanted & {"4", "5"} else None
    bundle = load_bundle(plan.model)
    schedule = Schedule(plan.epochs, plan.epoch_frames)

    def accuracy(
        name: str, subject: str, data: folds.Folded, series: list[changes.Series]
    ) -> Table:
        title = f"Table {name}: {subject}"
        figures.plot_changes(title, series, out / f"table-{name}.png")
        note = (
            f"Accuracy in percent on {len(data.clips)} clips of {len(data.classes)} classes, and"
            f" under it the change in points: mean ± standard error over {runs} runs, each with its"
            " own seed. *Best* is each run's best epoch, as the paper reports, and *last* its last."
        )
        return Table(name, title, note, changes.rows(series))

    if spoken:
        device = bundle.manifest.degradation
        table = transcripts.word_error_table(spoken, plan.recognisers, device, journal)
        figures.plot_word_errors(table, out / "table-1.png")
        yield table
    if household:
        series = frames.field_series(household, schedule, runs, journal)
        yield accuracy("3", "household activities from single frames", household, series)
    if urban and "4" in wanted:
        series = frames.urban_series(urban, schedule, runs, journal)
        yield accuracy("4", "urban sounds from single frames", urban, series)
    if urban and "5" in wanted:
        extractor = segments.Extractor(plan.extractor)
        series = segments.segment_series(
            urban, extractor, plan.trees, Schedule(plan.epochs), runs, journal
        )
        yield accuracy("5", f"urban sounds from embeddings by {plan.extractor}", urban, series)
    if "leaks" in wanted:
        yield leakage_table(corpus, bundle, plan.attack, journal)
