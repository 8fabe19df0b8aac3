"""Progress bars that appear only for long work, and only where a person is watching."""

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Any, Self, TypeVar

T = TypeVar("T")

QUIET_SECONDS = 1.0


def _watched() -> bool:
    return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)


class Progress:
    """A count of finished steps, drawn on standard error once the work has proved long.

    Until then a step costs one reading of the clock, and tqdm is not even imported.
    """

    def __init__(self, label: str, total: int | None = None, unit: str = "step") -> None:
        self._options = {"desc": label, "total": total, "unit": unit}
        self._done = 0
        self._due = monotonic() + QUIET_SECONDS
        self._bar: Any = None

    def advance(self, steps: int = 1) -> None:
        self._done += steps
        if self._bar is not None:
            self._bar.update(steps)
        elif monotonic() >= self._due and _watched():
            from tqdm import tqdm

            self._bar = tqdm(initial=self._done, leave=False, **self._options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def track(items: Iterable[T], label: str, total: int | None = None, unit: str = "step") -> Iterator[T]:
    """The items, each counted as one step of a progress bar."""
    with Progress(label, total, unit) as progress:
        for item in items:
            yield item
            progress.advance()
