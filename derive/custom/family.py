"""A user's family. It is only text, so it pickles, and a worker that receives it needs no SymPy."""

import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType

import numpy as np

from logreg.families import Family, Support
from logreg.families.minima import least_loss


class Markdown(str):
    """Text that a notebook renders and a terminal shows as it is."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_markdown_(self) -> str:
        return self.replace("```math\n", "$$\n").replace("\n```\n", "\n$$\n").replace("$`", "$").replace("`$", "$")


@dataclass(frozen=True)
class DerivedFamily(Family):
    source: str = field(repr=False)
    derivation: str = field(default="", repr=False, compare=False)

    is_derived = True

    @property
    def support(self) -> Support:
        return Support()

    def null_start(self, totals: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray | float:
        return 0.0

    def saturated_loss(self, y: np.ndarray, constants: np.ndarray | None = None) -> np.ndarray:
        return least_loss(self.loss, y)

    def demands(self, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for side in (-1.0, 1.0):
            far, farther = (side * self.loss(np.full((1, len(y)), side * z), y)[1][0] for z in (700, 1e15))
            rows = np.flatnonzero(~((far <= 0) & (far > -1e-3) & ~(farther > 0)))
            yield rows, np.full((len(rows), 1), -side)

    def module(self) -> ModuleType:
        return _load(self.source)

    def address(self, kernel: str) -> int:
        if kernel == "mean" and not hasattr(self.module(), "mean"):
            raise ValueError(f"The family {self.name!r} has no mean to predict. Pass mean= to likelihood().")
        return super().address(kernel)

    def report(self) -> Markdown:
        """The derivation, the error that was measured and the kernel's source."""
        return Markdown(self.derivation)


@cache
def _load(source: str) -> ModuleType:
    name = f"logreg_likelihood_{hashlib.sha256(source.encode()).hexdigest()[:24]}"
    module = sys.modules[name] = ModuleType(name)
    exec(compile(source, f"<{name}>", "exec"), vars(module))
    return module
