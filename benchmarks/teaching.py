"""`earmuff teach`: five takes and 15 tries in other rooms, false events an hour, and `--not`."""

import argparse
import resource
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import soundfile
from _lessons import RATE, fixed_sources, in_room, kinds_of_sound, takes_and_tries

from earmuff.bundle import load_bundle
from earmuff.embedder import Embedder
from earmuff.errors import EarmuffError
from earmuff.pipeline.gate import OTHER
from earmuff.text.tables import table
from earmuff_data.datasets.classes import class_of
from earmuff_data.datasets.corpus import load_corpus
from earmuff_data.scenes.playback import hear
from earmuff_device.history import History
from earmuff_evaluation.scenes.backgrounds import TALK, background_jobs
from earmuff_evaluation.scenes.cases import Material
from earmuff_training.teaching import audit, corrections
from earmuff_training.teaching.bank import Passage
from earmuff_training.teaching.classes import teach_class
from earmuff_training.teaching.course import read_course
from earmuff_training.teaching.takes import CORRECTION_PAUSE_SECONDS, find_takes

SOURCES, FALSE_ALARMS, MOST_TRUE = 12, 10, 100


class Bench:
    """Scenes pass the encoder once, and then each lesson's heads and the gate."""

    def __init__(self, model, sounds, strangers):
        self.bundle, self.sounds, self.strangers = load_bundle(model), sounds, strangers
        self.course, self.rng = read_course(self.bundle), np.random.default_rng(0)
        self.rooms = [room for room in strangers.responses if room.label == "room"]

    def passage(self, scene):
        scores, hidden = hear(scene, self.bundle)
        return Passage("", "", scores, self.course.bank.projection(hidden))

    def new_classes(self):
        backgrounds = defaultdict(list)
        for job in background_jobs(Material(self.strangers, self.bundle.labels, RATE), 0, False):
            for case, scene in job():
                if case.condition != TALK:  # it comes again, in a measured room
                    backgrounds[case.condition].append(self.passage(scene))
        hours = {k: audit.hours(sum(len(p.scores) for p in own)) for k, own in backgrounds.items()}
        print("Hours:", ", ".join(f"{kind} {time:.2f}" for kind, time in hours.items()))
        fixed = [(clip.label, [clip]) for clip in fixed_sources(self.sounds, SOURCES)]
        for title, sounds in (("source", fixed), ("kind", kinds_of_sound(self.sounds).items())):
            rows = [{title: name} | self.teach(clips, backgrounds, hours) for name, clips in sounds]
            show(rows, title)

    def teach(self, clips, backgrounds, hours):
        """A sound that is refused counts as never heard."""
        recordings, tries = takes_and_tries(clips, self.rooms, self.rng)
        takes = [take for audio in recordings for take in find_takes(audio, RATE, "")]
        try:
            course = teach_class(self.course, "new", takes[:30])
            if failure := audit.measure(course).failure:
                raise EarmuffError(failure)
        except EarmuffError as error:
            return {"recall": 0.0, "note": str(error)[:60]}
        false = {
            kind: sum(audit.count_events(course, "new", codes) for codes in course.send(own))
            for kind, own in backgrounds.items()
        }
        return {
            "recall": np.mean(course.raises("new", [self.passage(scene) for scene in tries])),
            "false events an hour": sum(false.values()) / sum(hours.values()),
            "note": ", ".join(f"{kind} {count}" for kind, count in false.items() if count),
        }

    def unlearning(self):
        """Other sounds that raise a class in one room: at most two for each class."""
        labels, rng, found, rows = self.bundle.labels, self.rng, Counter(), defaultdict(list)
        others = [clip for clip in self.sounds.events if class_of(clip.label, labels) == OTHER]
        for clip in (others[index] for index in rng.permutation(len(others))):
            history, scene = History(self.bundle), in_room(clip, rng.choice(self.rooms), -25, rng)
            history.add(Embedder(self.bundle, seed=0).hear(scene.audio(), last=True))
            if not history.events() or found[label := history.events()[0].label] >= 2:
                continue
            found[label] += 1
            for way, row in self.unlearn(clip, label, scene, history):
                rows[way].append({way: f"{clip.label} as {label}"} | row)
            if found.total() == FALSE_ALARMS:
                break
        for way, own in rows.items():
            show(own, way)

    def unlearn(self, clip, label, scene, history):
        labels, rng, before = self.bundle.labels, self.rng, self.course
        repeats = [self.passage(one) for one in takes_and_tries([clip], self.rooms, rng)[1]]
        everything = self.sounds.events + self.strangers.events
        clips = [one for one in everything if class_of(one.label, labels) == label]
        true = [
            self.passage(in_room(clips[n % len(clips)], rng.choice(self.rooms), -28, rng))
            for n in rng.permutation(max(len(clips), MOST_TRUE))[:MOST_TRUE]
        ]
        event = (np.float32(rows) for rows in history.last_event(label)[1:])
        ways = {
            "--file": lambda: corrections.from_takes(
                before, label, find_takes(scene.audio(), RATE, "", CORRECTION_PAUSE_SECONDS)
            ),
            "--last": lambda: corrections.from_event(before, label, *event),
        }
        for way, correct in ways.items():
            try:
                after, note = correct(), ""
            except EarmuffError as error:
                after, note = before, str(error)[:60]
            lost = np.mean(before.raises(label, true)) - np.mean(after.raises(label, true))
            row = {
                "quiet before": 1 - np.mean(before.raises(label, repeats)),
                "quiet after": 1 - np.mean(after.raises(label, repeats)),
                "recall lost, points": 100 * lost,
            }
            yield way, row | {"note": note}

    def command(self):
        """The whole command, for the shortest source and the longest."""
        takes = [
            takes_and_tries([c], self.rooms, self.rng)[0]
            for c in fixed_sources(self.sounds, SOURCES)
        ]
        for recordings in (pick(takes, key=lambda own: len(own[0])) for pick in (min, max)):
            with tempfile.TemporaryDirectory() as folder:
                soundfile.write(file := f"{folder}/takes.wav", np.concatenate(recordings), RATE)
                words = ["--file", file, "--model", self.bundle.path, "--out", f"{folder}/out"]
                start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                command = [sys.executable, "-m", "earmuff_cli", "teach", "new", *words]
                subprocess.run(command, check=True, capture_output=True)
                used = resource.getrusage(resource.RUSAGE_CHILDREN)
            print(
                f"Five takes in {sum(map(len, recordings)) / RATE:.0f} s of audio:"
                f" {sum(used[:2]) - start:.1f} s of CPU"
            )


def show(rows, title):
    numbers = {name for row in rows for name, cell in row.items() if isinstance(cell, float)}
    mean = {name: np.mean([row[name] for row in rows if name in row]) for name in numbers}
    cells = [
        {name: f"{cell:.2f}" if name in numbers else cell for name, cell in row.items()}
        for row in [*rows, {title: "mean"} | mean]
    ]
    print(table(cells), end="\n\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="home")
    parser.add_argument("--data", type=Path, action="append", help="the sounds to teach")
    parser.add_argument("--strangers", type=Path, help="backgrounds, talk and measured rooms")
    parser.add_argument("--split", choices=["val", "test"], default="val")
    parser.add_argument("--only", choices=["command", "new_classes", "unlearning"])
    given = parser.parse_args()
    if not (given.data and given.strangers):
        print("Skipped: it needs --data and --strangers; see docs/teach.md")
        sys.exit()
    bench = Bench(
        given.model, load_corpus(given.data).split(given.split), load_corpus([given.strangers])
    )
    for part in [given.only] if given.only else ["command", "new_classes", "unlearning"]:
        getattr(bench, part)()
