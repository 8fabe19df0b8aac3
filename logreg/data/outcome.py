"""From the outcome's values to a family, its classes and each row's y."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from logreg.data.vectors import encode_classes, is_blank
from logreg.errors import RowError
from logreg.families import Family, builtin

if TYPE_CHECKING:
    from logreg.data.formula import Variable

FAMILIES = ("binomial", "multinomial", "ordinal", "fractional")
MOST_CLASSES = 1000


class Labels(NamedTuple):
    """The distinct labels of some rows, sorted, and the total weight of each if the rows have weights."""

    values: np.ndarray
    weights: np.ndarray | None

    @classmethod
    def tally(cls, values: np.ndarray, codes: np.ndarray, weight: np.ndarray | None) -> "Labels":
        return cls(values, None if weight is None else np.bincount(codes.astype(np.intp), weight, len(values)))

    def merge(self, other: "Labels") -> "Labels":
        values, codes = encode_classes(np.concatenate([self.values, other.values]))
        if len(values) > MOST_CLASSES:
            raise ValueError(
                f"y has over {MOST_CLASSES:,} different values, such as {values.tolist()[1]!r}, so they "
                "are not classes. For counts of successes, use logreg.fit with trials=."
            )
        weights = None if self.weights is None or other.weights is None else np.append(self.weights, other.weights)
        return Labels.tally(values, codes, weights)

    def present(self) -> np.ndarray:
        return self.values if self.weights is None else self.values[self.weights > 0]


class Choice(NamedTuple):
    family: Family
    classes: list  # in order; empty if the outcome is a number
    class_weights: dict | None = None  # a factor on the weights of each label's rows


class Outcome(NamedTuple):
    """What the rows used say about the outcome."""

    name: str
    levels: list  # its distinct values, in their own order or sorted; empty if there are very many
    numeric: bool
    ordered: bool  # the column declares an order, or its levels are rising numbers

    @classmethod
    def of_variable(cls, variable: "Variable") -> "Outcome":
        levels = list(variable.levels)
        return cls(variable.name, levels, variable.kind != "factor", variable.ordered or _rises(levels))

    @classmethod
    def of_labels(cls, name: str, present: list, y: Any) -> "Outcome":
        """The levels in the order that a formula would give them: a categorical's own, or a dictionary's."""
        is_text = any(isinstance(label, str) for label in present)
        if is_text and any(map(is_blank, present)):
            raise ValueError(f"{name} has a blank label, which is a missing value. Drop those rows or label them.")
        if getattr(getattr(y, "type", None), "ordered", False):  # Arrow's other dictionaries are in no chosen order
            y = y.to_pandas()
        kind = getattr(y, "dtype", None)
        is_known = getattr(getattr(y, "cat", None), "known", True)  # Dask may not know a column's categories
        if is_known and (hasattr(kind, "ordered") or type(kind).__name__ == "Enum"):
            places = {level: place for place, level in enumerate(y.dtype.categories.to_list())}
            levels = sorted(present, key=lambda label: places.get(label, -1))
            return cls(name, levels, False, bool(getattr(kind, "ordered", True)) or _rises(levels))
        if is_text:
            from logreg.data.formula.levels import sort_levels

            present = sort_levels(present)
        return cls(name, present, not is_text, not is_text)

    def listing(self) -> str:
        if not self.levels:
            return "very many values"
        more = ", ..." if len(self.levels) > 10 else ""
        return f"{len(self.levels):,} values ({', '.join(map(repr, self.levels[:10]))}{more})"


def _rises(levels: list) -> bool:
    return not any(isinstance(level, str) for level in levels) and levels == sorted(levels)


def check_family(family: Any) -> None:
    if not (family is None or isinstance(family, Family) or family in FAMILIES):
        raise ValueError(
            f"family={family!r} is not offered: use one of {', '.join(map(repr, FAMILIES))}, "
            "or derive your own with logreg.derive.likelihood"
        )


def has_classes(family: str | Family | None) -> bool:
    """False if the outcome is a number, such as a share or a count."""
    return family.classes > 0 if isinstance(family, Family) else family != "fractional"


def is_pseudo_likelihood(family: str | Family | None) -> bool:
    """Whether the loss is not the outcome's likelihood, as with shares, which borrow the binomial's, or a focal one."""
    return not family.is_likelihood if isinstance(family, Family) else family == "fractional"


def choose_family(
    outcome: Outcome, family: str | Family | None, link: str | None, order: Sequence | None, baseline: Any, trials: bool
) -> Choice:
    """`order` lists the classes, or `baseline` names the first."""
    if isinstance(family, Family):
        if link is not None:
            raise ValueError("link= does not apply to a family given as an object, which states its own")
        if not family.is_derived:
            link, family = family.link, family.name
    if trials or not has_classes(family):
        classes = _classes_of_numbers(outcome, family, order is not None or baseline is not None, trials)
    else:
        classes = _classes(outcome, family, order, baseline)
    if not isinstance(family, Family):
        name = family or ("binomial" if len(classes) == 2 else "multinomial")
        return Choice(builtin(name, link or "logit", len(classes)), classes)
    if len(classes) > family.classes:
        raise ValueError(f"this likelihood is for two classes, but {outcome.name} has {outcome.listing()}")
    if trials and not family.takes_shares:  # a row with trials reaches the kernel as its fraction of successes
        raise ValueError(
            "trials need a likelihood of the form y * log(p) + (1 - y) * log(1 - p). Write it so, or give "
            "a row for each class and its count in weights="
        )
    return Choice(family, classes)


def _classes_of_numbers(outcome: Outcome, family: str | Family | None, has_order: bool, trials: bool) -> list:
    if trials and family == "fractional":
        raise ValueError('a share has no trials: for counts of successes, leave out family="fractional"')
    if trials and (family in ("multinomial", "ordinal") or not has_classes(family)):
        raise ValueError("trials are for two-class models; give a row for each class and its count in weights=")
    what = "a count of successes" if trials else "a number for this likelihood"
    if not outcome.numeric:
        raise ValueError(f"the outcome must be {what}, but {outcome.name} has {outcome.listing()}")
    if has_order:
        raise ValueError(f"the outcome is {what}, so it has no classes to put in order: leave that out")
    return [0, 1] if trials else []


def _classes(outcome: Outcome, family: str | Family | None, order: Sequence | None, baseline: Any) -> list:
    name, count = outcome.name, len(outcome.levels)
    if count == 1:
        raise ValueError(f"{name} has one class only in the rows used, {outcome.levels[0]!r}; a fit needs two")
    if count == 0 or (count > 2 and outcome.numeric and family in (None, "binomial")):
        if isinstance(family, Family):
            raise ValueError(f"this likelihood is for two classes, but {name} has {outcome.listing()}")
        raise ValueError(
            f"{name} is a number with {outcome.listing()}. If these are counts of successes, give trials=; "
            'if they are classes, give family="multinomial" or "ordinal"; '
            'if they are shares between 0 and 1, give family="fractional"; if one means "unknown", drop its rows'
        )
    if count > 2 and family == "binomial":
        raise ValueError(
            f"the binomial family needs two classes, but {name} has {outcome.listing()}; "
            'give family="multinomial" or "ordinal"'
        )
    if order is not None:
        if baseline is not None:
            raise ValueError(f"classes= and reference= both choose the first class of {name}: give one of them")
        return _in_given_order(outcome, order)
    if family == "ordinal" and (baseline is not None or not (outcome.numeric or outcome.ordered)):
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
    if len(classes) == 2:  # a search takes ten times as long
        is_first, is_second = (values == each for each in np.asarray(classes, dtype=float))
        if (is_first ^ is_second).all():
            return is_second.astype(float)
    order = np.argsort(classes)
    known = np.asarray(classes, dtype=float)[order]
    found = np.minimum(np.searchsorted(known, values), len(known) - 1)
    unknown = values[known[found] != values]
    if len(unknown):
        raise ValueError(f"{name} has the value {unknown[0]:g}, which is not among the classes {classes}")
    return order[found].astype(float)


def design_y(values: np.ndarray, outcome: "Variable", classes: list) -> np.ndarray:
    """The y of rows that a formula coded, when they have no trials."""
    if outcome.kind == "factor":
        return recode(values, list(outcome.levels), classes)
    return class_numbers(values, classes, outcome.name) if classes else values


def success_fraction(successes: np.ndarray, trials: np.ndarray, name: str) -> np.ndarray:
    bad = (successes < 0) | (successes > trials) | (successes != np.rint(successes)) | (trials != np.rint(trials))
    if bad.any():
        i = np.argmax(bad)
        raise RowError(
            f"{name} has {successes[i]:g} successes in {trials[i]:g} trials in row ",
            i,
            "; both must be whole numbers, with 0 <= successes <= trials (multiply a proportion by its trials)",
        )
    return successes / np.maximum(trials, 1)
