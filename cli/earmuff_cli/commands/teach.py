from pathlib import Path
from typing import Any

import click

from earmuff_cli import options


@click.command("teach")
@click.argument("words", nargs=-1, metavar="[NAME]")
@click.option(
    "--mic",
    is_flag=False,
    flag_value="default",
    metavar="[NAME]",
    help="Record the takes, from the default microphone or one of `earmuff mics`.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(1, 600),
    default=40,
    show_default=True,
    help="How long --mic records.",
)
@click.option("--file", multiple=True, metavar="TAKE...", help="Read them from files or folders.")
@click.option("--not", "wrong", metavar="CLASS", help="This sound is to stop raising CLASS.")
@click.option("--last", is_flag=True, help="With --not: the running device's latest such event.")
@click.option("--list", "listing", is_flag=True, help="Show what has been taught.")
@click.option("--forget", metavar="NAME", help="Drop a taught class, or a class's corrections.")
@click.option("--model", help="The bundle to start from.  [default: what --out holds, or home]")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The new bundle's folder.  [default: your --model, else ~/.local/share/earmuff/taught]",
)
@options.channel
@options.raw
@options.running_device
@options.as_json
def command(
    words: tuple[str, ...],
    wrong: str | None,
    listing: bool,
    forget: str | None,
    model: str | None,
    out: Path | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Add a sound of your own from a few takes, or correct a false alarm. No audio is written."""
    modes = [value for value in (wrong, forget, listing or None) if value is not None]
    name, more = (modes[0], words) if modes else (words[0] if words else None, words[1:])
    sources = [source for source in ("mic", "file", "last") if chosen[source]]
    if name is None or len(modes) > 1:
        raise click.UsageError("give one of NAME, --not CLASS, --forget NAME and --list")
    if more and not chosen["file"]:
        raise click.UsageError(f"{more[0]}: put --file before takes, and quote a name's spaces")
    if len(sources) != (not listing and forget is None) or (chosen["last"] and wrong is None):
        raise click.UsageError(
            "NAME takes --mic or --file; --not takes one of those or --last; the others take none"
        )
    if not modes and Path(str(name)).is_file() and chosen["file"] and Path(str(name)).suffix:
        raise click.UsageError(f"{name} is a file; put the sound's NAME before --file")
    chosen["file"] += more

    import msgspec

    from earmuff.sensitivity import find_class
    from earmuff_cli import lessons
    from earmuff_training.teaching import classes, corrections
    from earmuff_training.teaching.course import read_course
    from earmuff_training.teaching.outcome import conclude
    from earmuff_training.teaching.takes import CORRECTION_PAUSE_SECONDS

    if listing:
        taught = lessons.choose_folders(model, out, "")[0].manifest.lessons
        for line in map(msgspec.json.encode, taught) if as_json else [lessons.lesson_table(taught)]:
            click.echo(line)
        return
    label = str(name)
    if chosen["last"]:
        running, encoder, scores, hidden = lessons.last_event(label, chosen)
        model = model or lessons.unless_shipped(running)
    bundle, folder = lessons.choose_folders(model, out, label)
    before = read_course(bundle)
    if forget is not None:
        after = before.forgetting(label)
    elif wrong is None:
        label = classes.new_label(before, label)
        after = classes.teach_class(before, label, lessons.gather_takes(chosen, bundle.sample_rate))
    elif chosen["last"]:
        lessons.check_encoder(bundle, encoder)
        label = find_class(label, bundle.labels, "--not")
        after = corrections.from_event(before, label, scores, hidden)
    else:
        label = find_class(label, bundle.labels, "--not")
        takes = lessons.gather_takes(chosen, bundle.sample_rate, CORRECTION_PAUSE_SECONDS)
        after = corrections.from_takes(before, label, takes)
    lessons.report(conclude(before, after, folder), as_json)
