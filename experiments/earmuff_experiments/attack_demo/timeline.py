"""Shows the demo's result: who spoke, what each attacker guessed, and what the cloud caught."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from itertools import cycle
from string import ascii_letters

from rich.console import Console
from rich.text import Text

from earmuff.arrays import Codes
from earmuff.pipeline.events import Event
from earmuff.pipeline.features import HOP_SECONDS
from earmuff.text.tables import table
from earmuff_data.scenes.scene import Scene, Sound
from earmuff_experiments.attack_demo.run import Outcome

_BARS, _PLAIN_BARS = " ▁▂▃▄▅▆▇█", " ..::++##"
_MARGIN = 20


def caught(scene: Scene, outcome: Outcome) -> int:
    """How many of the sounds raised an event of their own class."""
    return sum(any(_matches(scene, s, event) for event in outcome.events) for s in scene.sounds)


def wrong(scene: Scene, outcome: Outcome) -> int:
    """How many events belong to no sound of their class."""
    return sum(not any(_matches(scene, s, event) for s in scene.sounds) for event in outcome.events)


def _matches(scene: Scene, sound: Sound, event: Event) -> bool:
    return sound.label == event.label and event.start < scene.end(sound) and sound.start < event.end


def json_lines(scene: Scene, outcomes: Sequence[Outcome], synthetic: bool) -> str:
    lines = [
        {
            "model": outcome.model,
            "synthetic": synthetic,
            **asdict(outcome.score),
            "auc_without_speech": outcome.chance,
            "sounds": len(scene.sounds),
            "caught": caught(scene, outcome),
            "wrong_events": wrong(scene, outcome),
        }
        for outcome in outcomes
    ]
    return "\n".join(map(json.dumps, lines))


def print_timeline(scene: Scene, outcomes: Sequence[Outcome], synthetic: bool) -> None:
    console = Console(highlight=False, markup=False)
    bars = _PLAIN_BARS if console.options.ascii_only else _BARS
    seconds = min(max(console.width - _MARGIN, 20), round(scene.seconds) - 1)

    def line(name: str, drawing: str, style: str) -> None:
        console.print(Text.assemble(name.ljust(_MARGIN), (drawing[:seconds], style)), no_wrap=True)

    kind = "synthetic voices and sounds" if synthetic else "real recordings"
    console.print(
        f"A scene of {scene.seconds / 60:g} minutes, from {kind}. Its first {seconds} seconds:\n"
    )
    line("", "".join(f"{second} s".ljust(10) for second in range(0, seconds - 5, 10)), "dim")
    speech = [(said.start, scene.end(said), "") for said in scene.speech]
    sounds = [(sound.start, scene.end(sound), sound.label) for sound in scene.sounds]
    line("someone speaks", _spans(speech, seconds, bars[-1]), "yellow")
    line("sounds", _spans(sounds, seconds, "-"), "cyan")
    for outcome in outcomes:
        guesses = outcome.guesses[:: round(1 / HOP_SECONDS)][:seconds]
        console.print(f"\n{outcome.model}: {_sent(outcome.codes)} every half second", style="bold")
        line("  on the wire", _wire(outcome.codes[: round(seconds / HOP_SECONDS)]), "magenta")
        line(
            "  attacker's guess", "".join(bars[round(p * (len(bars) - 1))] for p in guesses), "red"
        )
        events = [(event.start, event.end, event.label) for event in outcome.events]
        line("  cloud's events", _spans(events, seconds, "-"), "cyan")
    rows = [
        {
            "model": o.model,
            "AUC (95%)": f"{o.score.auc:.2f} ({o.score.auc_low:.2f} to {o.score.auc_high:.2f})",
            "by chance": f"{o.chance:.2f}",
            "sounds caught": f"{caught(scene, o)} of {len(scene.sounds)}",
            "wrong events": wrong(scene, o),
        }
        for o in outcomes
    ]
    print("\nThe attacker and the cloud over the whole scene:\n", table(rows), sep="\n")
    console.print(
        "\nOn the wire, equal codes have the same letter, the empty one is a dot, and ~ is a code"
        " that comes only once, as floats do."
        " A taller bar is a surer guess of speech, by a detector that has not heard that voice."
        " An AUC of 1.00 is always right. By chance is the same attack on the scene with its speech"
        " taken out, so only what lies above that is a leak. One scene proves little:"
        " `earmuff audit` measures privacy."
    )


def _sent(codes: Codes) -> str:
    size = codes[0].nbytes
    return f"{size} bytes" if size > 1 else "1 byte"


def _wire(codes: Codes) -> str:
    """A character a second, for the first of its windows."""
    sent = [code.tobytes() for code in codes]
    repeated = [code for code, count in Counter(sent).items() if count > 1 and any(code)]
    letters = dict(zip(repeated, cycle(ascii_letters)))
    return "".join(
        letters.get(code, "~" if any(code) else ".") for code in sent[:: round(1 / HOP_SECONDS)]
    )


def _spans(spans: Sequence[tuple[float, float, str]], seconds: int, fill: str) -> str:
    """A character a second. A sound's label may run past its end, until the next one starts."""
    row = " " * seconds
    for begins, end, label in spans:
        start = round(begins)
        if start < seconds:
            text = label.ljust(max(round(end) - start, 1), fill)
            before = row[: max(start - bool(label), 0)].ljust(start)
            row = before + text.ljust(seconds - start)
    return row
