"""What `earmuff teach` reads and prints: its folders, its takes, and the outcome."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import msgspec
import numpy as np
from platformdirs import user_data_path

from earmuff.arrays import Floats
from earmuff.audio.files import read_blocks
from earmuff.audio.folders import find_audio
from earmuff.audio.pcm import Pcm
from earmuff.bundle import ENCODER, MANIFEST, SHIPPED, Bundle, load_bundle, read_manifest
from earmuff.errors import EarmuffError
from earmuff.pipeline.heads import Lesson
from earmuff.text.names import plain_name
from earmuff.text.tables import table
from earmuff_cli.hints import use_hint
from earmuff_cli.sources import state_folder
from earmuff_training.recall import recall_table
from earmuff_training.teaching.outcome import Outcome
from earmuff_training.teaching.takes import (
    MOST_TAKES,
    PAUSE_SECONDS,
    Take,
    find_takes,
    whole_recording,
)


def choose_folders(model: str | None, out: Path | None, name: str) -> tuple[Bundle, Path]:
    """The bundle to start from, and where the new one goes. Lessons add up in one folder."""
    folder = (out or user_data_path("earmuff") / "taught").expanduser()
    there = (folder / MANIFEST).exists()
    bundle = load_bundle(model or (folder if there else "home"))
    if not (out or bundle.path.is_relative_to(SHIPPED.resolve())):
        folder = bundle.path
    if name and folder.resolve().is_relative_to(SHIPPED.resolve()):
        raise EarmuffError(f"{folder}: is one of earmuff's own bundles; choose another --out")
    if name and folder.resolve() != bundle.path and folder.exists() and any(folder.iterdir()):
        lessons = read_manifest(folder / MANIFEST).lessons if there else ()
        if {lesson.label for lesson in lessons} != {plain_name(name)}:
            advice = "leave out --model to add to it" if there else "empty it"
            raise EarmuffError(f"{folder}: is not empty; {advice}, or choose another --out")
    return bundle, folder


def gather_takes(chosen: dict[str, Any], rate: int, pause: float = PAUSE_SECONDS) -> list[Take]:
    takes, raw = [], Pcm.parse(chosen["raw"]) if chosen["raw"] else None
    if chosen["mic"]:
        from earmuff_device.sources.takes import record

        click.echo(
            "Make the sound about five times, with 3 s of quiet between, and do not talk."
            f" Recording for {chosen['seconds']:g} s; Ctrl-C ends it sooner.",
            err=True,
        )
        heard = record(
            chosen["mic"], rate, chosen["channel"], chosen["seconds"], sys.stderr.isatty()
        )
        takes = find_takes(heard, rate, "the microphone", pause, cropped=False)
    for file in find_audio(chosen["file"]):
        shown = click.format_filename(file)
        audio = whole_recording(read_blocks(file, rate, chosen["channel"], raw), rate, shown)
        if len(takes := takes + find_takes(audio, rate, shown, pause)) > MOST_TAKES:
            break
    if len(takes) > MOST_TAKES:
        raise EarmuffError(f"found more than {MOST_TAKES} takes; give fewer, in a quiet room")
    rows = [
        {
            "take": number,
            "from": take.source,
            "at": f"{take.start:.1f} s",
            "length": f"{take.seconds:.1f} s",
            "peak": f"{take.db:.0f} dBFS",
        }
        for number, take in enumerate(takes, 1)
    ]
    click.echo(table(rows), err=True)
    return takes


def last_event(label: str, chosen: dict[str, Any]) -> tuple[str, str, Floats, Floats]:
    """Of the running sources' latest such event: the model, its encoder, scores and vectors."""
    from earmuff_device.local import Question, ask

    answers = ask(
        state_folder(chosen["state_dir"]), Question(last=plain_name(label)), chosen["name"]
    )
    if not (found := [(answer.last.time, i) for i, answer in enumerate(answers) if answer.last]):
        raise EarmuffError(
            f"the device has had no {label} since it started; see `earmuff why`, or use --file"
        )
    answer = answers[max(found)[1]]
    click.echo(f"From {answer.device}, {time.time() - max(found)[0]:.0f} s ago", err=True)
    scores, vectors = (np.array(rows, np.float32) for rows in (answer.scores, answer.vectors))
    return answer.model, answer.encoder, scores, vectors


def unless_shipped(model: str) -> str | None:
    """A device on a shipped bundle has yet to be started with what was taught."""
    return None if Path(model).is_relative_to(SHIPPED.resolve()) else model


def check_encoder(bundle: Bundle, encoder: str) -> None:
    if bundle.manifest.hashes[ENCODER] != encoder:
        raise EarmuffError(f"the device runs another encoder than {bundle.name}; give its --model")


def lesson_table(lessons: Sequence[Lesson]) -> str:
    rows = [
        {
            "class": lesson.label,
            "lesson": "a sound that is not it" if lesson.correction else "a new class",
            "takes": lesson.takes,
            "works on their variations": f"{lesson.works:.2f}",
        }
        for lesson in lessons
    ]
    return table(rows) or "Nothing is taught."


def report(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        click.echo(msgspec.json.encode(outcome))
        return
    parts = [
        recall_table(outcome.recall),
        lesson_table(outcome.lessons),
        f"Audit {outcome.audit.status}. {outcome.audit.headline}",
        use_hint(Path(outcome.bundle).absolute(), outcome.passed),
    ]
    click.echo("\n\n".join(parts))
