"""scikit-learn's arguments, as versions 1.9 and 1.10 spell them, reduced to what the engine needs.

The checks are plain comparisons: scikit-learn's own validation takes longer than a small fit.
"""

from functools import cache
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
import sklearn

from logreg.errors import warn_caller
from logreg.families import Family

# scikit-learn's marks for "not given" arrive here through `get_params`.
UNSET = ("auto", "deprecated", "warn")
SOLVERS = ("auto", "lbfgs", "liblinear", "newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky", "sag", "saga")
# Before 1.10, the legacy attributes have an axis for l1_ratios only if it is given.
DEFAULT_L1_RATIOS = "auto" if sklearn.__version__.startswith("1.9.") else (0.0,)
RATIO_OF_PENALTY = {"l1": 1.0, "l2": 0.0}


def is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, str) and value in UNSET)


def number(name: str, value: Any, low: float = 0.0, high: float = inf) -> float:
    """A finite number from `low` to `high`."""
    if not (isinstance(value, (float, int, Real)) and low <= float(value) <= high and value != inf):
        span = f"from {low:g} to {high:g}" if high < inf else f"that is finite and at least {low:g}"
        raise ValueError(f"{name} must be a number {span}; got {value!r}.")
    return float(value)


def choice(name: str, value: Any, allowed: tuple[Any, ...]) -> None:
    if isinstance(value, np.ndarray) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}; got {value!r}.")


def sequence(name: str, values: Any, high: float = inf) -> np.ndarray:
    if np.ndim(values) != 1 or len(values) == 0:
        raise ValueError(f"{name} must be a list of one or more numbers; got {values!r}.")
    return np.array([number(f"Each of {name}", value, high=high) for value in values])


def ridge_grid(count: int) -> np.ndarray:
    return np.logspace(4, -4, count)


def count_or_list(name: str, alphas: Any) -> int | np.ndarray:
    if not isinstance(alphas, Integral):
        return sequence(name, alphas)
    return int(number(name, alphas, low=1))


def inverse_of_c(name: str, C: Any) -> float:
    if not (isinstance(C, Real) and float(C) > 0):
        raise ValueError(f"{name} must be a positive number, or inf for no penalty; got {C!r}.")
    return 1 / float(C)


@cache
def _say_once_that_the_intercept_is_free() -> None:
    warn_caller(
        'solver="liblinear" penalised the intercept. logreg picks its own method and never penalises '
        "the intercept, so the coefficients differ a little from liblinear's."
    )


def check_family(family: Any) -> None:
    if not isinstance(family, Family):
        raise ValueError(
            f"family must be None, or come from logreg.derive.likelihood or logreg.derive.builtin; got {family!r}."
        )
    if family.outcome != "binary":
        raise ValueError(f"family must be for two classes, which {family.name!r} is not. logreg.fit takes any.")
    if family.columns:
        raise ValueError(f"The family reads the column {family.columns[0]!r}, which X and y lack. Use logreg.fit.")


def check_shared(estimator: Any) -> None:
    """The arguments that both estimators have."""
    choice("fit_intercept", estimator.fit_intercept, (True, False))
    if estimator.family is not None:
        check_family(estimator.family)
    choice("solver", estimator.solver, SOLVERS)
    if estimator.solver == "liblinear" and estimator.fit_intercept:
        _say_once_that_the_intercept_is_free()


def l1_ratio_for(penalty: Any, l1_ratio: Any, name: str = "l1_ratio") -> float:
    """`penalty` overrides an `l1_ratio` that was left at 0, and must agree with any other."""
    choice("penalty", penalty, ("auto", "l1", "l2", "elasticnet", None, "deprecated"))
    if l1_ratio is None and penalty == "elasticnet":
        raise ValueError(f'penalty="elasticnet" needs {name}, from 0 (ridge) to 1 (lasso).')
    given = 0.0 if l1_ratio is None else number(name, l1_ratio, high=1)
    implied = 0.0 if penalty is None else RATIO_OF_PENALTY.get(penalty, given)
    if given not in (0.0, implied):
        raise ValueError(f"penalty={penalty!r} conflicts with {name}={given:g}. Give {name} alone.")
    return implied


def alpha_for(penalty: Any, alpha: Any, C: Any) -> float:
    """`C` and `penalty=None` override an `alpha` that was left at 1."""
    strength = number("alpha", alpha)
    if not is_unset(C):
        if strength != 1:
            raise ValueError(f"Give alpha or C (which is 1/alpha), not both; got alpha={alpha} and C={C}.")
        strength = inverse_of_c("C", C)
    if penalty is None and strength not in (0, 1):
        given = f"alpha={alpha}" if is_unset(C) else f"C={C}"
        raise ValueError(f"penalty=None conflicts with {given}. Leave out one of them.")
    return 0.0 if penalty is None else strength


def alphas_for(alphas: Any, Cs: Any) -> np.ndarray:
    """`Cs` overrides `alphas` that were left at 10. A count gives scikit-learn's grid."""
    if not is_unset(Cs):
        if not (isinstance(alphas, Integral) and alphas == 10):
            raise ValueError("Give alphas or Cs (which are 1/alphas), not both.")
        alphas = [inverse_of_c("Each of Cs", C) for C in Cs] if np.ndim(Cs) == 1 else Cs
    grid = count_or_list("alphas" if is_unset(Cs) else "Cs", alphas)
    return ridge_grid(grid) if isinstance(grid, int) else grid


def l1_ratios_for(penalty: Any, l1_ratios: Any) -> np.ndarray:
    if penalty is None:
        raise ValueError("penalty=None leaves nothing to cross-validate. Use LogisticRegression(alpha=0).")
    ratios = [None] if is_unset(l1_ratios) else list(sequence("l1_ratios", l1_ratios, high=1))
    return np.array([l1_ratio_for(penalty, ratio, "l1_ratios") for ratio in ratios])
