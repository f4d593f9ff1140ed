"""The live path, the file commands and the Python API, each as a ratio to YAMNet on one core."""

import argparse
import math
import os
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from itertools import cycle
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled

import av
import numpy as np
import soxr

import earmuff
from earmuff.embedder import Embedder
from earmuff.text.tables import table
from earmuff_evaluation.yamnet import yamnet_scores
from earmuff_experiments import synthetic
from earmuff_experiments.processes import Process

RATE, SECONDS, HOUR, CLIPS = synthetic.SAMPLE_RATE, synthetic.SECONDS, 3600, 1000
# A child's peak memory counts its parent's, so a bare interpreter starts each command.
MEASURE = """
import os, sys, time
start, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(pid, 0)
megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - start, megabytes)
sys.exit(os.waitstatus_to_exitcode(status))
"""


WHERE = (
    "It needs YAMNet: give --yamnet, or set EARMUFF_YAMNET to the path of"
    " yamnet_audio_classifier_with_metadata.tflite, from github.com/tensorflow/tflite-support"
)
CODECS = {"flac": "flac", "mp3": "libmp3lame", "m4a": "aac"}


def call(work: Callable[[], object], each: int = 1) -> float:
    """The best of five runs of `each` calls, after one call to warm up."""
    work()
    return min(timeit.repeat(work, number=each, repeat=5)) / each


def process(*arguments: object, runs: int = 1) -> tuple[float, float]:
    """The seconds and megabytes of the best run of a whole `earmuff` process."""
    measure = sys.executable, "-S", "-c", MEASURE
    outputs = [Process(*arguments, before=measure).result() for _ in range(runs)]
    return min([tuple(map(float, output.split())) for output in outputs])


class Bench:
    """Other work only ever slows a run, so each time is the best of several. YAMNet's is its best
    of all, and it is timed again after every row.
    """

    def __init__(self, model: str, yamnet: Path) -> None:
        self.model, self.yamnet, self.rows, self.peer = model, yamnet, [], math.inf
        self.scene = synthetic.scene().astype(np.float32)
        self.classify = "classify", "--json", "--model", model

    def report(self, work: str, windows: int, seconds: float, megabytes=0.0, note="") -> None:
        """YAMNet has the audio in memory, and its model loaded."""
        took = call(lambda: yamnet_scores(self.yamnet, self.scene, RATE, 0.5))
        self.peer = min(self.peer, took / (2 * SECONDS - 1))
        self.rows.append((work, windows, seconds, megabytes, note))

    def table(self) -> str:
        return table(
            [
                {
                    "work": work,
                    "time": f"{seconds:.2f} s" if seconds >= 0.1 else f"{seconds * 1e3:.2f} ms",
                    "times YAMNet's speed": f"{self.peer * windows / seconds:.2f}"
                    if windows
                    else "",
                    "memory": f"{megabytes:.0f} MB" if megabytes else "",
                    "note": note,
                }
                for work, windows, seconds, megabytes, note in [
                    ("YAMNet, one window", 1, self.peer, 0, ""),
                    *self.rows,
                ]
            ]
        )

    def in_process(self) -> None:
        bundle = earmuff.load_bundle(self.model)
        embedder, hops = Embedder(bundle), cycle(self.scene.reshape(-1, RATE // 2))
        self.report("live path, one window", 1, call(lambda: embedder.push(next(hops)), 600))
        clip, long = self.scene[: 5 * RATE], np.tile(self.scene, 10)
        for name, audio, each in (("5 s", clip, 50), ("5 min", long, 1)):
            seconds = call(partial(earmuff.classify, audio, RATE, model=bundle), each)
            self.report(f"earmuff.classify, {name}", 2 * len(audio) // RATE - 1, seconds)
        self.report("earmuff.degrade, 5 min", 0, call(lambda: earmuff.degrade(long, RATE)))

    def long_files(self, folder: Path) -> None:
        hour = synthetic.write_wav(folder / "hour.wav", self.scene, HOUR // SECONDS)
        seconds, megabytes = process(*self.classify, hour, runs=5)
        self.report("classify, 1 h", 2 * HOUR, seconds, megabytes)
        self.report(
            "classify --windows, 1 h", 2 * HOUR, *process(*self.classify, "--windows", hour)
        )
        self.report("embed, 1 h", 2 * HOUR, *process("embed", *self.classify[1:], hour))
        self.report(
            "degrade, 1 h", 0, *process("degrade", "--preset=full", hour, folder / "out.wav")
        )
        short = synthetic.write_wav(folder / "short.wav", self.scene, 20)
        model = process(*self.classify, short, runs=3)[0]
        for suffix, codec in CODECS.items():
            file = encode(np.tile(self.scene, 20), folder / f"stereo.{suffix}", codec)
            took, megabytes = process(*self.classify, file, runs=3)
            note = f"{took / (decoding(file) + model):.2f} times decoding and resampling plus WAV"
            self.report(f"classify, 10 min of stereo {suffix}", 1200, took, megabytes, note)

    def ten_hours(self, folder: Path) -> None:
        ten = synthetic.write_wav(folder / "hour.wav", self.scene, 10 * HOUR // SECONDS)
        self.report("classify, 10 h", 20 * HOUR, *process(*self.classify, ten))

    def short_files(self, folder: Path, cores: list[int]) -> None:
        self.report("earmuff --help", 0, *process("--help", runs=5))
        (folder / "clips").mkdir()
        for index in range(CLIPS):
            start = index * (len(self.scene) - 5 * RATE) // CLIPS
            clip = synthetic.write_wav(
                folder / f"clips/{index}.wav", self.scene[start:][: 5 * RATE]
            )
        self.report("classify, one clip of 5 s", 9, *process(*self.classify, clip, runs=5))
        one = process(*self.classify, clip.parent, runs=3)
        self.report(f"classify, {CLIPS:,} clips", 9 * CLIPS, *one)
        if len(cores) > 1:
            os.sched_setaffinity(0, cores[:2])
            two = process(*self.classify, clip.parent, runs=3)[0]
            os.sched_setaffinity(0, cores[:1])
            self.report("the same on two cores", 0, two, note=f"{one[0] / two:.2f} times one core")


def encode(audio: np.ndarray, path: Path, codec: str) -> Path:
    """As 44.1 kHz stereo."""
    stereo = np.outer([1, 0.5], soxr.resample(audio, RATE, 44100)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(stereo, "fltp", "stereo")
    frame.sample_rate = 44100
    with av.open(path, "w") as file:
        track = file.add_stream(codec, 44100, layout="stereo")
        file.mux([*track.encode(frame), *track.encode(None)])
    return path


def decoding(path: Path) -> float:
    """What FFmpeg's decoder and soxr take alone, in seconds."""
    began = time.perf_counter()
    with av.open(path) as file:
        samples = sum(frame.samples for frame in file.decode(audio=0))
    decoded, audio = time.perf_counter() - began, np.ones(samples, np.float32)
    return decoded + timeit.timeit(lambda: soxr.resample(audio, 44100, RATE), number=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="home")
    parser.add_argument("--yamnet", type=Path, default=os.environ.get("EARMUFF_YAMNET"))
    parser.add_argument("--only", choices=["calls", "long", "short", "10h"], nargs="+")
    given = parser.parse_args()
    if not given.yamnet:
        return print(f"Skipped. {WHERE}")
    bench, cores = Bench(given.model, given.yamnet), sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])  # the commands inherit it
    with tempfile.TemporaryDirectory() as folder:
        parts = {
            "calls": bench.in_process,
            "long": lambda: bench.long_files(Path(folder)),
            "short": lambda: bench.short_files(Path(folder), cores),
            "10h": lambda: bench.ten_hours(Path(folder)),
        }
        for part in given.only or parts:
            parts[part]()
    print(bench.table())


if __name__ == "__main__":
    main()
