"""The rules: time to the same accuracy, with each peer at the loosest tolerance that passes."""

import multiprocessing
import os
import signal
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

DECADES = tuple(10.0**-k for k in range(2, 13))
HOPELESS = 1.5  # a peer is cut off at this multiple of the fastest peer's time
FIRST_CALL = 0.25  # seconds allowed on top, for what only the first call in a process pays

Attempt = Callable[..., tuple[float, Any]]


@dataclass(frozen=True)
class Entrant:
    """`run(tolerance)` is timed; `prepare` before it and `read` after it are not."""

    name: str
    run: Callable[[Any], Any]
    read: Callable[[Any], Any] = lambda result: result
    tolerances: Sequence[Any] = (None,)
    prepare: Callable[[], Any] = lambda: None
    forks: bool = True
    stride: int = 1  # of many close tolerances, those between strides are tried only once one has passed


@dataclass(frozen=True)
class Contest:
    """`judge` maps an answer to one objective or several; each must be within `accuracy` of the best."""

    problem: str
    ours: Entrant
    peers: Callable[[], list[Entrant]]
    judge: Callable[[Any], Any]
    accuracy: float = 1e-8
    optimum: float = np.inf
    dense: np.ndarray | None = None


class Budget(NamedTuple):
    repeat: float  # seconds spent on repeating one measurement
    patience: Callable[[float], float]  # from logreg's time, the wait for a first peer to pass


@dataclass
class Standing:
    name: str
    status: str  # "passed", "inaccurate", "cut off" or "failed: ..."
    seconds: float = np.nan
    tolerance: float | None = None
    gap: float = np.nan


@dataclass
class Outcome:
    problem: str
    ours: Standing
    peers: list[Standing] = field(default_factory=list)
    reads: float | None = None

    @property
    def rival(self) -> Standing | None:
        """The fastest peer that passed or, failing that, one whose cut-off bounds the ratio from below."""
        for status in ("passed", "cut off"):
            if peers := [peer for peer in self.peers if peer.status == status]:
                return min(peers, key=lambda peer: peer.seconds)
        return None

    @property
    def ratio(self) -> float:
        return self.rival.seconds / self.ours.seconds if self.rival else np.nan


def fastest(run: Callable[[], Any], repeat: float, least: int = 1) -> tuple[float, Any]:
    """The best time among the calls that fit into `repeat` seconds, and the last result."""
    times: list[float] = []
    deadline = perf_counter() + repeat
    while len(times) < least or perf_counter() < deadline:
        start = perf_counter()
        result = run()
        times.append(perf_counter() - start)
    return min(times), result


def reading_time(X: np.ndarray) -> float:
    """The physical limit for one pass: the time to look at each number once, on one core or on all."""
    flat, cores = X.ravel(order="K"), os.cpu_count() or 1
    shares = np.array_split(flat, min(cores, len(flat)))
    with ThreadPoolExecutor(cores) as pool:
        return min(fastest(run, 0.02, least=3)[0] for run in (flat.max, lambda: list(pool.map(np.max, shares))))


def _attempt(peer: Entrant, tolerance: Any, repeat: float, _limit: float) -> tuple[float, Any]:
    with warnings.catch_warnings(action="ignore"):
        seconds, result = fastest(partial(peer.run, tolerance), repeat)
        return seconds, peer.read(result)


def _serve(peer: Entrant, pipe: Any, referees_end: Any) -> None:
    os.setpgid(0, 0)  # so that a cut-off reaches the processes that the peer starts
    referees_end.close()  # so that this process ends if the referee dies
    try:
        peer.prepare()
        pipe.send(None)
        while True:
            tolerance, repeat = pipe.recv()
            pipe.send(_attempt(peer, tolerance, repeat, np.inf))
    except Exception as error:
        pipe.send(RuntimeError(f"{type(error).__name__}: {error}"))


@contextmanager
def _forked(peer: Entrant) -> Iterator[Attempt]:
    """Run a peer in a process of its own, since nothing else can stop it in the middle of its C code."""
    pipe, far_end = multiprocessing.Pipe()
    process = multiprocessing.get_context("fork").Process(target=_serve, args=(peer, far_end, pipe))
    process.start()
    far_end.close()
    assert process.pid is not None

    def receive() -> Any:
        if isinstance(reply := pipe.recv(), Exception):
            raise reply
        return reply

    def attempt(tolerance: Any, repeat: float, limit: float) -> tuple[float, Any]:
        pipe.send((tolerance, repeat))
        if not pipe.poll(repeat + limit + FIRST_CALL):
            raise TimeoutError
        return receive()

    try:
        receive()
        yield attempt
    finally:
        if process.is_alive():
            os.killpg(process.pid, signal.SIGKILL)
        process.join()


class Referee:
    """Runs one contest, and keeps the best objective that anyone has reached."""

    def __init__(self, contest: Contest, budget: Budget) -> None:
        self.contest, self.budget = contest, budget
        self.best: Any = contest.optimum
        self.confirmed = False
        self.libraries = ThreadpoolController()
        self.values: dict[str, np.ndarray] = {}

    def run(self, alone: bool) -> Outcome:
        ours = self.contest.ours
        ours.prepare()
        first, _ = fastest(partial(ours.run, None), 0)  # may load code, so it is kept out of the budget
        seconds, result = fastest(partial(ours.run, None), self.budget.repeat)
        seconds = min(first, seconds)
        self.values[ours.name] = self._judge(ours.read(result))
        outcome = Outcome(self.contest.problem, Standing(ours.name, "passed", seconds))
        if self.contest.dense is not None:
            outcome.reads = seconds / reading_time(self.contest.dense)
        limit = self.budget.patience(seconds)
        for peer in [] if alone else self.contest.peers():
            outcome.peers.append(standing := self._race(peer, limit))
            if standing.status == "passed":
                limit = min(limit, HOPELESS * standing.seconds)
        for standing in [outcome.ours, *outcome.peers]:
            self._settle(standing)
        return outcome

    def _judge(self, answer: Any) -> np.ndarray:
        # Further BLAS threads would go on spinning, and slow the next attempt.
        with np.errstate(all="ignore"), self.libraries.limit(limits=1):
            value = np.asarray(self.contest.judge(answer))
        self.best = np.fmin(self.best, value)
        return value

    def _gap(self, value: np.ndarray) -> float:
        return float(np.max((value - self.best) / np.abs(self.best)))

    def _settle(self, standing: Standing) -> None:
        """A later entrant may have lowered the best objective. Only logreg loses its pass for that."""
        if standing.name in self.values:
            standing.gap = self._gap(self.values[standing.name])
        if standing.name == self.contest.ours.name and not standing.gap <= self.contest.accuracy:
            standing.status = "inaccurate"

    def _passes(self, value: np.ndarray) -> bool:
        return self._gap(value) <= self.contest.accuracy

    def _race(self, peer: Entrant, limit: float) -> Standing:
        def judged(tolerance: Any, repeat: float = 0) -> tuple[float, np.ndarray]:
            seconds, answer = attempt(tolerance, repeat, limit)
            return seconds, self._judge(answer)

        try:
            with _forked(peer) if peer.forks else nullcontext(partial(_attempt, peer)) as attempt:
                return self._descend(peer, judged, limit)
        except TimeoutError:
            return Standing(peer.name, "cut off", limit)
        except (RuntimeError, EOFError) as error:
            return Standing(peer.name, f"failed: {' '.join(str(error).split())[:120]}")

    def _descend(self, peer: Entrant, attempt: Attempt, limit: float) -> Standing:
        """Tighten the tolerance until the answer passes; a tighter one can only take longer."""
        for rung, tolerance in list(enumerate(peer.tolerances))[:: peer.stride]:
            seconds, self.values[peer.name] = attempt(tolerance)
            if self._passes(self.values[peer.name]):
                standing = Standing(peer.name, "passed", seconds, tolerance)
                with suppress(TimeoutError):  # it has passed, and keeps the time that it had
                    self._loosen(standing, attempt, peer.tolerances[max(rung - peer.stride + 1, 0) : rung][::-1])
                    self._refine(standing, attempt, first_call=rung == 0)
                return standing
            if rung and seconds > limit and attempt(tolerance)[0] > limit:
                raise TimeoutError
        return Standing(peer.name, "inaccurate", seconds, tolerance)

    def _loosen(self, standing: Standing, attempt: Attempt, tolerances: Sequence[Any]) -> None:
        for tolerance in tolerances:
            seconds, value = attempt(tolerance)
            if not self._passes(value):
                break
            standing.seconds, standing.tolerance = min(seconds, standing.seconds), tolerance
            self.values[standing.name] = value

    def _refine(self, standing: Standing, attempt: Attempt, first_call: bool) -> None:
        """Loosen by half decades, repeat the timing, and have the first peer to pass test the optimum."""
        tolerance: Any = standing.tolerance
        factors = () if tolerance is None else (3, 10, 30) if first_call else (3,)
        self._loosen(standing, attempt, [factor * tolerance for factor in factors])
        first_call &= standing.tolerance == tolerance
        if first_call or standing.seconds < 3 * self.budget.repeat:
            standing.seconds = min(standing.seconds, attempt(standing.tolerance, self.budget.repeat)[0])
        if tolerance is not None and not self.confirmed:
            self.confirmed = True
            attempt(tolerance / 100)


def agreement(reference: Any) -> Callable[[Any], float]:
    """A judge for results that are no optimum: 1 plus the error, so that the best possible value is 1."""
    reference = np.asarray(reference, np.float64)
    return lambda answer: 1 + np.abs(np.asarray(answer) - reference).max() / (np.abs(reference).max() or 1)
