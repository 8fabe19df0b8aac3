"""Measurements that have a limit instead of a peer."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from benchmarks.contest import fastest
from benchmarks.fitting import estimator
from benchmarks.problems import Problem
from benchmarks.report import Measurement
from benchmarks.storage import output_of, start_script


def first_compilation(problem: Problem, folder: Path) -> Measurement:
    """What a new process pays for an empty cache of compiled code."""

    def seconds() -> float:
        start = perf_counter()
        output_of(*start_script(problem, "estimator"), NUMBA_CACHE_DIR=str(folder / "cache"))
        return perf_counter() - start

    cold = seconds()
    return Measurement(str(problem), cold - seconds(), "s")


def in_fits(problem: object, fit: Callable[[], Any], method: Callable[[Any], Any], rounds: int = 1) -> Measurement:
    """What a method of the fitted model costs for each of its rounds, where no peer has such a method."""
    seconds, model = fastest(fit, 0.1, least=3)
    ratio = fastest(partial(method, model), 0.1, least=3)[0] / rounds / seconds
    return Measurement(str(problem), ratio, "fits" if rounds == 1 else "fits a round")


def peak_memory(call: Callable[[], Any]) -> int:
    """In bytes. tracemalloc sees NumPy's and Numba's arrays, but not Arrow's."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def memory(problem: Problem) -> Measurement:
    """The peak beyond X."""
    estimator(problem)
    peak = peak_memory(partial(estimator, problem))
    return Measurement(f"{problem}, {problem.layout}", peak / (8 * len(problem.y)), "vectors of length n")


def scaling(problem: Problem) -> Measurement:
    rows = len(problem.y) // 10
    tenth = problem.but(values=problem.values[:rows], y=problem.y[:rows])
    times = [fastest(partial(estimator, each), 1.0, least=2)[0] for each in (tenth, problem)]
    return Measurement(f"{tenth} to {problem}", times[1] / times[0], "× the time")
