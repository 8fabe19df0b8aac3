"""Chunks on the workers of a Dask cluster. Every task can be run again, so a lost worker costs only time."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import islice
from operator import attrgetter, itemgetter
from typing import Any
from uuid import uuid4

from logreg.data.chunks.pieces import Combine, Recipe, Site, identity
from logreg.data.spool import dismantle

FAN_IN = 32  # results that one task, or the client, combines
_PINNED = 0.25  # the share of a worker's memory that its running tasks may need
_FRESH = 1.0  # seconds for which the scheduler's word on where chunks lie is believed; only speed depends on it
# An idle worker may steal a task, and its rows with it, unless the task is tied so strictly that it would die with
# its worker, or has one of the names that Dask gives its own steps that are not worth moving. This is such a name.
_NEVER_STOLEN = "split-stage"

Place = tuple[str | None, int]  # a worker's address, and bytes
_NOWHERE: Place = None, 0


class _Weighed:
    """A value that tells the scheduler its true size, so that work goes to it and not the other way round."""

    def __init__(self, make: Callable, *values: Any) -> None:
        self.value = make(*values)
        self.size = sum(size for _, size in dismantle(self.value)[0])

    def __sizeof__(self) -> int:
        return self.size


def _run(jobs: list[tuple[int, Callable, int]], *values: Any) -> dict[int, Any]:
    """Some chunks' results by their numbers. Each job says how many of the values are its own."""
    rest = iter(values)
    return {number: make(*islice(rest, count)) for number, make, count in jobs}


def _fold(combine: Combine, *parts: dict[int, Any]) -> dict[int, Any]:
    """Results are combined in the chunks' order, so where each was made cannot change a bit."""
    results = {number: result for part in parts for number, result in part.items()}
    return {min(results): reduce(combine, (results[number] for number in sorted(results)))}


class _Step:
    """A task's function. Dask would hash all that a plain one holds, which takes longer than a pass."""

    def __init__(self, function: Callable, token: str) -> None:
        self.function, self.token = function, token

    def __call__(self, *values: Any) -> Any:
        return self.function(*values)

    def __dask_tokenize__(self) -> str:
        return self.token


def _layer(name: str, tasks: list[tuple]) -> dict[tuple[str, int], tuple]:
    unique = f"{_NEVER_STOLEN}-logreg_{name}-{uuid4().hex}"
    return {(unique, i): (_Step(function, f"{unique}{i}"), *rest) for i, (function, *rest) in enumerate(tasks)}


def _task(numbers: list[int], recipes: Sequence[Recipe]) -> tuple:
    jobs = [(number, recipes[number].make, len(recipes[number].held)) for number in numbers]
    return partial(_run, jobs), *(future for number in numbers for future in recipes[number].held)


def _placed_graph(tasks: dict, homes: Mapping[Any, str | None]) -> Any:
    """Left to itself, the scheduler may move rows to an idle worker. A dead worker's tasks still move."""
    from dask.highlevelgraph import HighLevelGraph, MaterializedLayer

    by_home: defaultdict[str | None, dict] = defaultdict(dict)
    for key, task in tasks.items():
        by_home[homes.get(key)][key] = task
    layers = {
        home: MaterializedLayer(own, {"workers": [home], "allow_other_workers": True})
        for home, own in by_home.items()
        if home is not None
    }
    needs = {home: set[str]() for home in layers} | {"anywhere": set(layers)}
    return HighLevelGraph({**layers, "anywhere": by_home[None]}, needs)


def _await(futures: Iterable) -> None:
    """Raises the first one's error. Asking takes a turn of the client's event loop, so finished ones are not asked."""
    for future in futures:
        if future.status != "finished" and (error := future.exception()):
            raise error from None


class Cluster(Site):
    def __init__(self, client: Any) -> None:
        self.client = client
        self._workers = client.scheduler_info(n_workers=-1)["workers"]
        self._known: dict[Any, Place] = {}
        self._expected: dict[Any, Place] = {}  # of chunks that are still being made
        self._asked = time.monotonic()
        self._spent: list = []  # the last pass's futures

    def fold(self, recipes: Sequence[Recipe], combine: Combine) -> Any:
        tasks: dict = {}
        homes: dict[Any, str | None] = {}
        nodes, fold = [], partial(_fold, combine)
        for teams in self._teams(recipes):
            layer = _layer("sum", [_task(numbers, recipes) for _, numbers in teams])
            tasks.update(layer)
            homes.update(zip(layer, (home for home, _ in teams), strict=True))
            nodes.append(list(layer))
        while len(nodes) > 1:
            layer = _layer("combine", [(fold, *node) for node in nodes])
            tasks.update(layer)
            keys = list(layer)
            nodes = [keys[i : i + FAN_IN] for i in range(0, len(keys), FAN_IN)]
        # The client sends at most one batch of messages in 10 ms, so releasing the last results any earlier than
        # this would hold up the pass.
        self._spent = futures = self.client.get(_placed_graph(tasks, homes), nodes[0], sync=False)
        try:
            return fold(*self.client.gather(futures))[0]
        except Exception:
            _await(future for recipe in recipes for future in recipe.held)  # the first chunk's error, if one has any
            raise

    def _teams(self, recipes: Sequence[Recipe]) -> Iterator[list[tuple[str | None, list[int]]]]:
        """For each FAN_IN chunks, those that can share a task, which costs as much to schedule as to run."""
        places = self._places(recipes)
        for start in range(0, len(recipes), FAN_IN):
            at_home: dict[str | None, list[int]] = {}
            for number, (home, _) in enumerate(places[start : start + FAN_IN], start):
                at_home.setdefault(home, []).append(number)
            teams = []
            for home, numbers in at_home.items():
                count = self._n_tasks(home, len(numbers), sum(places[number][1] for number in numbers))
                teams += [(home, numbers[i::count]) for i in range(count)]
            yield teams

    def _places(self, recipes: Sequence[Recipe]) -> list[Place]:
        """For each chunk, the worker that now has its largest input, if any, and its inputs' bytes."""
        futures = [future for recipe in recipes for future in recipe.held]
        if time.monotonic() > self._asked + _FRESH or any(future.key not in self._known for future in futures):
            self._ask(futures)
        known = self._known

        def place(held: tuple) -> Place:
            places = [known.get(future.key, _NOWHERE) for future in held]
            if not places or _NOWHERE in places:
                return _NOWHERE
            return max(places, key=itemgetter(1))[0], sum(size for _, size in places)

        return [place(recipe.held) for recipe in recipes]

    def _ask(self, futures: list) -> None:
        """A chunk that is not made yet is expected where it was sent. One that was lost is nowhere."""
        homes = {key: min(where) for key, where in self.client.who_has(futures).items() if where}
        sizes = self.client.nbytes(list(homes), summary=False) if homes else {}
        self._expected = {key: place for key, place in self._expected.items() if key not in homes}
        self._known = self._expected | {key: (home, sizes[key]) for key, home in homes.items()}
        self._asked = time.monotonic()

    def _n_tasks(self, home: str | None, n_chunks: int, n_bytes: int) -> int:
        """Enough to occupy the worker's threads and to let it spill, since a task pins its chunks."""
        if (worker := self._workers.get(home)) is None:
            return n_chunks
        rounds = 1 + int(n_bytes / (_PINNED * worker["memory_limit"])) if worker["memory_limit"] else 1
        return min(rounds * worker["nthreads"], n_chunks)

    def keep(self, recipes: Sequence[Recipe], growth: Sequence[int]) -> list[Recipe]:
        """This does not wait, so the chunks are made during the round trip of the next pass."""
        tasks = _layer("keep", [(partial(_Weighed, make), *held) for make, held in recipes])
        homes = {}
        for key, (home, size), more in zip(tasks, self._places(recipes), growth, strict=True):
            homes[key] = home
            if home is not None:
                self._known[key] = self._expected[key] = home, size + more
        futures = self.client.get(_placed_graph(tasks, homes), list(tasks), sync=False)
        if None in homes.values():
            _await(futures)
        return [Recipe(attrgetter("value"), (future,)) for future in futures]

    def hold(self, graph: Mapping, keys: list) -> list[Recipe]:
        from distributed import Future

        futures = [graph[key] for key in keys]
        if all(isinstance(future, Future) and future.client is self.client for future in futures):
            futures = [Future(future.key, self.client) for future in futures]  # persisted; these are ours to release
        else:
            futures = self.client.get(graph, keys, sync=False)
        _await(futures)  # so that the next step knows where they are
        self._ask(futures)
        return [Recipe(identity, (future,)) for future in futures]

    def latency(self, n_chunks: int, n_cells: int) -> float:
        return 2e7 + 2e6 * n_chunks
