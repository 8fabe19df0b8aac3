"""From the outcome's values to a family, its classes and each row's y."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from logreg.data.options import Options
from logreg.errors import RowError
from logreg.families import Family, builtin

if TYPE_CHECKING:
    from logreg.data.formula import Coding


@dataclass(frozen=True)
class Outcome:
    """What the rows used say about the outcome."""

    name: str
    levels: list  # its distinct values, in their own order or sorted; empty if there are very many
    numeric: bool
    ordered: bool  # the column declares an order, or its levels are rising numbers

    @classmethod
    def of_formula(cls, coding: "Coding") -> "Outcome":
        variable = coding.outcome
        levels = list(variable.levels)
        rises = not any(isinstance(level, str) for level in levels) and levels == sorted(levels)
        return cls(variable.name, levels, variable.kind != "factor", variable.ordered or rises)

    @classmethod
    def of_array(cls, name: str, present: list, y: Any) -> "Outcome":
        """`present` is sorted, but a categorical (in Polars, an Enum) keeps its own order."""
        if hasattr(getattr(y, "type", None), "ordered"):
            y = y.to_pandas()
        kind, ordered = getattr(y, "dtype", None), False
        if hasattr(kind, "ordered") or type(kind).__name__ == "Enum":
            known, ordered = set(present), getattr(kind, "ordered", True)
            present = [level for level in y.dtype.categories.to_list() if level in known]
        return cls(name, present, not any(isinstance(level, str) for level in present), bool(ordered))

    def listing(self) -> str:
        if not self.levels:
            return "very many values"
        more = ", ..." if len(self.levels) > 10 else ""
        return f"{len(self.levels):,} values ({', '.join(map(repr, self.levels[:10]))}{more})"


def has_classes(options: Options) -> bool:
    """False for a user's likelihood of a number, such as a count."""
    family = options.family
    if not isinstance(family, Family) or family.classes:
        return True
    # A user's own link is a two-class model: its likelihoods at y = 0 and y = 1 add up to 1.
    with np.errstate(all="ignore"):
        total = np.exp(-_probe(family, 0.0)) + np.exp(-_probe(family, 1.0))
    defined = total[~np.isnan(total)]  # the log link, for one, is a probability only below 0
    return len(defined) > 1 and bool(np.all(np.abs(defined - 1) < 1e-8))


def _probe(family: Family, y: float) -> np.ndarray:
    return family.loss(np.array([[-2.3, -0.7, -0.2, 0.3, 0.6, 1.1, 2.9]]), y)[0]


def _check_linear(family: Family) -> None:
    """A row with trials reaches the kernel as its fraction of successes."""
    mixed = 0.7 * _probe(family, 0.0) + 0.3 * _probe(family, 1.0)
    if not np.isclose(_probe(family, 0.3), mixed, rtol=1e-7)[np.isfinite(mixed)].all():
        raise ValueError(
            "trials need a likelihood of the form y * log(p) + (1 - y) * log(1 - p). Write it so, or give "
            "a row for each class and its count in weights="
        )


def choose_family(outcome: Outcome, options: Options, trials: bool) -> tuple[Family, list]:
    """The family and its classes in order."""
    if trials or not has_classes(options):
        classes = _classes_of_numbers(outcome, options, trials)
    else:
        classes = _classes(outcome, options)
    if isinstance(options.family, Family):
        family = options.family
        if options.link is not None:
            raise ValueError("link= does not apply to a derived likelihood, which states its own")
        if len(classes) > max(family.classes, 2):
            raise ValueError(f"this likelihood is for two classes, but {outcome.name} has {outcome.listing()}")
        if trials:
            _check_linear(family)
    else:
        name = options.family or ("binomial" if len(classes) == 2 else "multinomial")
        family = builtin(name, options.link or "logit", len(classes))
    if options.firth and not (family.name == "binomial" and family.classes):
        raise ValueError(f"firth=True is offered for the binomial family only, not {family.name}; use alpha=")
    return family, classes


def _classes_of_numbers(outcome: Outcome, options: Options, trials: bool) -> list:
    if trials and (options.family in ("multinomial", "ordinal") or not has_classes(options)):
        raise ValueError("trials are for two-class models; give a row for each class and its count in weights=")
    what = "a count of successes" if trials else "a number for this likelihood"
    if not outcome.numeric:
        raise ValueError(f"the outcome must be {what}, but {outcome.name} has {outcome.listing()}")
    if options.classes is not None or outcome.name in (options.reference or ()):
        raise ValueError(f"the outcome is {what}, so it has no classes to put in order: leave that out")
    return [0, 1] if trials else []


def _classes(outcome: Outcome, options: Options) -> list:
    name, count = outcome.name, len(outcome.levels)
    if count == 1:
        raise ValueError(f"{name} has one class only in the rows used, {outcome.levels[0]!r}; a fit needs two")
    if count == 0 or (count > 2 and outcome.numeric and options.family in (None, "binomial")):
        raise ValueError(
            f"{name} is a number with {outcome.listing()}. If these are counts of successes, give trials=; "
            'if they are classes, give family="multinomial" or "ordinal"; '
            'if one means "unknown", drop its rows'
        )
    if count > 2 and options.family == "binomial":
        raise ValueError(
            f"the binomial family needs two classes, but {name} has {outcome.listing()}; "
            'give family="multinomial" or "ordinal"'
        )
    baseline = (options.reference or {}).get(name)
    if options.classes is not None:
        if baseline is not None:
            raise ValueError(f"classes= and reference= both choose the first class of {name}: give one of them")
        return _in_given_order(outcome, options.classes)
    if options.family == "ordinal" and (baseline is not None or not (outcome.numeric or outcome.ordered)):
        raise ValueError(
            f"an ordinal model needs the order of {name}, which has {outcome.listing()}: "
            "list them from lowest to highest in classes=[...]"
        )
    if baseline is None:
        return outcome.levels
    [first] = _find(outcome, [baseline])
    return [first, *(level for level in outcome.levels if level != first)]


def _find(outcome: Outcome, labels: list) -> list:
    """The labels as the outcome spells them: on a command line, 2 and "2" are the same."""
    from logreg.data.formula.levels import find_levels

    places = find_levels(labels, outcome.levels)
    if -1 in places:
        missing = labels[places.index(-1)]
        raise ValueError(f"no row used has the class {missing!r}: {outcome.name} has {outcome.listing()}")
    return [outcome.levels[place] for place in places]


def _in_given_order(outcome: Outcome, order: Any) -> list:
    order = _find(outcome, [order] if isinstance(order, str) else list(order))
    for level in outcome.levels:
        if order.count(level) != 1:
            raise ValueError(f"classes= must list {level!r} once: {outcome.name} has {outcome.listing()}")
    return order


def recode(codes: np.ndarray, levels: list, classes: list) -> np.ndarray:
    """Turn positions in `levels` into positions in `classes`; 0 for a level that only unused rows have."""
    if levels == classes:
        return codes
    position = {label: k for k, label in enumerate(classes)}
    return np.array([position.get(level, 0) for level in levels], dtype=float)[codes.astype(np.intp)]


def class_numbers(values: np.ndarray, classes: list, name: str) -> np.ndarray:
    """The position in `classes` of each value of a numeric outcome."""
    order = np.argsort(classes)
    known = np.asarray(classes, dtype=float)[order]
    found = np.minimum(np.searchsorted(known, values), len(known) - 1)
    unknown = values[known[found] != values]
    if len(unknown):
        raise ValueError(f"{name} has the value {unknown[0]:g}, which is not among the classes {classes}")
    return order[found].astype(float)


def design_y(values: np.ndarray, coding: "Coding", classes: list) -> np.ndarray:
    """The y of rows that a formula coded, when they have no trials."""
    if coding.outcome.kind == "factor":
        return recode(values, list(coding.outcome.levels), classes)
    return class_numbers(values, classes, coding.outcome.name) if classes else values


def success_fraction(successes: np.ndarray, trials: np.ndarray, name: str, rows: np.ndarray) -> np.ndarray:
    """Successes over trials. `rows` marks these among the input's rows, for the message."""
    bad = (successes < 0) | (successes > trials) | (successes != np.rint(successes)) | (trials != np.rint(trials))
    if bad.any():
        i = np.argmax(bad)
        raise RowError(
            f"{name} has {successes[i]:g} successes in {trials[i]:g} trials in row ",
            np.flatnonzero(rows)[i],
            "; both must be whole numbers, with 0 <= successes <= trials (multiply a proportion by its trials)",
        )
    return successes / np.maximum(trials, 1)
