"""Work on fixed chunks of rows, added in a fixed order, so that any number of threads gives the same bits."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

import numba
import numpy as np

from logreg.forking import hold_across_fork

T = TypeVar("T")

_WORTH_A_THREAD = 150e3  # nanoseconds of work that repay waking one
_CHUNK_TIME, _LONGEST_CHUNK = 1.5e6, 5e8  # Ctrl-C is heard between chunks
_MOST_CHUNKS = 64
_UNTHREADED = 32


class _Pool:
    """Daemon threads, since the standard executor refuses work once the main thread has ended."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[Task] = SimpleQueue()
        self._size = 0

    def offer(self, task: "Task") -> None:
        if self._size < numba.config.NUMBA_NUM_THREADS:
            with suppress(RuntimeError):  # no thread can start, as at exit, so the task's owner runs it
                threading.Thread(target=self._serve, name="logreg", daemon=True).start()
                self._size += 1
        if self._size:
            self._queue.put(task)

    def _serve(self) -> None:
        while True:
            self._queue.get().run()


_pool = cache(_Pool)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


class Task(Generic[T]):
    """Work that another thread may take. If none has when the result is wanted, the caller does it."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._future: Future[T] = Future()
        _pool().offer(self)

    def run(self) -> None:
        if self._future.set_running_or_notify_cancel():
            try:
                self._future.set_result(self._work())
            except BaseException as error:
                self._future.set_exception(error)

    def result(self) -> T:
        return self._work() if self._future.cancel() else self._future.result()

    def abandon(self) -> BaseException | None:
        """Drop the work, or wait for its end if it has begun. Returns its error."""
        return None if self._future.cancel() else self._future.exception()


def in_order(works: Iterable[Callable[[], T]], ahead: int) -> Iterator[T]:
    """The results, computed on threads, with at most `ahead` under way beyond the one that is awaited."""
    pending: deque[Task[T]] = deque()
    try:
        for work in works:
            pending.append(Task(work))
            if len(pending) > min(ahead, numba.config.NUMBA_NUM_THREADS):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for task in pending:
            task.abandon()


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
    pairs = max(min(pairs, _MOST_CHUNKS // 2), cost / (2 * _LONGEST_CHUNK), 1)
    size = unit * -(-n // (unit * 2 * int(pairs)))
    job = _Job(work, [(start, min(start + size, n)) for start in range(0, n, size)])
    helpers = [Task(job.run) for _ in range(min(numba.config.NUMBA_NUM_THREADS, len(job.chunks)) - 1)]
    try:
        job.run()
    finally:  # even after an error, since X must outlive the threads that read it
        errors = [helper.abandon() for helper in helpers]
    for error in filter(None, errors):
        raise error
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


_blas_lock = threading.RLock()
hold_across_fork(_blas_lock)  # so a child also starts with the user's own limit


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


def repeatable(*arrays: np.ndarray) -> AbstractContextManager:
    """For linear algebra on these arrays, whose bits must not depend on threads. BLAS starts none for small ones."""
    return one_blas_thread() if any(max(array.shape) > _UNTHREADED for array in arrays) else nullcontext()
