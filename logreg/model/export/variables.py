"""A formula's variables as nodes: each tree becomes a number, several numbers, or a factor."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from logreg.data.formula import Variable, factors, moments
from logreg.data.formula.evaluation import blame
from logreg.data.formula.expression import Expression
from logreg.data.formula.levels import Coded, Level, categorize, looks_numeric
from logreg.data.formula.transforms import DATE_PARTS, SPLINES
from logreg.data.formula.tree import Call, Column, Constant, walk
from logreg.data.formula.tree import Node as Tree
from logreg.data.formula.values import are_dates, as_list, dates, has_labels, has_zone, is_logical
from logreg.model.export import arithmetic, labels
from logreg.model.export import dates as calendar
from logreg.model.export.graph import INF, NAN, Node, equal, interval, is_text, missing, negation, node, some, where
from logreg.model.export.inputs import Inputs
from logreg.model.export.labels import Factor
from logreg.model.export.splines import Basis

Value = Node | Factor | Basis | list[Node]

# These read their first argument as a factor, even if it holds numbers.
_OF_LABELS = ("C", "known", "stand in", "codes", "relabel", "as.character", "lump", "in", "not in")


class Translation:
    """One variable. `unseen` collects the tests for a label that a call inside it does not know."""

    def __init__(
        self, expression: Expression, variables: Mapping[str, Variable], inputs: Inputs, levels: Iterable[Level] = ()
    ) -> None:
        self.expression, self.variables, self.inputs, self.levels = expression, variables, inputs, levels
        self.unseen: list[Node] = []
        with blame(expression.label):
            self.result = self.value(expression.node)

    @cached_property
    def mentioned(self) -> list[Level]:
        """The labels that can make a difference to the result."""
        found = [*(level for name in self.expression.columns for level in self.variables[name].levels), *self.levels]
        for each in walk(self.expression.node):
            if isinstance(each, Constant):
                found += each.value if isinstance(each.value, list) else [each.value]
        return [label for label in found if isinstance(label, str | int | float) and label == label]

    def factor(self, value: Value) -> Factor:
        if isinstance(value, Factor):
            return value
        key = self.number(value)
        return Factor.constant(key.value) if key.op == "constant" else Factor.of(key, self.mentioned)

    def number(self, value: Value) -> Node:
        [column] = self.columns(value)
        return column

    def columns(self, value: Value) -> list[Node]:
        if isinstance(value, Basis):
            return value.columns()
        return value if isinstance(value, list) else [value.number() if isinstance(value, Factor) else value]

    def value(self, tree: Tree) -> Value:
        if isinstance(tree, Constant):
            if isinstance(tree.value, bool):
                return Factor.logical(node(tree.value))
            return Factor.constant(tree.value) if isinstance(tree.value, str) else node(tree.value)
        if isinstance(tree, Column):
            return self._column(self.variables[tree.name])
        if not isinstance(tree.function, str):
            name = getattr(tree.function, "__name__", "this")
            raise ValueError(f"{name}() is Python code, which cannot be exported. Compute the column beforehand")
        name = tree.function.removeprefix("format 1 ")
        if name in DATE_PARTS:
            return calendar.parts(self._date(tree.arguments[0]))[name]
        if name in arithmetic.TESTS and self._compares_dates(tree):
            return Factor.logical(arithmetic.LOGICAL[tree.function](*map(self._date, tree.arguments)))
        if name == "as.Date":
            return self._days(self._date(tree))
        if name == "is.na" and isinstance(column := tree.arguments[0], Column):
            return Factor.logical(where(missing(self.inputs.presence(self.variables[column.name])), 1, 0))
        first = self.value(tree.arguments[0])
        if name == "I" or (name == "known" and "levels" not in tree.options):
            return first
        if name in _OF_LABELS or (name == "fill" and tree.constants.get("label") is not None):
            return self._of_labels(tree, self.factor(first))
        if name in ("cut", "qcut"):
            return self._binned(tree, self.number(first))
        if name in SPLINES:
            return self._spline(tree, self.number(first))
        if name == "poly":
            return list(moments.poly(self.number(first), **tree.constants))  # type: ignore[arg-type]
        if name == "is.na":
            gaps = [first.is_in(first.values.codes < 0)] if isinstance(first, Factor) else None
            return Factor.logical(where(some(gaps or map(missing, self.columns(first))), 1, 0))
        if name in ("round", "around") and tree.arguments[1:]:
            digits = self.number(self.value(tree.arguments[1])).value
            return [arithmetic.NUMERIC[name](column, digits) for column in self.columns(first)]
        values = [first, *map(self.value, tree.arguments[1:])]
        if name == "interaction":
            return labels.interaction(list(map(self.factor, values)), **tree.constants)
        found = self._mixed(tree, name, values) if any(map(_is_labelled, values)) else None
        return self._numeric(tree, name, values) if found is None else found

    def _column(self, variable: Variable) -> Value:
        # A fit keeps no list of a column's labels if they are very many, but the calls that read it have theirs.
        calls = (call for call in self.expression.calls if getattr(call.arguments[0], "name", None) == variable.name)
        listed = [level for call in calls for level in as_list(call.constants.get("levels") or [])]
        key = self.inputs.variable(variable, listed or (self.levels if self.expression.source else ()))
        if variable.levels and all(isinstance(level, bool) for level in variable.levels):
            return Factor.logical(key)
        return Factor.of(key, self.mentioned) if is_text(key) else key

    def _numeric(self, tree: Call, name: str, values: list[Value]) -> Value:
        function = (arithmetic.LOGICAL | arithmetic.NUMERIC).get(str(tree.function))
        if function is None:
            raise ValueError(f"{name}() cannot be exported. Compute the column beforehand")
        options = {"value": tree.constants["value"]} if name == "fill" else tree.constants
        sides = list(map(self.columns, values))
        found = [function(*(side[at % len(side)] for side in sides), **options) for at in range(max(map(len, sides)))]
        choices = {"where": values[1:], "fillna": values}.get(name, [])
        typed = [side for side in choices if not (isinstance(side, Node) and side.value != side.value)]
        if tree.function in arithmetic.LOGICAL or (typed and all(map(_is_logical, typed))):
            return Factor.logical(self.number(found))
        return found if found[1:] else found[0]

    def _of_labels(self, tree: Call, x: Factor) -> Value:
        """The transform itself says what becomes of each label."""
        constants = [each.value for each in tree.arguments[1:] if isinstance(each, Constant)]
        if len(constants) < len(tree.arguments) - 1:
            raise ValueError("labels that are read from a column cannot be exported. List them in the formula")
        if tree.function == "stand in":
            self.unseen.append(x.is_in(factors.unlisted(x.values, **tree.constants)))
        return _result(x, tree.transform.apply(x.values, *constants, **tree.constants))

    def _mixed(self, tree: Call, name: str, values: list[Value]) -> Value | None:
        """A call that takes labels as well as numbers. None if these labels are to be read as numbers."""
        if tree.function in ("as.numeric", "as.integer", "label numbers"):
            x = self.factor(values[0])
            if name == "label numbers":
                words = np.array([*(not looks_numeric(level) for level in x.values.levels), False])[x.values.codes]
                self.unseen.append(x.is_in(words))
                x = x.without(words)
            found = _result(x, tree.transform.apply(x.values))
            return found.number() if isinstance(found, Factor) else found
        if not any(isinstance(side, Factor) and (side.values.is_text or side.values.ordered) for side in values):
            return None
        if name == "where":
            return labels.chosen(self.number(values[0]), *map(self.factor, values[1:]))
        if name != "fillna" and name not in arithmetic.TESTS:
            return None
        left, right = map(self.factor, values)
        if isinstance(tree.arguments[1], Constant):
            return _result(left, tree.transform.apply(left.values, tree.arguments[1].value))
        if isinstance(tree.arguments[0], Constant):
            return _result(right, tree.transform.apply(tree.arguments[0].value, right.values))
        if name == "fillna":
            return labels.chosen(left.giving(left.values.codes < 0), right, left)
        if name in ("==", "!="):
            is_equal = labels.are_equal(left, right)
            return Factor.logical(is_equal if name == "==" else 1 - is_equal)
        scale = (left if left.values.ordered else right).values.levels
        return Factor.logical(arithmetic.LOGICAL[str(tree.function)](left.places(scale), right.places(scale)))

    def _binned(self, tree: Call, x: Node) -> Value:
        """The transform is shown one number from each interval."""
        given = [each.value for each in tree.arguments[1:] if isinstance(each, Constant)]
        options = dict(zip(("breaks", "right"), given, strict=False)) | tree.constants
        ends, right = np.sort(np.array(options["breaks"], dtype=float)), bool(options.get("right", True))
        key, shown = interval(x, ends, right), np.r_[ends, INF] if right else np.r_[-INF, ends]
        if tree.function != "qcut":
            shown[[0, -1]] = NAN
        if options.get("include_lowest"):
            key = where(equal(x, ends[0 if right else -1]), 1 if right else len(ends) - 1, key)
        found = tree.transform.apply(np.r_[shown, NAN, NAN], **options)
        return _result(Factor(key, range(len(shown)), found), found)

    def _spline(self, tree: Call, x: Node) -> Value:
        options = tree.constants
        if options.get("extrapolation") == "raise":
            self.inputs.conditions.append(negation((x < options["lower_bound"]) | (x > options["upper_bound"])))
        x.called(" ".join(self.expression.columns))
        return Basis.of(str(tree.function), x, options, tree.transform.apply)

    def _is_date(self, tree: Tree) -> bool:
        if isinstance(tree, Column):
            variable = self.variables[tree.name]
            return variable.kind == "other" or (variable.kind == "factor" and are_dates(variable.levels))
        if isinstance(tree, Constant):
            return are_dates([tree.value])
        return tree.function == "as.Date" or (tree.function in ("I", "fillna") and self._is_date(tree.arguments[0]))

    def _compares_dates(self, tree: Call) -> bool:
        return all(map(self._is_date, tree.arguments))

    def _date(self, tree: Tree) -> Node:
        """The seconds since 1970 on the date's own clock."""
        if isinstance(tree, Column):
            return self.inputs.read(tree.name, "date")
        if isinstance(tree, Constant) and not has_zone(tree.value):
            return node(dates(tree.value).timestamp())
        if isinstance(tree, Call) and tree.function in ("I", "as.Date", "fillna"):
            x, *rest = map(self._date, tree.arguments)
            return calendar.midnight(x) if tree.function == "as.Date" else where(missing(x), rest[0], x) if rest else x
        raise ValueError("a date can be exported as a column, or a constant without a time zone. Compute it beforehand")

    def _days(self, seconds: Node) -> Factor:
        days = [label for label in dict.fromkeys(self.mentioned) if are_dates([label])]
        values = Coded(np.array([*range(len(days) + 1), -1]), (*days, labels.OTHER_TEXT))
        return Factor(seconds, [dates(day).timestamp() for day in days], values)


def _is_labelled(value: Value) -> bool:
    return isinstance(value, Factor) and has_labels(value.values)


def _is_logical(value: Value) -> bool:
    return isinstance(value, Factor) and is_logical(value.values)


def _result(x: Factor, values: Any) -> Factor | Node:
    """What a transform made of the factor's table."""
    if isinstance(values, Coded) or values.dtype == bool:
        return Factor(x.key, x.keys, categorize(values))
    return x.giving(values)
