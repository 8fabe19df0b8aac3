"""What the benchmark and the sweep share: their options, and running a list of workloads."""

import argparse
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.contest import Budget, Contest, Referee
from benchmarks.problems import LAYOUTS, Generator, Problem
from benchmarks.report import Measurement, Result, changes, saved_times, summary

SLOW_THE_PEERS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


@dataclass(frozen=True)
class Setting:
    """What a workload builds on. The folder and all that `cleanup` holds last until it has been timed."""

    make: Generator
    layout: str
    folder: Path
    cleanup: ExitStack

    def laid_out(self, problem: Problem) -> Problem:
        return problem.laid_out(self.layout)


@dataclass(frozen=True)
class Workload:
    """`target` is the least ratio for a contest, and the greatest value for a measurement."""

    name: str
    target: float
    build: Callable[[Setting], Contest | Measurement]


def parser(command: str, description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(f"python -m {command}", description=description)
    options.add_argument("--list", action="store_true", help="print the workloads' names")
    options.add_argument("--alone", action="store_true", help="time logreg only, with no check of accuracy")
    options.add_argument(
        "--against", type=saved_times, metavar="JSON", help="compare logreg's times with a saved run's"
    )
    options.add_argument("--scale", type=float, default=1.0, help="multiply the large sizes by this")
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--layout", choices=LAYOUTS, default="C", help="how X is held (F: sparse as CSC)")
    options.add_argument("--output", type=Path, default=Path("output"), help="the folder for the results")
    return options


def restart_without_slow_settings() -> None:
    """OpenBLAS has read them by now, so only a new process is rid of them."""
    if any(name in os.environ for name in SLOW_THE_PEERS):
        environment = {name: value for name, value in os.environ.items() if name not in SLOW_THE_PEERS}
        os.execve(sys.executable, sys.orig_argv, environment)


def _measure(workload: Workload, options: argparse.Namespace, budget: Budget) -> Result:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory()))
        built = workload.build(Setting(Generator(options.seed, options.scale), options.layout, folder, cleanup))
        if isinstance(built, Measurement):
            return Result(workload.name, workload.target, measurement=built)
        return Result(workload.name, workload.target, outcome=Referee(built, budget).run(options.alone))


def run(workloads: list[Workload], options: argparse.Namespace, budget: Budget) -> Iterator[Result]:
    """A workload that raises is reported as failed, so that one fault does not cost the whole run."""
    for workload in workloads:
        start = perf_counter()
        try:
            result = _measure(workload, options, budget)
        except Exception as error:
            traceback.print_exc()
            result = Result(workload.name, workload.target, error=f"{type(error).__name__}: {error}")
        print(f"[{perf_counter() - start:5.1f} s] {result}", file=sys.stderr)
        yield result


def conclude(results: list[Result], against: dict[str, float] | None) -> None:
    """A missed target may be noise, so only an error or a wrong answer fails the command."""
    print(summary(results))
    if against is not None:
        print(changes(results, against))
    sys.exit(any(result.verdict in ("FAILED", "INACCURATE") for result in results))
