"""Threads, since ONNX Runtime, NumPy and the learners all release the interpreter's lock."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from earmuff_training.fitting.hardware import torch_threads

_MOST_THREADS = 8

T = TypeVar("T")
R = TypeVar("R")


def in_threads(work: Callable[[T], R], jobs: Sequence[T], what: str) -> list[R]:
    # OpenMP's limit is per thread, and that of BLAS is for the process.
    pool = ThreadPoolExecutor(
        min(cpu_count(), _MOST_THREADS), initializer=threadpool_limits, initargs=(1, "openmp")
    )
    with torch_threads(1), threadpool_limits(1, "blas"):
        try:
            return list(tqdm(pool.map(work, jobs), what, len(jobs), leave=False, disable=None))
        finally:
            pool.shutdown(cancel_futures=True)
