"""A real device against a real cloud: start-up, live CPU, event latency, and memory over a day."""

import argparse
import json
import os
import shutil
import statistics
import threading
import time
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import PIPE
from typing import Any

import numpy as np
import soundfile
from joblib import cpu_count

from earmuff.text.tables import table
from earmuff_experiments import synthetic
from earmuff_experiments.cameras import Cameras
from earmuff_experiments.processes import Process, Processes, running_processes
from earmuff_experiments.sound_server import SoundServer

Start = Callable[..., Process]
RATE = 16000
RAW = ("--file", "-", "--raw", f"s16le:{RATE}")
PULSE_THREAD = "threaded-ml"
ONSETS = 2 + 11.1 * np.arange(5)  # too far apart to join, and at every fifth of a hop
figures: list[dict[str, str]] = []


def cpu_seconds(device: Process, thread: str = "") -> float:
    tasks = Path(f"/proc/{device.pid}/task").iterdir()
    named = [task for task in tasks if thread in (task / "comm").read_text()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in named) / 1e9


def megabytes(device: Process, field: str = "VmHWM") -> float:
    status = Path(f"/proc/{device.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def report(name: str, figure: str, target: str = "") -> None:
    figures.append({f"on {cpu_count()} cores": name, "measured": figure, "target": target})


def ready(start: Start) -> None:
    runs = []
    for _ in range(5):
        began, device = time.perf_counter(), start("ready", *RAW)
        while "listening" not in device.log and device.poll() is None:
            time.sleep(0.005)
        runs.append((time.perf_counter() - began, cpu_seconds(device)))
        device.stop()
    report("ready", "{:.2f} s ({:.2f} s of CPU)".format(*statistics.median_low(runs)), "1 s")


def beeps() -> np.ndarray:
    audio = np.random.default_rng(0).normal(0, 0.01, round((ONSETS[-1] + 4) * RATE))
    beep = 0.2 * np.sin(2 * np.pi * 3100 * np.arange(RATE // 2) / RATE)
    for onset in ONSETS:
        audio[round(onset * RATE) :][: RATE // 2] += beep
    return audio


def live(
    device: Process, url: str, name: str, play: Callable[[], object], settle: float = 2
) -> None:
    """Single beeps of half a second in real time, each timed until the cloud's API shows it."""
    device.wait_for("listening")
    time.sleep(settle)
    began, used, seen = time.perf_counter(), cpu_seconds(device), []
    browser = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def watch() -> None:
        while device.poll() is None:
            stored = json.load(browser.open(f"{url}/api/events?device={name}"))
            if len(stored["events"]) > len(seen):
                seen.append(time.perf_counter() - began)
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    pulse = cpu_seconds(device, PULSE_THREAD)
    play()
    elapsed = time.perf_counter() - began
    share, pulse = (cpu_seconds(device) - used) / elapsed, cpu_seconds(device, PULSE_THREAD) - pulse
    report(f"live, {name}", f"{share:.2%} of a core, peak {megabytes(device):.1f} MB", "1%, 100 MB")
    if pulse:
        report("  of which PulseAudio's client", f"{pulse / elapsed:.2%}")
    device.stop()
    after = [[t - onset for t in seen if 0 < t - onset < 5] for onset in ONSETS]
    delays = [times[0] for times in after if times]
    spread = f"median {np.median(delays):.2f} s, worst {max(delays):.2f} s; " if delays else ""
    report("  a beep to a stored event", f"{spread}{len(delays)} of {len(ONSETS)} found", "2.5 s")


def live_pipe(start: Start, url: str) -> None:
    device, audio, chunk = start("pipe", *RAW), beeps(), RATE // 50

    def play() -> None:
        began = time.perf_counter()
        for end in range(chunk, len(audio), chunk):
            time.sleep(max(began + end / RATE - time.perf_counter(), 0))
            device.stdin.write((audio[end - chunk : end] * 32767).astype("<i2").tobytes())
            device.stdin.flush()

    live(device, url, "pipe", play)


def live_microphone(start: Start, url: str, folder: Path) -> None:
    """44.1 kHz stereo. The delay includes that of the player and the sound server."""
    if not shutil.which("pulseaudio"):
        return report("live, microphone", "not measured: it needs pulseaudio")
    path, server = folder / "beeps.wav", SoundServer()
    soundfile.write(path, beeps(), RATE)
    server.plug_in()
    try:
        device = start("microphone", "--mic", env=server.env)
        live(device, url, "microphone", lambda: server.play(path).wait())
    finally:
        server.close()


def live_camera(start: Start, url: str, folder: Path) -> None:
    """G.711 over RTSP. The file plays once the device has connected, so delays include that."""
    soundfile.write(folder / "beeps.wav", beeps(), RATE)
    with Cameras(folder) as cameras:
        device = start("camera", "--camera", cameras.url("beeps"))
        live(device, url, "camera", lambda: time.sleep(ONSETS[-1] + 3), settle=0)


def eight(group: Processes, address: str, kind: str, values: list[str], **options: Any) -> None:
    tables = [f'[[source]]\nname = "{kind} {n}"\n{kind} = "{v}"\n' for n, v in enumerate(values)]
    (group.folder / "eight.toml").write_text("".join(tables))
    device = group.device(address, "eight", "--config", group.folder / "eight.toml", **options)
    device.wait_for("listening", 8)
    time.sleep(10)
    logged, began, used = device.log, time.perf_counter(), cpu_seconds(device)
    pulse = cpu_seconds(device, PULSE_THREAD)
    time.sleep(30)
    elapsed, pulse = time.perf_counter() - began, cpu_seconds(device, PULSE_THREAD) - pulse
    share = (cpu_seconds(device) - used) / elapsed
    if "stalled" in device.log.removeprefix(logged) or logged.count("stalled") > logged.count(
        "recov"
    ):
        raise SystemExit(device.log)
    report(
        f"eight {kind}s", f"{share:.2%} of a core, peak {megabytes(device):.1f} MB", "5%, 200 MB"
    )
    if pulse:
        report("  of which PulseAudio's client", f"{pulse / elapsed:.2%}")
    device.stop()


def eight_cameras(group: Processes, address: str) -> None:
    soundfile.write(group.folder / "room.wav", beeps(), RATE)
    with Cameras(group.folder) as cameras:
        eight(group, address, "camera", [cameras.url("room")] * 8)


def eight_microphones(group: Processes, address: str) -> None:
    rooms, server = tuple(f"room{number}" for number in range(8)), SoundServer()
    server.plug_in(behind=rooms)
    try:
        eight(group, address, "mic", list(rooms), env=server.env)
    finally:
        server.close()


def long_replay(start: Start, hours: int) -> None:
    device, scene, sizes = start("day", *RAW, "--fast"), synthetic.scene(), []
    samples, began = (scene * 32767).astype("<i2").tobytes(), time.perf_counter()
    for _ in range(hours):
        for _ in range(3600 // synthetic.SECONDS):
            device.stdin.write(samples)
        sizes.append(megabytes(device, "VmRSS"))
    peak, used = max(megabytes(device), *sizes), cpu_seconds(device)
    device.stdin.close()
    device.result()
    middle = max(hours // 2, 1)
    marks = ", ".join(f"{sizes[hour - 1]:.1f} at {hour} h" for hour in (1, middle, hours))
    report(f"memory over {hours} h, --fast", f"peak {peak:.1f} MB; {marks}", "100 MB, flat")
    report("  which took", f"{time.perf_counter() - began:.0f} s ({used:.0f} s of CPU)")


def short_files(start: Start, folder: Path) -> None:
    clip = synthetic.scene()[: 5 * RATE]
    for count in (1, 1000):
        (folder / str(count)).mkdir()
        for number in range(count):
            soundfile.write(folder / f"{count}/{number}.wav", clip, RATE)
        began, used = time.perf_counter(), sum(os.times()[2:4])
        start("clips", "--fast", "--file", folder / str(count)).result()
        took = f"{time.perf_counter() - began:.1f} s ({sum(os.times()[2:4]) - used:.1f} s of CPU)"
        report(f"replay of {count:,} x 5 s, --fast", took)


def main() -> None:
    parts = ["ready", "pipe", "microphone", "camera", "cameras", "microphones", "files", "day"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--hours", type=int, default=24)
    arguments = parser.parse_args()
    with running_processes() as group:
        cloud, folder = group.cloud(), group.folder

        start = partial(group.device, cloud["listen"], stdin=PIPE)
        runs = {
            "ready": lambda: ready(start),
            "pipe": lambda: live_pipe(start, cloud["http"]),
            "microphone": lambda: live_microphone(start, cloud["http"], folder),
            "camera": lambda: live_camera(start, cloud["http"], folder),
            "cameras": lambda: eight_cameras(group, cloud["listen"]),
            "microphones": lambda: eight_microphones(group, cloud["listen"]),
            "files": lambda: short_files(start, folder),
            "day": lambda: long_replay(start, arguments.hours),
        }
        for part in arguments.only:
            runs[part]()
    print(table(figures))


if __name__ == "__main__":
    main()
