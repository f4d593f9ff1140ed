"""The docs' commands exist with the options shown, and those that need only a few files run."""

import re
import shlex
from pathlib import Path

import click
import pytest
from tools import tones

from earmuff.bundle import SHIPPED
from earmuff_cli.main import main

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
RUNNABLE = re.compile(r"earmuff (classify|embed|degrade|demo|evaluate|data show)\b")
NEEDS_MORE = re.compile(r"--(dashboard|data (?!my-sounds))|[|<>$]")
AUDIO = re.compile(r"[\w-]+\.(?:wav|flac|ogg|mp3)")


def blocks(languages):
    for page in PAGES:
        for language, code in re.findall(
            r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.M | re.S
        ):
            if language in languages:
                yield page.name, code


def commands():
    """Each `earmuff` command in a shell block or in backticks: its page, line and arguments."""
    shell = blocks({"", "sh", "bash", "shell", "console"})
    lines = [(page, line) for page, code in shell for line in code.replace("\\\n", "").splitlines()]
    for page in PAGES:
        quoted = re.findall(r"`(earmuff [a-z][^`]*)`", page.read_text())
        lines += [(page.name, f"`{' '.join(text.split())}`") for text in quoted]
    for page, line in dict.fromkeys(lines):
        for found in re.finditer(r"(?:^|[|&`$(] ?|bin/)earmuff +([^|&<>`)]*)", line.strip()):
            yield page, line.strip(), shlex.split(found[1], comments=True)


def runs_here(line, arguments):
    models = set(re.findall(r"--model[ =](\S+)", line)) - {path.name for path in SHIPPED.iterdir()}
    lacks_data = arguments[0] in ("evaluate", "data") and "--data" not in arguments
    lacks_audio = arguments[0] in ("classify", "embed") and not AUDIO.search(line)
    return RUNNABLE.match(line) and not (
        NEEDS_MORE.search(line) or models or lacks_data or lacks_audio
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("alarm/hall.wav", "alarm/loft.wav"):
        tones.write(tmp_path / "my-sounds" / name, tones.beeps())


def record(text):
    for name in AUDIO.findall(text):
        tones.write(Path(name), tones.beeps())


def test_commands_and_their_options_exist():
    faults, found = [], list(commands())
    for page, line, arguments in found:
        command, context = main, click.Context(main)
        while command and isinstance(command, click.Group) and arguments and arguments[0][0] != "-":
            command, arguments = command.get_command(context, arguments[0]), arguments[1:]
        parameters = command.params if command else ()
        known = {"--help", *(name for p in parameters for name in p.opts + p.secondary_opts)}
        used = {word.partition("=")[0] for word in arguments if word.startswith("--")}
        if not command or used - known:
            faults.append(f"{page}: {line}")
    assert found
    assert not faults


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param(arguments, id=f"{page}: {line}")
        for page, line, arguments in commands()
        if runs_here(line, arguments)
    ],
)
def test_a_command_runs(run, folder, arguments):
    record(" ".join(arguments))
    result = run(*arguments)
    assert result.exit_code == 0, result.stderr
    assert result.stdout or arguments[0] == "degrade"


@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=page)
        for page, code in blocks({"python"})
        if "import earmuff\n" in code
    ],
)
def test_a_python_example_runs(folder, code):
    record(code)
    exec(code, {})


def test_links_between_pages_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^):#]+)(?:#[^)]*)?\)", page.read_text())
    ]
    assert [f"{p.name}: {link}" for p, link in links if not (p.parent / link).exists()] == []
