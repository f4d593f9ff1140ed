"""The live path, the file commands and the Python API, each as a ratio to the baseline."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np

from earmuff.text.tables import table
from earmuff_experiments import synthetic
from earmuff_experiments.processes import Process

RATE, HOUR = synthetic.SAMPLE_RATE, 3600
# A child's peak memory counts its parent's, so a bare interpreter starts each command.
MEASURE = """
import os, sys, time
start, quiet = time.perf_counter(), [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(pid, 0)
megabytes = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, megabytes)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    name: str
    windows: int
    target: str
    seconds: float
    cpu_seconds: float
    megabytes: float | None = None

    def cells(self, baseline: "Timing") -> dict[str, str]:
        times = {"time": self.seconds, "CPU": self.cpu_seconds}
        ratio = baseline.seconds * self.windows / self.seconds
        return {
            "work": self.name,
            **{k: f"{s:.2f} s" if s >= 0.1 else f"{s * 1000:.3f} ms" for k, s in times.items()},
            "memory": f"{self.megabytes:.0f} MB" if self.megabytes else "",
            "ratio": f"{ratio:.1f}x" if ratio else "",
            "target": self.target,
        }


def process(name: str, windows: int, target: str, runs: int, *arguments: object) -> Timing:
    """The median run of a whole `earmuff` process."""
    measure = sys.executable, "-S", "-c", MEASURE
    outputs = [Process(*arguments, before=measure).result() for _ in range(runs)]
    results = [tuple(map(float, output.split())) for output in outputs]
    return Timing(name, windows, target, *statistics.median_low(results))


def call(name: str, windows: int, target: str, work: Callable[[], object], each: int = 1) -> Timing:
    """The median of five runs of `each` calls, after one call to warm up."""
    work()
    results = []
    for _ in range(5):
        wall, cpu = time.perf_counter(), time.process_time()
        for _ in range(each):
            work()
        results.append(((time.perf_counter() - wall) / each, (time.process_time() - cpu) / each))
    return Timing(name, windows, target, *statistics.median_low(results))


def in_process(model: str, scene: np.ndarray) -> Iterator[Timing]:
    from _baseline import SAMPLE_RATE, thesis_pipeline

    import earmuff
    from earmuff.embedder import Embedder

    thesis, second = thesis_pipeline(), scene[:SAMPLE_RATE]
    yield call("baseline, one window", 1, "", lambda: thesis(second), each=40)
    bundle = earmuff.load_bundle(model)
    embedder, hop = Embedder(bundle), bundle.manifest.features.hop_samples
    hops = iter(np.resize(scene, (5001, hop)))
    yield call("live path, one window", 1, "25x", lambda: embedder.push(next(hops)), each=1000)
    clip, long = scene[: 5 * RATE], np.tile(scene, 10)
    for name, audio, each in (("5 s", clip, 50), ("5 min", long, 1)):
        windows = 2 * len(audio) // RATE - 1

        def classify(audio: np.ndarray = audio) -> object:
            return earmuff.classify(audio, RATE, model=bundle)

        yield call(f"earmuff.classify, {name}", windows, "", classify, each)
    yield call("earmuff.degrade, 5 min", 0, "", lambda: earmuff.degrade(long, RATE))


def processes(model: str, scene: np.ndarray, folder: Path, quick: bool) -> Iterator[Timing]:
    import soundfile
    import soxr

    classify, repeats = ("classify", "--json", "--model", model), HOUR // synthetic.SECONDS
    yield process("earmuff --help", 0, "0.2 s", 5, "--help")
    (folder / "clips").mkdir()
    for index in range(1000):
        start = index * (len(scene) - 5 * RATE) // 1000
        clip = synthetic.write_wav(folder / f"clips/{index}.wav", scene[start : start + 5 * RATE])
    yield process("classify, one 5 s clip", 9, "0.4 s", 5, *classify, clip)
    yield process("classify, 1,000 clips of 5 s", 9000, "5 s", 1, *classify, clip.parent)
    hour = synthetic.write_wav(folder / "hour.wav", scene, repeats)
    yield process("classify, 1 h", 2 * HOUR, "4 s", 1, *classify, hour)
    if quick:
        return
    yield process("classify --windows, 1 h", 2 * HOUR, "", 1, *classify, "--windows", hour)
    yield process("embed, 1 h", 2 * HOUR, "", 1, "embed", *classify[1:], hour)
    yield process("degrade, 1 h", 0, "", 1, "degrade", "--preset=full", hour, folder / "out.wav")
    stereo, flac = np.outer(soxr.resample(scene, RATE, 44100), [1, 0.5]), folder / "stereo.flac"
    soundfile.write(flac, np.tile(stereo, (20, 1)), 44100)
    yield process("classify, 10 min of stereo FLAC", 1200, "", 1, *classify, flac)
    ten = synthetic.write_wav(hour, scene, 10 * repeats)
    yield process("classify, 10 h", 20 * HOUR, "40 s", 1, *classify, ten)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="home")
    parser.add_argument("--quick", action="store_true", help="leave out the longest inputs")
    arguments = parser.parse_args()
    scene = synthetic.scene().astype(np.float32)
    baseline, *rows = in_process(arguments.model, scene)
    with tempfile.TemporaryDirectory() as folder:
        rows += processes(arguments.model, scene, Path(folder), arguments.quick)
    print(table([row.cells(baseline) for row in (baseline, *rows)]))
    print("ratio: the baseline's time for as many windows, over this time")


if __name__ == "__main__":
    main()
