"""A user's family. It is only text, so it pickles, and a worker that receives it needs no SymPy."""

import hashlib
import sys
from dataclasses import dataclass, field
from functools import cache
from types import ModuleType

from logreg.families import Family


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
