"""An estimator as plain data, for `logreg.saving`."""

from numbers import Number
from typing import Any

import numpy as np

from logreg.estimators.arguments import check_family
from logreg.families.constants import with_parameters

# The only attributes that a file can set. The folds' coefficients are left out: they can dwarf the model.
_ARRAYS = ("classes_", "coef_", "intercept_")
_OTHERS = (
    *("feature_names_in_", "n_iter_", "aliased_", "alpha_", "C_", "l1_ratio_"),
    *("alphas_", "Cs_", "l1_ratios_", "scores_", "mean_scores_", "score_errors_"),
)


def _is_data(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_data, value))
    return value is None or isinstance(value, str | Number | np.generic | np.ndarray | dict)


def of(estimator: Any, coef: np.ndarray) -> dict[str, Any]:
    """Arguments that are objects, such as a splitter or a scorer, come back as their defaults."""
    fitted = {name: getattr(estimator, name) for name in _ARRAYS + _OTHERS if hasattr(estimator, name)}
    names = fitted.get("feature_names_in_", [f"x{j}" for j in range(coef.shape[1])])
    table = np.column_stack([estimator.intercept_, coef])
    arguments = estimator.get_params(deep=False).items()
    arguments = ((name, np.asarray(v) if hasattr(v, "__array__") and np.ndim(v) else v) for name, v in arguments)
    if hasattr(estimator, "family_"):
        from logreg.model.saving.families import write_family

        fitted |= write_family(estimator.family_) | {"parameters_": estimator.parameters_}
    return {
        "names": ["Intercept", *names],
        "coef": table[0] if len(table) == 1 else table,
        "se": None,
        "arguments": {name: value for name, value in arguments if _is_data(value)},
        **fitted,
        "coef_": coef,
    }


def restore(kind: type, saved: dict[str, Any]) -> Any:
    classes, coef, intercept = arrays = [saved[name] for name in _ARRAYS]
    if [array.ndim for array in arrays] != [1, 2, 1] or len(set(classes.tolist())) != max(len(classes), 2):
        raise ValueError("its classes or coefficients have the wrong form")
    if not len(coef) == len(intercept) == (1 if len(classes) == 2 else len(classes)):
        raise ValueError("its coefficients do not match its classes")
    if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
        raise ValueError("a coefficient is not a finite number")
    if "feature_names_in_" in saved and saved["feature_names_in_"].shape != coef.shape[1:]:
        raise ValueError("its coefficients do not match its columns")
    if not all(isinstance(name, str) for name in saved.get("feature_names_in_", ())):
        raise ValueError("a coefficient's name is not text")
    estimator = kind(**saved["arguments"])
    vars(estimator).update({name: saved[name] for name in _ARRAYS + _OTHERS if name in saved})
    estimator.n_features_in_ = coef.shape[1]
    if "family" in saved:
        _restore_family(estimator, saved)
    return estimator


def _restore_family(estimator: Any, saved: dict[str, Any]) -> None:
    from logreg.model.saving.families import read_family

    family = read_family(saved, len(estimator.classes_))
    check_family(family)
    values = {parameter.name: float(saved["parameters_"][parameter.name]) for parameter in family.parameters}
    with np.errstate(invalid="ignore"):
        if family.predictors > 1 or np.isnan(with_parameters(estimator.intercept_, family, values)).any():
            raise ValueError("its further parameters do not suit its family")
    estimator.family = estimator.family_ = family
    estimator.parameters_ = values
