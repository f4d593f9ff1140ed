"""Shows the demo's result: who spoke, what each attacker guessed, and what the cloud caught."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from earmuff.pipeline.features import HOP_SECONDS
from earmuff_attacker.intercept.turns import Turn
from earmuff_experiments.attack_demo.run import Outcome
from earmuff_experiments.attack_demo.scene import RATE, Played, Scene

_BARS, _PLAIN_BARS = " ▁▂▃▄▅▆▇█", " ..::++##"
_MARGIN = 20


def caught(scene: Scene, outcome: Outcome) -> int:
    """How many of the sounds raised an event of their own class."""
    return sum(any(_matches(s, event) for event in outcome.events) for s in scene.sounds)


def wrong(scene: Scene, outcome: Outcome) -> int:
    """How many events belong to no sound of their class."""
    return sum(not any(_matches(s, event) for s in scene.sounds) for event in outcome.events)


def _matches(sound: Played, event: Played) -> bool:
    return sound.label == event.label and event.start < sound.end and sound.start < event.end


def json_lines(scene: Scene, outcomes: Sequence[Outcome]) -> str:
    lines = [
        {
            "model": outcome.model,
            "synthetic": scene.synthetic,
            **asdict(outcome.score),
            "sounds": len(scene.sounds),
            "caught": caught(scene, outcome),
            "wrong_events": wrong(scene, outcome),
        }
        for outcome in outcomes
    ]
    return "\n".join(map(json.dumps, lines))


def print_timeline(scene: Scene, outcomes: Sequence[Outcome]) -> None:
    console = Console(highlight=False, markup=False)
    bars = _PLAIN_BARS if console.options.ascii_only else _BARS
    seconds = min(max(console.width - _MARGIN, 20), len(scene.audio) // RATE - 1)

    def line(name: str, drawing: str, style: str) -> None:
        console.print(Text.assemble(name.ljust(_MARGIN), (drawing[:seconds], style)), no_wrap=True)

    kind = "synthetic voices and sounds" if scene.synthetic else "real recordings"
    console.print(
        f"A scene of {len(scene.audio) // RATE // 60} minutes, from {kind}."
        f" Its first {seconds} seconds:\n"
    )
    line("", "".join(f"{second} s".ljust(10) for second in range(0, seconds - 5, 10)), "dim")
    line("someone speaks", _spans(scene.turns, seconds, bars[-1]), "yellow")
    line("sounds", _spans(scene.sounds, seconds, "-"), "cyan")
    for outcome in outcomes:
        guesses = outcome.guesses[:: round(1 / HOP_SECONDS)][:seconds]
        console.print(f"\n{outcome.model}", style="bold")
        line(
            "  attacker's guess", "".join(bars[round(p * (len(bars) - 1))] for p in guesses), "red"
        )
        line("  cloud's events", _spans(outcome.events, seconds, "-"), "cyan")
    table = Table("model", "attacker's AUC (95%)", "sounds caught", "wrong events", box=None)
    for outcome in outcomes:
        score = outcome.score
        table.add_row(
            Text(outcome.model),
            f"{score.auc:.2f} ({score.auc_low:.2f} to {score.auc_high:.2f})",
            f"{caught(scene, outcome)} of {len(scene.sounds)}",
            str(wrong(scene, outcome)),
        )
    console.print("\nOver the whole scene:\n", table, sep="\n")
    console.print(
        "\nA taller bar is a surer guess of speech, by a detector that has not heard that voice."
        " An AUC of 0.50 is chance. One scene proves little: `earmuff audit` measures privacy."
    )


def _spans(spans: Sequence[Turn] | Sequence[Played], seconds: int, fill: str) -> str:
    """A character a second. A sound's label may run past its end, until the next one starts."""
    row = " " * seconds
    for span in spans:
        start = round(span.start)
        if start < seconds:
            label = span.label if isinstance(span, Played) else ""
            text = label.ljust(max(round(span.end) - start, 1), fill)
            before = row[: max(start - bool(label), 0)].ljust(start)
            row = before + text.ljust(seconds - start)
    return row
