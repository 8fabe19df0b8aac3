"""Chunks on this machine: visited one at a time, and kept on the disk."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial, reduce
from typing import Any

from logreg.data.chunks.kinds import mapping_of
from logreg.data.chunks.pieces import Combine, Recipe, Site
from logreg.data.spool import Spool, release_pages
from logreg.progress import Progress
from logreg.rows.threads import in_order


class Local(Site, AbstractContextManager):
    """Chunks are visited in order. `arrays` are the user's, whose mapped pages are handed back after each.

    If the chunks are made from what a `spool` holds, they are kept there too, and share its arrays.
    """

    def __init__(self, arrays: Iterable[Any] = (), spool: Spool | None = None) -> None:
        self._maps = [mapping for mapping in map(mapping_of, arrays) if mapping is not None]
        self._spools: list[Spool] = [] if spool is None else [spool]
        self._given = spool

    def fold(self, recipes: Sequence[Recipe], combine: Combine) -> Any:
        return reduce(combine, self._visit(recipes), None)

    def keep(self, recipes: Sequence[Recipe], growth: Sequence[int]) -> list[Recipe]:
        put = self._spool().put  # one chunk is written while the next is made
        return [Recipe(read) for read in in_order((partial(put, chunk) for chunk in self._visit(recipes)), 1)]

    def hold(self, graph: Mapping, keys: list) -> list[Recipe]:
        from dask import local, threaded

        get = threaded.get if threading.main_thread().is_alive() else local.get_sync  # its pool ends with that thread
        spool, progress = self._spool(), Progress("Reading", len(keys), "chunk")

        def put(chunk: Any) -> Recipe:
            progress.advance()
            return Recipe(spool.put(chunk))

        writes = {("logreg-spool", i): (put, key) for i, key in enumerate(keys)}
        with progress:
            return list(get({**graph, **writes}, list(writes)))

    def latency(self, n_chunks: int, n_cells: int) -> float:
        return 3e5 * n_chunks + 0.5 * n_cells

    def _spool(self) -> Spool:
        self._spools.append(self._given or Spool())
        self._given = None
        return self._spools[-1]

    def _visit(self, recipes: Sequence[Recipe]) -> Iterator[Any]:
        for recipe in recipes:
            yield recipe.make()
            for mapping in self._maps:
                release_pages(mapping)

    def __exit__(self, *failure: object) -> None:
        # A traceback would keep the files open. After a fit, those in use last as long as their recipes.
        for spool in self._spools if failure[0] else ():
            spool.close()
        self._spools, self._given = [], None
