"""Work on fixed chunks of rows, added in a fixed order, so that any number of threads gives the same bits."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numba
import numpy as np

_WORTH_A_THREAD = 150e3  # nanoseconds of work that repay waking one
_CHUNK_TIME = 1.5e6
_MOST_CHUNKS = 64


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "logreg")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


def add(a: Any, b: Any) -> Any:
    """The sum of two numbers or arrays, or of two tuples of them. None counts as nothing."""
    if a is None or b is None:
        return b if a is None else a
    if isinstance(a, tuple):
        return getattr(a, "_make", tuple)(add(u, v) for u, v in zip(a, b, strict=True))
    return a + b


def over_chunks(work: Callable[[int, int], Any], n: int, unit: int, cost: float, result_size: int = 0) -> Any:
    """The sum of work(start, stop) over chunks of range(n) that start at multiples of `unit`.

    The chunks depend on `cost`, an estimate in nanoseconds, and on the size of a result; never on the machine.
    """
    if cost < 2 * _WORTH_A_THREAD or n <= unit:
        return work(0, n)
    pairs = cost / (2 * max(_CHUNK_TIME, 40.0 * result_size))
    size = unit * -(-n // (unit * 2 * int(min(max(pairs, 1), _MOST_CHUNKS // 2))))
    job = _Job(work, [(start, min(start + size, n)) for start in range(0, n, size)])
    helpers = [_pool().submit(job.run) for _ in range(min(numba.config.NUMBA_NUM_THREADS, len(job.chunks)) - 1)]
    try:
        job.run()
    finally:  # even after an error, since X must outlive the threads that read it
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return job.total


class _Job:
    """Chunks that threads take in turn. The caller takes them too, so a busy pool cannot block it."""

    def __init__(self, work: Callable[[int, int], Any], chunks: list[tuple[int, int]]) -> None:
        self.work, self.chunks = work, chunks
        self.total: Any = None
        self._taken = self._added = 0
        self._waiting: dict[int, Any] = {}
        self._lock = threading.Lock()

    def run(self) -> None:
        try:
            while (i := self._take()) < len(self.chunks):
                self._add(i, self.work(*self.chunks[i]))
        finally:
            with self._lock:
                self._taken = len(self.chunks)  # an error or Ctrl-C stops the other threads too

    def _take(self) -> int:
        with self._lock:
            self._taken += 1
            return self._taken - 1

    def _add(self, i: int, result: Any) -> None:
        with self._lock, np.errstate(all="ignore"):  # whoever asked for the sums checks them
            self._waiting[i] = result
            while self._added in self._waiting:
                self.total = add(self.total, self._waiting.pop(self._added))
                self._added += 1


_blas_lock = threading.Lock()


@cache
def _controller() -> Any:
    import scipy.linalg  # noqa: F401  (the controller finds only libraries that are loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the whole process's, so concurrent fits take turns, and the user's setting comes back."""
    with _blas_lock, _controller().limit(limits=1, user_api="blas"):
        yield
