"""Chunks on the workers of a Dask cluster. Every task can be run again, so a lost worker costs only time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from itertools import islice
from operator import attrgetter
from typing import Any
from uuid import uuid4

from logreg.data.chunks.pieces import Combine, Recipe, Site, identity
from logreg.data.spool import dismantle

FAN_IN = 32  # results that one task, or the client, combines
_PINNED = 0.25  # the share of a worker's memory that its running tasks may need
# An idle worker may steal a task, and its rows with it, unless the task is tied so strictly that it would die with
# its worker, or has one of the names that Dask gives its own steps that are not worth moving. This is such a name.
_NEVER_STOLEN = "split-stage"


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


class Cluster(Site):
    def __init__(self, client: Any) -> None:
        self.client = client
        self._workers = client.scheduler_info(n_workers=-1)["workers"]
        self._sizes: dict[Any, int] = {}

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
        return fold(*self.client.get(_placed_graph(tasks, homes), nodes[0]))[0]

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

    def _places(self, recipes: Sequence[Recipe]) -> list[tuple[str | None, int]]:
        """For each chunk, the worker that now has its largest input, if any, and its inputs' bytes."""
        homes, sizes = self.client.who_has([f for recipe in recipes for f in recipe.held]), self._sizes
        if fresh := [key for key, where in homes.items() if where and key not in sizes]:
            sizes.update(self.client.nbytes(fresh, summary=False))

        def place(keys: list) -> tuple[str | None, int]:
            if not keys or not all(key in sizes for key in keys):
                return None, 0
            return min(homes[max(keys, key=sizes.__getitem__)], default=None), sum(sizes[key] for key in keys)

        return [place([future.key for future in recipe.held]) for recipe in recipes]

    def _n_tasks(self, home: str | None, n_chunks: int, n_bytes: int) -> int:
        """Enough to occupy the worker's threads and to let it spill, since a task pins its chunks."""
        if (worker := self._workers.get(home)) is None:
            return n_chunks
        rounds = 1 + int(n_bytes / (_PINNED * worker["memory_limit"])) if worker["memory_limit"] else 1
        return min(rounds * worker["nthreads"], n_chunks)

    def keep(self, recipes: Sequence[Recipe]) -> list[Recipe]:
        tasks = _layer("keep", [(partial(_Weighed, make), *held) for make, held in recipes])
        homes = {key: home for key, (home, _) in zip(tasks, self._places(recipes), strict=True)}
        return [Recipe(attrgetter("value"), held) for _, held in self.hold(_placed_graph(tasks, homes), list(tasks))]

    def hold(self, graph: Mapping, keys: list) -> list[Recipe]:
        futures = self.client.get(graph, keys, sync=False)
        for future in futures:  # wait, so that the next step knows where they are
            if error := future.exception():
                raise error
        return [Recipe(identity, (future,)) for future in futures]

    def latency(self, n_chunks: int, n_cells: int) -> float:
        return 2e7 + 2e6 * n_chunks
