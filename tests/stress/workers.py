"""Judge problems in worker processes, each problem under a limit on its CPU time."""

import multiprocessing
import os
import signal
import time
import traceback
from contextlib import nullcontext
from multiprocessing.connection import wait
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from numba.core import event

from . import grouped
from .judge import WrongAnswer, fit_publicly, judge
from .problems import draw
from .shortcuts import watch

LIMIT = 10.0  # CPU seconds for a fit, apart from compiling; a large one needs a few tenths
ORACLE_LIMIT = 60.0
ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"), "1")


class Verdict(NamedTuple):
    problem: str
    outcome: str  # or the reason for a failure
    details: str | None = None  # None unless it failed
    shortcuts: frozenset = frozenset()
    seconds: float = 0.0

    def __str__(self):
        return f"{self.problem} | {self.outcome}: {' '.join((self.details or '').split())[:200]}"


def run(seeds, workers=2, limit=LIMIT):
    """A verdict for each seed, as it comes. A worker that dies fails its problem, and another takes its place."""
    context, waiting, busy = multiprocessing.get_context("spawn"), list(seeds)[::-1], {}

    def start():
        pipe, other_end = context.Pipe()
        process = context.Process(target=_serve, args=(other_end, limit), daemon=True)
        with patch.dict(os.environ, ONE_THREAD):
            process.start()
        other_end.close()
        return pipe, process

    def assign(pipe, process):
        busy[pipe] = process, waiting[-1]
        pipe.send(waiting.pop())

    while waiting or busy:
        while waiting and len(busy) < workers:
            assign(*start())
        for pipe in wait(list(busy)):
            process, seed = busy.pop(pipe)
            try:
                yield pipe.recv()
            except (EOFError, ConnectionError):
                process.join()
                reason = {-signal.SIGPROF: "time limit", -signal.SIGVTALRM: "the oracle ran out of time"}
                yield Verdict(str(draw(seed)), reason.get(process.exitcode, "crash"), f"status {process.exitcode}")
                continue
            if waiting:
                assign(pipe, process)
            else:
                pipe.send(None)
                process.join()


class _StopClockWhileCompiling(event.Listener):
    def __init__(self):
        self.left = []

    def on_start(self, _):
        self.left.append(signal.setitimer(signal.ITIMER_PROF, 0)[0])

    def on_end(self, _):
        signal.setitimer(signal.ITIMER_PROF, self.left.pop())


def _serve(pipe, limit):
    """The timers' signals have no handler, so they end the process even inside compiled code."""

    def fit(case):
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.setitimer(signal.ITIMER_PROF, limit)
        try:
            return case.fit() if isinstance(case, grouped.Grouped) else fit_publicly(case)
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            signal.setitimer(signal.ITIMER_VIRTUAL, ORACLE_LIMIT)

    event.register("numba:compiler_lock", _StopClockWhileCompiling())
    for seed in iter(pipe.recv, None):
        pipe.send(_verdict(seed, fit))


def _verdict(seed, fit):
    began, case = time.process_time(), draw(seed)
    is_grouped = isinstance(case, grouped.Grouped)
    with nullcontext(()) if is_grouped else watch(case) as taken:
        try:
            outcome, details = (grouped.judge if is_grouped else judge)(case, fit), None
        except WrongAnswer as error:
            outcome, details = error.args
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            outcome, details = type(error).__name__, f"{Path(place.filename).name}:{place.lineno} {error}"
    return Verdict(str(case), outcome, details, frozenset(taken), time.process_time() - began)
