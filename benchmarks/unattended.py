"""A real device against a real cloud: start-up, live CPU, event latency, and memory over a day."""

import argparse
import os
import shutil
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from cloud_process import CloudProcess
from device.rig import DeviceProcess, stored
from device.sound_server import SoundServer
from tools.tones import RATE, hiss, tone, write

from earmuff_experiments import synthetic

Start = Callable[..., DeviceProcess]
PIPE = ("--file", "-", "--raw", f"s16le:{RATE}")
PULSE_THREAD = "threaded-ml"
ONSETS = 2 + 5.05 * np.arange(10)  # so that they fall at every tenth of a hop


def cpu_seconds(device: DeviceProcess, thread: str = "") -> float:
    tasks = Path(f"/proc/{device.process.pid}/task").iterdir()
    named = [task for task in tasks if thread in (task / "comm").read_text()]
    return sum(int((task / "schedstat").read_text().split()[0]) for task in named) / 1e9


def megabytes(device: DeviceProcess, field: str = "VmHWM") -> float:
    status = Path(f"/proc/{device.process.pid}/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def report(name: str, figure: str, target: str = "") -> None:
    print(f"{name:34}{figure:58}{target}", flush=True)


def ready(start: Start) -> None:
    runs = []
    for _ in range(5):
        began, device = time.perf_counter(), start("ready", *PIPE)
        while "listening" not in device.log and device.process.poll() is None:
            time.sleep(0.005)
        runs.append((time.perf_counter() - began, cpu_seconds(device)))
        device.finish(signal.SIGTERM)
    report("ready", "{:.2f} s ({:.2f} s of CPU)".format(*statistics.median_low(runs)), "1 s")


def beeps() -> np.ndarray:
    audio = hiss(ONSETS[-1] + 4)
    for onset in ONSETS:
        audio[round(onset * RATE) :][: RATE // 2] += tone(3100, 0.5)
    return audio


def live(device: DeviceProcess, cloud: CloudProcess, name: str, play: Callable[[], object]) -> None:
    """Single beeps of half a second in real time, each timed until the cloud's API shows it."""
    device.wait_for("listening")
    time.sleep(2)
    began, used, seen = time.perf_counter(), cpu_seconds(device), []

    def watch() -> None:
        while device.process.poll() is None:
            if sum(event[0] == "alarm" for event in stored(cloud, name)) > len(seen):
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
    device.finish(signal.SIGTERM)
    after = [[t - onset for t in seen if 0 < t - onset < 5] for onset in ONSETS]
    delays = [times[0] for times in after if times]
    spread = f"median {np.median(delays):.2f} s, worst {max(delays):.2f} s; " if delays else ""
    report("  a beep to a stored event", f"{spread}{len(delays)} of {len(ONSETS)} found", "2.5 s")


def live_pipe(start: Start, cloud: CloudProcess) -> None:
    device, audio, chunk = start("pipe", *PIPE), beeps(), RATE // 50

    def play() -> None:
        began = time.perf_counter()
        for end in range(chunk, len(audio), chunk):
            time.sleep(max(began + end / RATE - time.perf_counter(), 0))
            device.feed(audio[end - chunk : end])

    live(device, cloud, "pipe", play)


def live_microphone(start: Start, cloud: CloudProcess, folder: Path) -> None:
    """44.1 kHz stereo. The delay includes that of the player and the sound server."""
    if not shutil.which("pulseaudio"):
        return report("live, microphone", "not measured: it needs pulseaudio")
    path, server = write(folder / "beeps.wav", beeps()), SoundServer()
    server.plug_in()
    try:
        device = start("microphone", "--mic", env=server.env)
        live(device, cloud, "microphone", lambda: server.play(path).wait())
    finally:
        server.close()


def long_replay(start: Start, hours: int) -> None:
    device, scene, sizes = start("day", *PIPE, "--fast"), synthetic.scene(), []
    samples, began = (scene * 32767).astype("<i2").tobytes(), time.perf_counter()
    for _ in range(hours):
        for _ in range(3600 // synthetic.SECONDS):
            device.process.stdin.write(samples)
        sizes.append(megabytes(device, "VmRSS"))
    peak, used = max(megabytes(device), *sizes), cpu_seconds(device)
    if device.finish():
        sys.exit(device.log)
    middle = max(hours // 2, 1)
    marks = ", ".join(f"{sizes[hour - 1]:.1f} at {hour} h" for hour in (1, middle, hours))
    report(f"memory over {hours} h, --fast", f"peak {peak:.1f} MB; {marks}", "100 MB, flat")
    report("  which took", f"{time.perf_counter() - began:.0f} s ({used:.0f} s of CPU)")


def short_files(start: Start, folder: Path) -> None:
    clip = synthetic.scene()[: 5 * RATE]
    for count in (1, 1000):
        for number in range(count):
            write(folder / f"{count}/{number}.wav", clip)
        began, used = time.perf_counter(), sum(os.times()[2:4])
        device = start("clips", "--fast", "--file", folder / str(count))
        if device.finish():
            sys.exit(device.log)
        took = f"{time.perf_counter() - began:.1f} s ({sum(os.times()[2:4]) - used:.1f} s of CPU)"
        report(f"replay of {count:,} x 5 s, --fast", took)


def main() -> None:
    parts = ["ready", "pipe", "microphone", "files", "day"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--hours", type=int, default=24)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as temporary,
        CloudProcess(Path(temporary), "--log-level", "error") as cloud,
    ):
        folder, devices = Path(temporary), []
        cloud_options = ["--cloud", cloud.address, "--state-dir", folder, "--allow-leaky"]

        def start(name: str, *options: object, env: dict[str, str] | None = None) -> DeviceProcess:
            devices.append(DeviceProcess(*cloud_options, "--name", name, *options, env=env))
            return devices[-1]

        runs = {
            "ready": lambda: ready(start),
            "pipe": lambda: live_pipe(start, cloud),
            "microphone": lambda: live_microphone(start, cloud, folder),
            "files": lambda: short_files(start, folder),
            "day": lambda: long_replay(start, arguments.hours),
        }
        report(f"on {os.cpu_count()} cores", "", "target")
        try:
            for part in arguments.only:
                runs[part]()
        finally:
            for device in devices:
                device.process.kill()


if __name__ == "__main__":
    main()
