"""The arguments of `fit`, and which of them go together."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from logreg.data.clustering import LONELY
from logreg.data.outcome import Choice, Outcome, check_family, is_pseudo_likelihood
from logreg.data.per_row import ways_of
from logreg.data.spec import Spec
from logreg.engine.cross_validation import RULES
from logreg.families import Family
from logreg.inference.fit import Fit

_MOST_FOLDS = 1000
_CONFLICTS = (
    ("weights", "sampling_weights", "multiply them and pass the product as sampling_weights="),
    ("firth", "alpha", "each is a penalty of its own, so choose one"),
    ("firth", "bounds", "Firth's estimate is finite without them"),
    ("firth", "sampling_weights", "Firth's penalty would depend on the weights' scale; use alpha="),
    ("firth", "robust", "Firth's method relies on the model's own variance"),
    ("firth", "cluster", "Firth's method relies on the model's own variance"),
    ("firth", "start", "Firth's method chooses its own starts, since it may have several maxima"),
    ("formulas", "bounds", "bounds are for a model with one formula"),
    ("alpha", "robust", "a penalised fit has no standard errors"),
    ("alpha", "sampling_strata", "a penalised fit has no standard errors"),
)


@dataclass(kw_only=True)
class Options(Spec):
    """See `logreg.fit` for the meaning of each."""

    robust: bool = False
    firth: bool = False
    alpha: float | str = 0.0
    l1_ratio: float = 0.0
    standardize: bool = False
    penalty_factor: Any = None
    bounds: Any = None
    folds: int | None = None
    rule: str | None = None
    seed: int | None = None
    start: Fit | None = None
    tol: float | None = None
    max_iter: int | None = None
    quadrature: int | None = None

    outlives_the_call = True

    def __post_init__(self) -> None:
        for name in ("robust", "firth", "intercept", "standardize"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name}= must be True or False, not {getattr(self, name)!r}")
        check_family(self.family)
        if not isinstance(self.reference, Mapping | None):
            raise ValueError(f"reference= must be a dict such as {{'rank': 1}}, not {self.reference!r}")
        self._check_formulas()
        self._check_design()
        self._check_search()
        for first, second, advice in _CONFLICTS:
            if self.uses(first) and self.uses(second):
                raise ValueError(f"{first}= together with {second}= is not offered: {advice}")
        for name in ("l1_ratio", "penalty_factor", "standardize"):
            if self.uses(name) and not self.uses("alpha"):
                raise ValueError(f"{name}= has no effect without a penalty: give alpha= as well")

    def _check_formulas(self) -> None:
        """Also spells each key as a name, since a parameter may be given as its symbol."""
        if not isinstance(self.formulas, Mapping | None):
            raise ValueError(f"formulas= must be a dict such as {{'k': '~ z'}}, not {self.formulas!r}")
        self.formulas = {str(name): text for name, text in (self.formulas or {}).items()} or None
        known = [parameter.name for parameter in self.family.parameters] if isinstance(self.family, Family) else []
        for name in (name for name in self.formulas or () if name not in known):
            has = f"its further parameters are {', '.join(known)}" if known else "the family has no further parameter"
            raise ValueError(f"formulas= names {name!r}, but {has}")

    def _check_design(self) -> None:
        if not isinstance(self.lonely_cluster, str) or self.lonely_cluster not in LONELY:
            raise ValueError(f"lonely_cluster= must be one of {', '.join(LONELY)}, not {self.lonely_cluster!r}")
        if self.sampling_strata is None:
            if self.lonely_cluster != LONELY[0]:
                raise ValueError("lonely_cluster= has no effect without strata: give sampling_strata= as well")
        elif self.sampling_weights is None:
            raise ValueError(
                "sampling_strata= needs sampling_weights= as well. If all rows were equally likely to be drawn, "
                "pass sampling_weights=1"
            )
        elif len(ways_of(self.cluster)) > 1:
            raise ValueError(
                "with sampling_strata=, give cluster= one column: the units that were drawn first. Their variance "
                "includes that of any later stage"
            )

    def _check_search(self) -> None:
        if not self.searches:
            if isinstance(self.alpha, str):
                raise ValueError(f'alpha must be a number or "cv", not {self.alpha!r}')
            if self.cluster is not None and self.uses("alpha"):
                raise ValueError(
                    "alpha= together with cluster= is not offered: a penalised fit has no standard errors. "
                    'Only alpha="cv" takes clusters, to keep each in one fold'
                )
            if self.folds is not None or self.rule is not None or self.seed is not None:
                raise ValueError('folds=, rule= and seed= have no effect without alpha="cv"')
            return
        for name, value, least in (("folds", self.folds, 2), ("seed", self.seed, 0)):
            if value is not None and not (isinstance(value, Integral) and int(value) >= least):
                raise ValueError(f"{name}= must be a whole number, {least} or more, not {value!r}")
        if self.folds is not None and self.folds > _MOST_FOLDS:
            raise ValueError(f"folds= may be at most {_MOST_FOLDS:,}, as each costs a path. 5 or 10 is usual")
        if self.rule is not None and not (isinstance(self.rule, str) and self.rule in RULES):
            raise ValueError(f"rule= must be {' or '.join(map(repr, RULES))}, not {self.rule!r}")
        if len(ways_of(self.cluster)) > 1:
            raise ValueError('with alpha="cv", give cluster= one column: the units to keep in one fold')

    @property
    def searches(self) -> bool:
        """Whether alpha is to be chosen by cross-validation."""
        return isinstance(self.alpha, str) and self.alpha == "cv"

    def uses(self, name: str) -> bool:
        value = getattr(self, name)
        return bool(value) if name in ("firth", "robust", "alpha", "l1_ratio", "standardize") else value is not None

    def check_groups(self, formula: Any) -> None:
        if formula and formula.groups:
            from logreg.model.group_options import check_formula

            check_formula(formula, self)
        if self.quadrature is not None and not (formula and formula.groups and formula.groups[0][0].kind == "mixed"):
            raise ValueError("quadrature= is for random effects, as in y ~ x + (1 | g)")

    def choose(self, outcome: Outcome, trials: bool) -> Choice:
        choice = super().choose(outcome, trials)
        if self.firth and (choice.family.outcome != "binary" or choice.family.is_derived):
            raise ValueError(f"firth=True is for the binomial family only, not {choice.family.name}; use alpha=")
        return choice

    @property
    def weighting(self) -> str | None:
        if self.sampling_weights is not None:
            return "sampling_weights"
        return None if self.weights is None else "weights"

    @property
    def errors(self) -> str:
        """The kind of standard errors."""
        if self.cluster is not None:
            return "cluster"
        if self.sampling_weights is not None:
            return "sampling"
        return "robust" if self.robust or is_pseudo_likelihood(self.family) else "model"
