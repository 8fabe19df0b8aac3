"""The tree of one variable of a formula: columns, constants and calls.

Nothing hands text to Python's eval: a tree can only call the stated transforms, or a function object that
the caller's own program supplied.
"""

from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import numpy as np

from logreg.data.formula.levels import Coded, as_level
from logreg.data.formula.summaries import Learner
from logreg.data.formula.transforms import SPLINES, TRANSFORMS, Transform
from logreg.data.formula.values import as_list

MAX_DEPTH = 80
MAX_OPERATIONS = 50_000
MAX_CONSTANTS = 1_000_000
MAX_SPLINE_COLUMNS = 5_000

KEEP_LABELS = ("C", "fill", "lump")  # a level that comes out of these went in, but for the one that they add
_NEVER_MISSING = ("fill", "is.na")

_OWN = Transform(callable, fills=True)


@dataclass(frozen=True, eq=False)
class Column:
    name: str


@dataclass(frozen=True, eq=False)
class Constant:
    value: Any


@dataclass(frozen=True, eq=False)
class Call:
    function: str | Callable[..., Any]  # a key of TRANSFORMS, or the user's own
    arguments: tuple["Node", ...]
    options: dict[str, "Node"] = field(default_factory=dict)
    depth: int = field(init=False)
    size: int = field(init=False)  # a node counts as often as it is used
    has_rows: bool = field(init=False)  # false if it will be a constant, once its statistics are learnt

    def __post_init__(self) -> None:
        calls = [child for child in self.children if isinstance(child, Call)]
        vars(self).update(
            depth=1 + max((call.depth for call in calls), default=0),
            size=len(self.children) + sum(call.size for call in calls),
            has_rows=not self.transform.is_statistic and any(map(has_rows, self.children)),
        )
        if self.depth > MAX_DEPTH or self.size > MAX_OPERATIONS:
            raise ValueError(
                f"a term may have up to {MAX_OPERATIONS:,} operations, {MAX_DEPTH} of them one inside the other. "
                "Compute such a column beforehand"
            )

    @property
    def children(self) -> tuple["Node", ...]:
        return (*self.arguments, *self.options.values())

    @property
    def is_own(self) -> bool:
        return not isinstance(self.function, str)

    @property
    def transform(self) -> Transform:
        return TRANSFORMS[self.function] if isinstance(self.function, str) else _OWN

    @property
    def constants(self) -> dict[str, Any]:
        return {name: node.value for name, node in self.options.items() if isinstance(node, Constant)}

    def learner(self) -> Learner | None:
        """None if this call has nothing left to learn from the data, and while its options await a statistic."""
        plan, constants = self.transform.learner, self.constants
        return plan(**constants) if plan and len(constants) == len(self.options) else None

    def is_idle(self, labelled: Container[str]) -> bool:
        """Whether it waits for the labels of a column that has none. Such a call costs no pass over the data."""
        x = self.arguments[0] if self.function == "known" and "levels" not in self.options else None
        return isinstance(x, Column) and x.name not in labelled


Node = Column | Constant | Call


def has_rows(node: Node) -> bool:
    return node.has_rows if isinstance(node, Call) else isinstance(node, Column)


def walk(node: Node) -> Iterator[Node]:
    """Every node, children before their parent."""
    waiting, found = [node], []
    while waiting:
        found.append(last := waiting.pop())
        if isinstance(last, Call):
            waiting += last.children
    return reversed(found)


def factor_calls(node: Node) -> list[Call]:
    """The calls of C() around a factor that have a say in its levels' order, from the outside in."""
    calls = []
    while isinstance(node, Call) and node.function in KEEP_LABELS:
        if node.function == "C":
            calls.append(node)
            if "levels" in node.options:
                break
        node = node.arguments[0]
    return calls


def columns_in_rows(node: Node, surely: bool) -> set[str]:
    """The columns whose missing value in a row can make the node missing there, or `surely` does."""
    if not isinstance(node, Call) or not node.has_rows:
        return {node.name} if isinstance(node, Column) else set()
    children = () if node.function in _NEVER_MISSING else node.children[node.function == "fillna" :]
    if surely and node.transform.fills:
        # Only x ** 0 and 1 ** x have a value where x is missing.
        is_power = node.function == "**" and any(isinstance(n, Constant) and n.value not in (0, 1) for n in children)
        children = children if is_power else node.arguments[:1] if node.function == "where" else ()
    return set().union(*(columns_in_rows(child, surely) for child in children))


def makes_gaps(node: Node) -> bool:
    """Whether the node can be missing in a row whose columns are not."""
    if not isinstance(node, Call):
        return isinstance(node, Constant) and isinstance(node.value, float) and node.value != node.value
    if node.function in _NEVER_MISSING or not node.has_rows:
        return False
    by_design = node.is_own or node.function == "cut" or node.constants.get("others", []) != []
    return by_design or makes_nan(node) or any(map(makes_gaps, node.children))


def makes_nan(call: Call) -> bool:
    """Whether this arithmetic has no result for some finite numbers, as with log(-1) and 0 / 0."""
    if not call.transform.is_partial or not call.has_rows:
        return False
    last = call.arguments[-1]
    if call.function in ("**", "power"):
        return not (isinstance(last, Constant) and isinstance(last.value, int | float) and last.value % 1 == 0)
    return has_rows(last) or call.function not in ("/", "//", "%")


def check_size(nodes: Iterable[Node]) -> None:
    """Refuse a formula whose terms, all together, would take too long to work out."""
    calls = [node for node in nodes if isinstance(node, Call)]
    if sum(call.size for call in calls) > MAX_OPERATIONS:
        raise ValueError(f"A formula may have up to {MAX_OPERATIONS:,} operations. Compute such columns beforehand.")
    splines = [n.constants for call in calls for n in walk(call) if isinstance(n, Call) and n.function in SPLINES]
    widths = (4 + (given.get("df") or len(as_list(given.get("knots") or []))) for given in splines)
    if sum(widths) > MAX_SPLINE_COLUMNS:
        raise ValueError(f"A formula's splines may have up to {MAX_SPLINE_COLUMNS:,} knots in all. Use fewer.")


def apply(function: str | Callable[..., Any], /, *arguments: Node, **options: Node) -> Node:
    """A call, worked out at once if it involves no column."""
    if isinstance(function, str):
        arguments, options = tuple(map(_as_data, arguments)), {k: _as_data(v) for k, v in options.items()}
    call = Call(function, arguments, options)
    if not all(isinstance(node, Constant) for node in call.children):
        return call
    values = [node.value for node in arguments if isinstance(node, Constant)]
    if not isinstance(function, str):
        return Constant(function(*values, **call.constants))
    if call.transform.learner:
        raise ValueError(f"{function}() needs a column of the data")
    # Arrays, so that knots=log([10, 100]) works although a list may not stand for a column.
    values[: 1 if function == "in" else None] = [
        np.array(value) if isinstance(value, list) else value for value in values[: 1 if function == "in" else None]
    ]
    return Constant(plain_data(call.transform.apply(*values, **call.constants)))


def _as_data(node: Node) -> Node:
    return Constant(plain_data(node.value)) if isinstance(node, Constant) else node


def plain_data(value: Any) -> Any:
    """A copy in Python's own types, which a saved model can hold and the caller cannot change later."""
    if type(value) in (str, int, float, bool):
        return value
    if isinstance(value, Coded):
        value = value.decode()
    if isinstance(value, date | timedelta | np.datetime64 | np.float32):
        return as_level(value)
    if isinstance(value, list | tuple | range) or np.ndim(value) > 0:
        if len(value) > MAX_CONSTANTS:
            raise ValueError(f"a list may have up to {MAX_CONSTANTS:,} values")
        return list(map(plain_data, value.to_numpy() if hasattr(value, "to_numpy") else value))
    return value.tolist() if hasattr(value, "tolist") else value


def with_options(node: Node, learnt: dict[Call, dict[str, Any] | None]) -> Node:
    """The tree with what was learnt written into it. A statistic becomes a constant."""
    if not isinstance(node, Call):
        return node
    arguments = [with_options(child, learnt) for child in node.arguments]
    found = learnt.get(node, {})
    if not node.options and arguments == list(node.arguments) and node not in learnt:
        return node
    if found is None:
        return arguments[0]
    if "value" in found and node.transform.is_statistic:
        return Constant(found["value"])
    kept = {} if found and node.function == "known" else node.options
    kept = {name: child for name, child in kept.items() if name != "near" or not found or node.is_own}  # for one pass
    options = {name: with_options(child, learnt) for name, child in kept.items()}
    return apply(node.function, *arguments, **options | {name: Constant(value) for name, value in found.items()})
