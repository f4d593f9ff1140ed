"""Runs the demo: a cloud, a proxy and a device for each model, all real processes on loopback."""

import csv
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import soundfile

from earmuff.api import embed
from earmuff.arrays import Codes
from earmuff.bundle import load_bundle
from earmuff.errors import EarmuffError
from earmuff.pipeline.events import Event
from earmuff_attacker.intercept.train import Score, Times, eavesdrop, read_traffic
from earmuff_attacker.intercept.turns import read_turns
from earmuff_data.datasets.corpus import load_corpus
from earmuff_data.scenes.scene import Scene
from earmuff_experiments.attack_demo.scene import RATE, make_scene
from earmuff_experiments.processes import running_processes

_FILES = AUDIO, TIMES, CAPTURE = "scene.flac", "speech.csv", "capture.jsonl"


@dataclass(frozen=True)
class Outcome:
    """For each window, its code on the wire and the attacker's probability of speech. `events` are
    the cloud's. `chance` is the AUC if the turns had been silent: sounds may fall into them anyway.
    """

    model: str
    score: Score
    codes: Codes
    guesses: Times
    events: list[Event]
    chance: float


def run_demo(
    data: Sequence[Path], models: Sequence[str], minutes: int, seed: int, keep: Path | None = None
) -> tuple[Scene, list[Outcome]]:
    bundles = [load_bundle(model) for model in models]
    if keep and any((keep / name).exists() for name in _FILES):
        raise EarmuffError(f"{keep}: holds an earlier demo; delete it, or give another --keep")
    scene = make_scene(load_corpus(data) if data else None, bundles[-1].labels, minutes, seed)
    names = [f"device-{number}" for number in range(1, len(bundles) + 1)]
    with running_processes() as group:
        folder = group.folder
        _write_scene(scene, folder)
        print("Playing the scene: devices -> proxy -> cloud", file=sys.stderr)
        cloud = group.cloud(*(word for bundle in bundles for word in ("--model", bundle.path)))
        route = "--listen", "127.0.0.1:0", "--cloud", cloud["listen"]
        proxy = group.start("attack", "proxy", *route, "--record", folder / CAPTURE, "--json")
        address = proxy.ready()["listen"]
        replay = "--file", folder / AUDIO, "--fast", "--allow-leaky", "--patience", 60
        devices = [
            group.device(address, name, "--model", bundle.path, *replay)
            for name, bundle in zip(names, bundles, strict=True)
        ]
        for device in devices:
            device.result()
        proxy.stop()
        stored = group.events()
        print("Training a fresh speech detector on each device's traffic", file=sys.stderr)
        outcomes, turns = [], read_turns(folder / TIMES)
        unspoken = scene.without_speech().audio().clip(-1, 1)
        for name, bundle in zip(names, bundles, strict=True):
            traffic = read_traffic(folder / CAPTURE, name)
            events = [_event(e, traffic.start_us) for e in stored if e["device"] == name]
            score, guesses = eavesdrop(traffic, turns, seed)
            control = replace(traffic, codes=embed(unspoken, RATE, model=bundle))
            chance = eavesdrop(control, turns, seed)[0].auc
            outcomes.append(Outcome(bundle.name, score, traffic.codes, guesses, events, chance))
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            for name in _FILES:
                shutil.copy(folder / name, keep)
    return scene, outcomes


def _write_scene(scene: Scene, folder: Path) -> None:
    soundfile.write(folder / AUDIO, scene.audio().clip(-1, 1), RATE)
    turns = [(round(s.start, 2), round(scene.end(s), 2), s.label) for s in scene.speech]
    with (folder / TIMES).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("start", "end", "speaker"), *turns])


def _event(event: dict, start_us: int) -> Event:
    start, end = (
        round(datetime.fromisoformat(event[key]).timestamp() - start_us / 1e6, 2)
        for key in ("start", "end")
    )
    return Event(event["label"], start, end, event["score"])
