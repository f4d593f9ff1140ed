import time
from pathlib import Path

import click

from earmuff_cli import options
from earmuff_cli.config import config


@click.command("why")
@click.argument("classes", nargs=-1, metavar="[CLASS]...")
@click.option(
    "--minutes",
    type=click.FloatRange(0, 10, min_open=True),
    default=2,
    show_default=True,
    help="How far to look back.",
)
@options.running_device
@options.as_json
@config("device", only=["state-dir"])
def command(
    classes: tuple[str, ...],
    minutes: float,
    name: str | None,
    state_dir: Path | None,
    as_json: bool,
) -> None:
    """Ask the running device how near each class came to its threshold, and for its last events."""
    import msgspec

    from earmuff.explanation import plot
    from earmuff.pipeline.features import HOP_SECONDS
    from earmuff.sensitivity import find_class
    from earmuff_cli.sources import state_folder
    from earmuff_device.local import Question, ask

    for answer in ask(state_folder(state_dir), Question(minutes), name):
        courses, events = answer.classes, answer.events
        if classes and courses:
            wanted = [find_class(one, [c.label for c in courses], "why") for one in classes]
            courses = [course for course in courses if course.label in wanted]
            events = [event for event in events if event.label in wanted]
        if as_json:
            row = {"device": answer.device, "model": answer.model, "classes": courses}
            click.echo(msgspec.json.encode(row | {"events": events}))
            continue
        click.echo(f"{answer.device}, with the model {Path(answer.model).name}")
        if courses:
            click.echo(plot(courses, -len(courses[0].scores) * HOP_SECONDS))
        for event in events:
            began = time.strftime("%a %X", time.localtime(event.time))
            click.echo(f"{began}  {event.label}, {event.seconds:g} s, at best {event.score:.3f}")
        if not events:
            click.echo("no events yet" if courses else "it has heard nothing yet")
