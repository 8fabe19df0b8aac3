"""A factor as a table with a row for each label, to which the formula's own transforms are applied."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from logreg.data.formula import factors
from logreg.data.formula.levels import Coded, Level, as_level, as_text, find_levels, looks_numeric
from logreg.data.formula.values import numbers
from logreg.model.export.graph import NAN, Node, equal, is_text, lookup, missing, node, same, total, where

# These stand for all the labels, and all the numbers, that a model does not mention.
OTHER_TEXT, OTHER_NUMBER = "\0other", -1.2345678e300


@dataclass(frozen=True, eq=False)
class Factor:
    key: Node
    keys: Sequence[Any]
    values: Coded  # for each of the keys, then for any other, then for a missing one

    @classmethod
    def of_codes(cls, key: Node, like: Coded) -> "Factor":
        """`key` is a place among the levels."""
        return cls(key, range(len(like.levels)), replace(like, codes=np.array([*range(len(like.levels)), -1, -1])))

    @classmethod
    def logical(cls, key: Node) -> "Factor":
        return cls.of_codes(key, Coded(np.empty(0), (False, True)))

    @classmethod
    def of(cls, key: Node, labels: Iterable[Level]) -> "Factor":
        """The labels or numbers of `key` itself, of which only those given are told apart."""
        found: dict[Any, Level] = {}
        if is_text(key):
            for label in labels:
                found.setdefault(as_text(label), label)
                if isinstance(label, str) and len(label) == 10 and label[4::3] == "--":
                    found.setdefault(f"{label} 00:00:00", label)  # a day is one level, as a date or as its midnight
        else:
            found = {x: as_level(x) for x in map(float, filter(looks_numeric, labels)) if x == x}
        places = {level: at for at, level in enumerate(dict.fromkeys(found.values()))}
        codes = np.array([*map(places.get, found.values()), len(places), -1])
        return cls(key, list(found), Coded(codes, (*places, OTHER_TEXT if is_text(key) else OTHER_NUMBER)))

    @classmethod
    def constant(cls, value: Any) -> "Factor":
        levels = () if value != value else (as_level(value),)
        return cls.of_codes(node(0), Coded(np.empty(0), levels))

    def giving(self, results: Any) -> Node:
        """One of these numbers, by the row of the table."""
        *listed, other, absent = np.asarray(results, dtype=float).tolist()
        found = lookup(self.key, dict(zip(self.keys, listed, strict=True)), other)
        return found if same(other, absent) else where(missing(self.key), absent, found)

    def is_in(self, rows: np.ndarray) -> Node:
        return equal(self.giving(rows), 1)

    def number(self) -> Node:
        values = numbers(self.values)
        found = self.giving(np.where(values == OTHER_NUMBER, NAN, values))
        if values[-2] != OTHER_NUMBER:
            return found
        return where(self.is_in(np.arange(len(values)) == len(self.keys)), self.key, found)

    def places(self, levels: Sequence[Level]) -> Node:
        """The place among these levels, which is missing for any other."""
        found = self.values.positions(levels)
        return self.giving(np.where(found < 0, NAN, found))

    def without(self, rows: np.ndarray) -> "Factor":
        return replace(self, values=replace(self.values, codes=np.where(rows, -1, self.values.codes)))


def pooled(*sides: Factor) -> list[Level]:
    """The levels of all, with 2 and "2" as one."""
    levels: list[Level] = []
    for own in (side.values.levels for side in sides):
        levels += [level for level, at in zip(own, find_levels(own, levels), strict=True) if at < 0]
    return levels


def are_equal(left: Factor, right: Factor) -> Node:
    """1, 0 or missing. Two labels that are both new can be compared only as the columns' own text."""
    levels = pooled(left, right)
    a, b = left.places(levels), right.places(levels)
    found = where(missing(a) | missing(b), NAN, where(equal(a, b), 1, 0))
    if OTHER_TEXT not in levels:
        return found
    own = where(equal(left.key, right.key), 1, 0) if is_text(left.key) and is_text(right.key) else NAN
    return where(equal(a, b) & equal(a, levels.index(OTHER_TEXT)), own, found)


def chosen(test: Node, yes: Factor, no: Factor) -> Factor:
    """`test` is a number, and may be missing."""
    levels = pooled(yes, no)
    key = where(missing(test), NAN, where(equal(test, 0), no.places(levels), yes.places(levels)))
    return Factor.of_codes(key, Coded(np.empty(0), tuple(levels)))


def interaction(sides: Sequence[Factor], **options: Any) -> Factor:
    sizes = [len(side.values.levels) for side in sides]
    key = total([side.places(side.values.levels) for side in sides], [prod(sizes[:at]) for at in range(len(sides))])
    return Factor.of_codes(key, factors.interaction(*(side.values[:0] for side in sides), **options))
