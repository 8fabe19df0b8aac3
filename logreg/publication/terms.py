"""What a column's coefficient compares, and under which conditions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, product

from logreg.data.formula import Call, Coding, Column, Part, Term
from logreg.data.formula.expression import Expression
from logreg.data.formula.transforms import SPLINES


def name_of(part: Part) -> str:
    return part.expression.source or part.expression.label


def listed(items: Iterable[str]) -> str:
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last


def is_curve(part: Part) -> bool:
    """Whether its columns are the pieces of a spline or a polynomial."""
    is_basis = any(call.function in (*SPLINES, "poly") for call in part.expression.calls)
    return is_basis and not part.levels and part.width > 1


def title_of(part: Part) -> str:
    """A curve in a column, and its bands, go by that column's name, since their lines say what they are."""
    node, columns = part.expression.node, part.expression.columns
    is_cut = isinstance(node, Call) and node.function in ("cut", "qcut") and isinstance(node.arguments[0], Column)
    return next(iter(columns)) if len(columns) == 1 and (is_cut or is_curve(part)) else name_of(part)


def is_flag(expression: Expression) -> bool:
    """Whether it is the number that marks a variable's missing values, as fill() adds one."""
    return [call.function for call in expression.calls[-2:]] == ["is.na", "as.numeric"]


def cells(coding: Coding, term: Term, skips: dict[int, int]) -> Iterator[tuple[int, dict[int, int]]]:
    """Each column of a term, with the level or piece of each part that it stands for."""
    ranges = [range(skip, coding.parts[index].size) for index, skip in reversed(skips.items())]
    for column, choice in zip(term.columns, product(*ranges), strict=True):
        yield column, dict(zip(skips, reversed(choice), strict=True))


def varied(coding: Coding, skips: dict[int, int]) -> list[int]:
    """The parts that a term changes. A factor with a column for every level only says which rows are meant."""
    return [index for index, skip in skips.items() if skip or not coding.parts[index].levels]


class Overlaps:
    """What else moves when a term does. It is indexed, as a formula may have thousands of terms."""

    def __init__(self, coding: Coding) -> None:
        self.coding = coding
        self.terms_with: dict[int, list[dict[int, int]]] = defaultdict(list)
        self.readers: dict[str, list[Expression]] = defaultdict(list)
        for term, skips in zip(coding.terms, coding.skips, strict=True):
            for index in () if term.parameter else skips:
                self.terms_with[index].append(skips)
        for expression in (*(coding.parts[index].expression for index in self.terms_with), *coding.offsets):
            for name in () if is_flag(expression) else expression.columns:
                self.readers[name].append(expression)

    def tied_to(self, part: Part) -> list[str]:
        """The other parts and offsets that must change when this one does, as x² must with x."""
        own = part.expression
        others = [[other.label for other in self.readers[name] if other is not own] for name in own.columns]
        return list(dict.fromkeys(chain(*others))) if all(others) and not is_flag(own) else []

    def held(self, skips: dict[int, int]) -> list[tuple[Part, object]] | None:
        """The values at which every other term that a change in this one would move is zero, if there are any."""
        conditions: dict[Part, object] = {}
        changed = varied(self.coding, skips)
        for other in min((self.terms_with[index] for index in changed), key=len, default=[]):
            if other is skips or not other.keys() >= set(changed):
                continue
            parts = (self.coding.parts[index] for index in varied(self.coding, other) if index not in skips)
            if not (silencers := [part for part in parts if part.contrast == "treatment"]):
                return None
            conditions |= {part: part.levels[0] if part.levels else 0 for part in silencers}
        return list(conditions.items())
