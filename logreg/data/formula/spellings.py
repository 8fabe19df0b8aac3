"""From the ways that R, NumPy, pandas and patsy write a call to the one transform that does it."""

import inspect
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from logreg.data.formula.transforms import FUNCTIONS, SPLINES, TRANSFORMS
from logreg.data.formula.tree import Call, Column, Constant, Node, apply, factor_calls, has_rows, plain_data
from logreg.data.formula.values import as_list, flag, is_na, whole_number

MAX_SEQUENCE = 10_000

SYNONYMS = {
    "ifelse": "where",
    "pmin": "minimum",
    "pmax": "maximum",
    "ceiling": "ceil",
    "standardize": "scale",
    "cs": "cr",
    "as.double": "as.numeric",
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
FACTOR_MAKERS = ("C", "factor", "as.factor", "ordered", "as.ordered", "droplevels", "relevel")
METHODS = {"fillna": "fillna", "isna": "is.na", "isnull": "is.na", "notna": "notna", "notnull": "notna"}

# NumPy's var, min and max mean something else than R's.
NUMPY = {name: name for name in FUNCTIONS if hasattr(np, name) and name not in ("var", "min", "max", "poly")}
NUMPY |= {"round": "around", "isnan": "is.na"}
# By identity, so that np.log is on the list under whatever name NumPy was imported.
BY_IDENTITY = {id(getattr(np, name)): ours for name, ours in NUMPY.items()}
BY_IDENTITY |= {id(pd.isna): "is.na", id(pd.notna): "notna"}

CONTRASTS = {
    spelling: contrast
    for contrast in ("treatment", "sum", "helmert", "poly", "SAS")
    for spelling in (contrast, contrast.capitalize(), f"contr.{contrast}", f"stats::contr.{contrast}")
}
_OPTIONS = {"intercept": "include_intercept", "decimals": "digits", "condition": "test", "q": "probs"}
_MAKE_FACTOR = ("C", "cut", "qcut", "lump")
_MAY_BE_FACTOR = (*_MAKE_FACTOR, "where", "fillna", "fill", "I", "interaction", "relabel", "as.character")

Options = dict[str, Node]


def transform_call(name: str, arguments: list[Node], options: Options) -> Node:
    spelt = {"q": "bins"} if name == "qcut" else _OPTIONS
    options = {spelt.get(key, key): value for key, value in options.items()}
    if name == "notna":
        return apply("not", transform_call("is.na", arguments, options))
    if name == "interaction":
        options.pop("drop", None)  # levels that no row has never get a column
        _signature(name).bind(*arguments, **options)
        return apply(name, *(known(apply("C", x), "codes") for x in arguments), **options)
    transform = TRANSFORMS[name]
    if transform.is_statistic:
        options.pop("na_rm", None)  # missing values are always left out
    if name in SPLINES and (bounds := options.pop("Boundary_knots", None)):
        if isinstance(bounds, Constant) and len(as_list(plain_data(bounds.value))) != 2:
            raise ValueError("Boundary.knots must be two numbers")
        options |= {
            "lower_bound": apply("item", bounds, Constant(0)),
            "upper_bound": apply("item", bounds, Constant(1)),
        }
    bound = _signature(name).bind(*arguments, **options)
    if transform.learner:
        return _with_constant_options(name, bound.arguments.pop("x"), bound.arguments)
    match name, bound.args:
        case (("as.numeric" | "as.integer"), [Call("as.character", (x,))]):
            return apply(name, apply("label numbers", x))
        case (("as.numeric" | "as.integer"), [x]):
            return apply(name, known(x, "codes" if _makes_factor(x) else "numbers"))
        case "where", [_, *sides] if any(map(_makes_factor, sides)):
            raise ValueError("R would choose among a factor's codes here. Put the factor inside as.character()")
    return apply(name, *bound.args, **bound.kwargs)


def _makes_factor(x: Node) -> bool:
    return isinstance(x, Call) and x.function in _MAKE_FACTOR and x.constants.get("labels") is not False


@cache
def _signature(name: str) -> inspect.Signature:
    return inspect.signature(TRANSFORMS[name].apply)


def _with_constant_options(name: str, x: Node, options: Options) -> Node:
    if any(map(has_rows, options.values())):
        raise ValueError(f"{name}() takes one column, and its other arguments must be constants")
    if not has_rows(x):
        raise ValueError(f"{name}() needs a column of the data")
    call = apply(name, x, **options)
    if isinstance(call, Call):
        call.learner()  # checks the options before any data is read
    return call


def known(x: Node, use: str, asked: Node | None = None) -> Node:
    """Around what may be a factor, the call that gives it the fit's levels."""
    is_call = isinstance(x, Call) and x.has_rows and (x.function in _MAY_BE_FACTOR or (x.is_own and use != "own"))
    if not is_call and not isinstance(x, Column):
        return x
    calls = factor_calls(x)
    options: Options = {k: v for call in calls[::-1] for k, v in call.options.items() if k in ("reference", "position")}
    if any("drop" in call.options for call in calls):
        options["drop"] = Constant(True)
    if isinstance(asked, Constant):
        options["asked"] = Constant([label for label in as_list(plain_data(asked.value)) if not is_na(label)])
    return apply("known", x, use=Constant(use), **options)


def comparison(operator: str, left: Node, right: Node) -> Node:
    if operator == "not in":
        return apply("not", comparison("in", left, right))
    if operator == "in":
        return apply("in", known(left, "compare", right), right)
    is_equality = operator in ("==", "!=")
    sides = (known(x, "compare", other if is_equality else None) for x, other in ((left, right), (right, left)))
    return apply(operator, *sides)


def factor_call(maker: str, arguments: list[Node], options: Options) -> Node:
    """Any of FACTOR_MAKERS. C()'s contrast has become options by now."""
    order = {"relevel": ["x", "ref"], "factor": ["x", "levels", "labels"], "ordered": ["x", "levels", "labels"]}
    names = order.get(maker, ["x"])
    given = dict(zip(names, arguments, strict=False))
    if len(arguments) > len(names) or given.keys() & options.keys() or "x" not in given | options:
        raise ValueError(f"{maker}() takes {', '.join(names)}, each of them once")
    given |= options
    x, labels = given.pop("x"), given.pop("labels", None)
    for key in {"ref", "base"} & given.keys():
        level = given.pop(key)
        is_text = isinstance(level, Constant) and isinstance(level.value, str)
        if given.setdefault("reference" if is_text else "position", level) is not level:
            raise ValueError("the reference is given twice")
    if unknown := given.keys() - {"levels", "ordered", "reference", "position", "contrast", "n_levels"}:
        raise ValueError(f"{maker}() has no argument {min(unknown)}")
    if maker.endswith("ordered"):
        given["ordered"] = Constant(True)
    if isinstance(ordered := given.get("ordered"), Constant):
        flag(ordered.value, "ordered")
    if maker in ("factor", "ordered", "droplevels"):  # R's own drop unused levels, and the rows of unlisted ones
        given |= {"others": Constant(None)} if "levels" in given else {"drop": Constant(True)}
    if labels is None:
        return _with_constant_options("C", x, given)
    inner = _with_constant_options("C", x, {k: given.pop(k) for k in ("levels", "others", "drop") if k in given})
    named = _with_constant_options(
        "relabel", inner if "levels" in options else known(inner, "codes"), {"labels": labels}
    )
    return _with_constant_options("C", named, given)


def contrast_options(contrast: str, arguments: list[Node], options: Options) -> Options:
    """What Treatment("a"), contr.treatment(3, base=2), contr.sum and the like ask of C()."""
    kind = CONTRASTS[contrast]
    found: Options = {"position": Constant("last")} if kind == "SAS" else {"contrast": Constant(kind)}
    is_text = bool(arguments) and isinstance(arguments[0], Constant) and isinstance(arguments[0].value, str)
    names = ["reference"] if contrast == "Treatment" or is_text else ["n", "base"] if "." in contrast else []
    given = dict(zip(names, arguments, strict=False)) | options
    allowed = {"n", "base", "reference", "ref"} if kind == "treatment" else {"n"}
    if len(given) < len(arguments) + len(options) or given.keys() - allowed:
        raise ValueError(f"{contrast} takes no such argument. To change the order of the levels, give C() levels=")
    return found | {"n_levels" if key == "n" else key: value for key, value in given.items()}


def sequence(start: Any = 1, to: Any = None, by: Any = None, length_out: Any = None) -> list[Any]:
    """R's seq(), with its rounding."""
    if to is None and (by is None or length_out is None):
        raise ValueError("write seq(from, to), with by= or length.out=")
    if length_out is not None:
        count = whole_number(length_out, "length.out", 1, MAX_SEQUENCE)
        if by is not None and to is not None:
            raise ValueError("give by= or length.out=, not both")
        return (np.linspace(start, to, count) if by is None else start + by * np.arange(count)).tolist()
    by = (1 if to >= start else -1) if by is None else by
    if not 0 <= (to - start) / by < MAX_SEQUENCE:
        raise ValueError(f"a sequence must have from 1 to {MAX_SEQUENCE:,} values")
    values = start + by * np.arange(int((to - start) / by + 1e-10) + 1)
    return np.clip(values, min(start, to), max(start, to)).tolist()
