"""A user's family. It is only text and numbers, so it pickles, and a worker that receives it needs no SymPy."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cache, cached_property
from types import ModuleType
from typing import Any

import numpy as np

from logreg.compile.jit import compile_kernel
from logreg.families import Derivatives, Family, Parameter, Support, builtin, minima

from ..measure.run import load
from .maths import Maths
from .remembered import remembered
from .specification import Specification

_PROBES = (-2.3, -0.7, -0.2, 0.3, 1.1, 2.9)


@dataclass(frozen=True)
class DerivedFamily(Maths, Family):
    text: str = field(repr=False)  # the specification, as JSON
    has_formulas: bool = field(default=False, repr=False)
    names: tuple[str, ...] = field(default=(), repr=False, compare=False)  # of the trees' variables
    own_symbols: tuple | None = field(default=None, repr=False, compare=False)  # None once it has left its process
    kernels: dict[str, dict] = field(default_factory=dict, repr=False, compare=False)

    is_derived = True

    @classmethod
    def of(cls, name: str, specification: Specification, first: tuple[str, str], **more: Any) -> "DerivedFamily":
        names = (*first, *(row[0] for row in (*specification.parameters, *specification.columns)))
        return cls(name, "custom", 2 * specification.is_binary, specification.text(), names=names, **more)

    def __getstate__(self) -> dict:
        """Nothing that use adds, since scikit-learn checks that a fit leaves its parameters' pickles alone."""
        loss = {name: kernel for name, kernel in self.kernels.items() if name == "loss"}
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"own_symbols": None, "kernels": loss}

    def to_plain(self) -> dict:
        """Data that JSON can hold, for `logreg.derive.from_plain`."""
        head = {"name": self.name, "eta": self.names[0], "y": self.names[1], "formulas": self.has_formulas}
        return head | asdict(self.specification)

    def with_formulas(self) -> "DerivedFamily":
        """The same likelihood, with slopes in X for each further parameter too."""
        return replace(self, has_formulas=True)

    @cached_property
    def specification(self) -> Specification:
        return Specification(**json.loads(self.text))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.specification.further_parameters()

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name, *_ in self.specification.columns)

    @cached_property
    def channels(self) -> int:
        return 1 + len(self.parameters)

    @cached_property
    def predictors(self) -> int:
        return self.channels if self.has_formulas else 1

    @cached_property
    def outcome(self) -> str:
        return "binary" if self.classes else "number"

    @cached_property
    def has_odds(self) -> bool:
        return self.specification.is_logit

    @cached_property
    def is_canonical(self) -> bool:
        return self.specification.is_logit

    @cached_property
    def is_shift_invariant(self) -> bool:
        return False

    @property
    def support(self) -> Support:
        return self.specification.outcome_support()

    @property
    def takes_shares(self) -> bool:
        return self.specification.takes_shares

    @cached_property
    def is_likelihood(self) -> bool:
        """With two classes, the likelihoods of 0 and 1 must add up to 1, which those of a focal loss do not."""
        if not self.classes:
            return True
        return remembered([self.text, "is_likelihood"], self._add_up)["is_likelihood"]

    def _add_up(self) -> dict:
        """From the statement, so that printing a loaded model does not derive its loss."""
        statement = self._statement()[0]
        further = [float(each.from_link(np.array([-0.4]))[0]) for each in self.parameters]
        further += [values[-1] for *_, values in self.specification.columns]
        totals = []
        for eta in _PROBES:
            points = [dict(zip(statement.variables, [eta, y, *further], strict=True)) for y in (0, 1)]
            logs = [statement.log_likelihood.subs(point).evalf() for point in points]
            totals += [np.exp(np.array(logs, float)).sum()] if all(log.is_real for log in logs) else []
        return {"is_likelihood": bool(np.allclose(totals, 1, rtol=0, atol=1e-6))}

    @property
    def has_mean(self) -> bool:
        return self.specification.mean is not None or self.classes > 0

    @cached_property
    def mean_inputs(self) -> tuple[str, ...]:
        return self.specification.mean_inputs()

    def kernel(self, name: str) -> dict:
        """A kernel's source and its measured error, derived on first use."""
        if name == "mean" and not self.has_mean:
            raise ValueError(f"The family {self.name!r} has no mean to predict. Pass mean= to likelihood().")
        if name == "information" or (name == "probabilities" and not self.classes):
            raise ValueError(f"The family {self.name!r} has no {name}.")

        def derive() -> dict:
            from .kernels import checked

            return checked(self.text, name, self.names, is_trusted=self.own_symbols is not None)

        if name not in self.kernels:
            self.kernels[name] = remembered([self.text, "kernel", name], derive)
        return self.kernels[name]

    def module(self) -> ModuleType:
        return load(self.kernel("loss")["source"])

    def address(self, kernel: str) -> int:
        return _address((self.kernels.get(kernel) or self.kernel(kernel))["source"], kernel)

    def derivative(self, order: int, z: np.ndarray, y: np.ndarray | float, against: int = -1) -> Derivatives:
        """As `loss`, but of the loss's derivative of this order by the linear predictor."""
        if not (isinstance(order, int | np.integer) and order >= 0):
            raise ValueError(f"order must be a whole number from 0, not {order!r}.")
        return self._apply({0: "loss", 2: "curvature"}.get(order, f"derivative_{order}"), z, y, against)

    def _statement(self) -> tuple[Any, tuple]:
        from sympy import Symbol

        from .kernels import statement_of

        return statement_of(self.text), self.own_symbols or tuple(map(Symbol, self.names))

    def _kernel_report(self) -> list[str]:
        loss, outcomes = self.kernel("loss"), ", ".join(f"{y:g}" for y in self.specification.outcomes)
        return [
            f"Its largest relative error against mpmath was {loss['error']:.1e}, for channels within"
            f" ±{self.specification.span:g} and the outcomes {outcomes}, wherever the log-likelihood is defined.",
            f"~~~python\n{loss['source']}~~~",
        ]

    def null_start(self, totals: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray | float:
        if self.is_canonical:
            return builtin("binomial").null_start(totals)
        weights = None
        if self.classes and self.width == 1:
            sample, weights = np.array([0.0, 1.0]), totals
        return minima.constants(self.loss, self.parameters, sample, weights)

    def saturated_loss(self, y: np.ndarray, constants: np.ndarray | None = None) -> np.ndarray:
        if self.classes:
            return super().saturated_loss(y if y.ndim == 1 else y[:, 0])
        if self.parameters and constants is None:
            return np.full(len(y), np.nan)
        return minima.least_loss(self.loss, y, np.empty(0) if constants is None else np.asarray(constants))

    def check_outcome(self, y: np.ndarray, name: str) -> None:
        super().check_outcome(y, name)
        for j, (column, is_positive, _) in enumerate(self.specification.columns, 1):
            if is_positive and (y[:, j] <= 0).any():
                raise ValueError(
                    f"{column} has the value {y[:, j].min():g}, but its symbol in the {self.name} likelihood is"
                    " positive. Correct or drop such rows, or declare the symbol without positive=True"
                )
        for j, column in enumerate(self.columns, 1):
            if self.specification.is_flag(j - 1) and (others := y[(y[:, j] != 0) & (y[:, j] != 1), j]).size:
                raise ValueError(
                    f"{column} has the value {others[0]:g}, but the {self.name} likelihood uses it as a flag, which"
                    " must be 0 or 1. Recode the column"
                )
        if len(impossible := minima.nowhere_finite(self.loss, self.channels, y)):
            first, *rest = np.atleast_1d(impossible[0])
            beside = "".join(f" and {column} is {value:g}" for column, value in zip(self.columns, rest, strict=True))
            raise ValueError(
                f"the {self.name} likelihood is not finite where {name} is {first:g}{beside}, whatever the"
                " coefficients. Correct or drop such rows, or choose another family"
            )

    def demands(self, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A row makes no demand against a side where its loss falls toward a limit as the predictor runs off."""
        along = np.eye(self.channels)[0]
        for side in (-1.0, 1.0):
            far, farther = (side * self.loss(np.outer(side * z * along, np.ones(len(y))), y)[1][0] for z in (700, 1e15))
            rows = np.flatnonzero(~((far <= 0) & (far > -1e-3) & ~(farther > 0)))
            yield rows, np.tile(-side * along, (len(rows), 1))


@cache
def _address(source: str, kernel: str) -> int:
    return compile_kernel(getattr(load(source), kernel)).address
