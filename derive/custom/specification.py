"""A likelihood of one's own as plain data: what is cached, pickled and saved. It holds no code."""

import json
import math
from dataclasses import asdict, dataclass, fields
from typing import Any

from logreg.families import Parameter, Support

MOST_PARAMETERS = 8
MOST_COLUMNS = 16
MOST_VALUES = 100


def _is_number(x: Any) -> bool:
    return isinstance(x, int | float) and not isinstance(x, bool) and abs(x) < 1e308


def _are_values(values: Any) -> bool:
    return isinstance(values, list) and 0 < len(values) <= MOST_VALUES and all(map(_is_number, values))


def _is_range(ends: list) -> bool:
    return all(end is None or _is_number(end) for end in ends) and (None in ends or ends[0] < ends[1])


def _is_table(rows: Any, width: int, most: int) -> bool:
    is_short = isinstance(rows, list) and len(rows) <= most
    return is_short and all(isinstance(row, list) and len(row) == width and isinstance(row[0], str) for row in rows)


def _ends(lower: float | None, upper: float | None) -> tuple[float, float]:
    return -math.inf if lower is None else float(lower), math.inf if upper is None else float(upper)


def _parts(tree: list, operation: str) -> list:
    return tree[1:] if tree[0] == operation else [tree]


@dataclass(frozen=True)
class Specification:
    """The trees' variables are the predictor, the outcome, the parameters and the columns. None is an infinite end."""

    log_likelihood: list
    mean: list | None
    parameters: list  # of [name, lower, upper]
    columns: list  # of [name, whether it is positive, the values to check]
    support: list  # the fields of Support
    outcomes: list
    span: float
    tolerance: float
    is_binary: bool = False
    takes_shares: bool = False
    is_logit: bool = False

    @classmethod
    def read(cls, plain: dict) -> "Specification":
        """The trees are checked when they are built."""
        if set(plain) != {field.name for field in fields(cls)}:
            raise ValueError("The likelihood lacks a field, or has one that this version does not know.")
        found = cls(**plain)
        support, flags = found.support, [found.is_binary, found.takes_shares, found.is_logit]
        valid = {
            "parameters": _is_table(found.parameters, 3, MOST_PARAMETERS)
            and all(_is_range(row[1:]) for row in found.parameters),
            "columns": _is_table(found.columns, 3, MOST_COLUMNS)
            and all(isinstance(row[1], bool) and _are_values(row[2]) for row in found.columns),
            "outcome": isinstance(support, list)
            and len(support) == len(Support._fields)
            and _is_range(support[:2])
            and all(isinstance(flag, bool) for flag in (*support[2:], *flags)),
            "outcomes": _are_values(found.outcomes),
            "span": _is_number(found.span) and found.span > 0,
            "tolerance": _is_number(found.tolerance) and found.tolerance > 0,
        }
        limits = {"parameters": MOST_PARAMETERS, "columns": MOST_COLUMNS, "outcomes": MOST_VALUES}
        for name in (name for name, is_valid in valid.items() if not is_valid):
            most = f", or more than {limits[name]}" if name in limits else ""
            raise ValueError(f"The likelihood's {name}= is malformed{most}.")
        return found

    def text(self) -> str:
        return json.dumps(asdict(self), allow_nan=False)

    def further_parameters(self) -> tuple[Parameter, ...]:
        return tuple(Parameter(name, *_ends(*ends)) for name, *ends in self.parameters)

    def mean_inputs(self) -> tuple[str, ...]:
        """Without a stated mean, a class's probability is its likelihood."""
        pending, used = [self.mean or (self.log_likelihood if self.is_binary else [])], set()
        while pending:
            if (node := pending.pop())[:1] == ["Variable"]:
                used.add(node[1])
            pending += [part for part in node if isinstance(part, list)]
        return tuple(row[0] for n, row in enumerate([*self.parameters, *self.columns], 2) if n in used)

    def is_flag(self, column: int) -> bool:
        """Whether a column c only switches terms on and off: as in c A + (1 - c) B, or given the values 0 and 1."""
        c = ["Variable", 2 + len(self.parameters) + column]
        complement = ["Add", ["Number", "1"], ["Mul", ["Number", "-1"], c]]
        tests = [[name, c, ["Number", value]] for name in ("Equality", "Unequality") for value in "01"]
        factors = [factor for term in _parts(self.log_likelihood, "Add") for factor in _parts(term, "Mul")]
        pending = [factor for factor in factors if factor not in (c, complement)]
        while pending:
            if (node := pending.pop()) == c:
                return False
            pending += [part for part in node if isinstance(part, list) and part not in tests]
        return (c in factors and complement in factors) or set(self.columns[column][2]) == {0, 1}

    def outcome_support(self) -> Support:
        return Support(*_ends(*self.support[:2]), *self.support[2:])
