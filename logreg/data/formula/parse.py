"""A formula's outcome, terms and offsets, known from the text and the column names alone."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from logreg.data.formula.algebra import Algebra, check_interactions
from logreg.data.formula.expression import Expression
from logreg.data.formula.frame import require_columns
from logreg.data.formula.grammar import MAX_NESTING, Syntax, names_in, read_sides, shorten
from logreg.data.formula.groups import MIXED, GroupTerm, split_groups
from logreg.data.formula.labels import label_of
from logreg.data.formula.terms import Side
from logreg.data.formula.translate import CONSTANTS, Translator
from logreg.data.formula.tree import Column, check_size


def caller_scope(depth: int = 1) -> dict[str, Any]:
    """The variables of the frame `depth` calls above the function that calls this."""
    frame = sys._getframe(depth + 1)
    return {**frame.f_globals, **frame.f_locals}


class Restricted(str):
    """A formula that may call the listed transforms and nothing else, whatever scope comes with it."""


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    outcome_label: str
    outcome: tuple[Expression, ...]  # two for cbind(successes, failures)
    parts: tuple[Expression, ...]  # the variables that terms are products of
    terms: tuple[tuple[int, ...], ...]  # indices into parts, in R's order
    intercept: bool
    offsets: tuple[Expression, ...]
    reference: dict[str, Any]
    extra: tuple[str, ...]
    columns: tuple[str, ...]
    further: tuple[Side, ...] = ()
    groups: tuple[tuple[GroupTerm, "Formula | None"], ...] = ()  # each with the formula of its random slopes

    @classmethod
    def parse(
        cls,
        text: str,
        columns: Sequence[str],
        *,
        extra: Iterable[str] = (),
        reference: Mapping[str, Any] | None = None,
        scope: Mapping[str, Any] | None = None,
        any_case: bool = False,
        formulas: Mapping[str, str] | None = None,
    ) -> "Formula":
        """`extra` names columns that travel with the rows, such as weights; `.` leaves them out.

        With `any_case`, as for a file's header, a column that differs from a name only in case takes that name.
        `formulas` has a right-hand side for some of a likelihood's further parameters.
        """
        scope = None if isinstance(text, Restricted) else scope
        left, right = read_sides(text, columns if "not" in text else ())
        if left is None:
            raise ValueError(f"Write the formula as 'outcome ~ predictors', not {shorten(text)!r}.")
        return cls._of(str(text), left, right, columns, extra, reference, scope, any_case, formulas or {})

    @classmethod
    def of_predictors(cls, text: Any, columns: Sequence[str], reference: Mapping[str, Any] | None) -> "Formula":
        """A right-hand side for its columns alone. An outcome is not read, and `.` leaves it out."""
        if not isinstance(text, str):
            raise ValueError(f"The formula must be text such as '~ x + g', not {shorten(repr(text))}.")
        left, right = read_sides(text if "~" in text else f"~ {text}", columns if "not" in text else ())
        outcomes = set() if left is None else set(names_in(left))
        if split_groups(right)[1]:
            raise ValueError("Random effects, strata() and absorbed factors are not columns. Use logreg.fit for them.")
        formula = cls._of(text, None, right, [x for x in columns if x not in outcomes], (), reference, None, False, {})
        if formula.offsets:
            raise ValueError("An offset() is not a column. Use logreg.fit for it.")
        if not formula.terms:
            raise ValueError(f"{shorten(text)!r} has no term, so it gives no column.")
        return formula

    @classmethod
    def on_all_others(
        cls,
        outcome: str,
        columns: Sequence[str],
        *,
        extra: Iterable[str] = (),
        reference: Mapping[str, Any] | None = None,
        any_case: bool = False,
        formulas: Mapping[str, str] | None = None,
    ) -> "Formula":
        """`outcome ~ .`, made from the names themselves. Its text is for display, and is never read."""
        outcome = str(outcome)
        text = f"{outcome if outcome.isidentifier() else f'Q({outcome!r})'} ~ ."
        left, right = Syntax("quoted", outcome), Syntax("dot")
        return cls._of(text, left, right, columns, extra, reference, None, any_case, formulas or {})

    @classmethod
    def _of(
        cls,
        text: str,
        left: Syntax | None,
        right: Syntax,
        columns: Sequence[str],
        extra: Iterable[str],
        reference: Mapping[str, Any] | None,
        scope: Mapping[str, Any] | None,
        any_case: bool,
        formulas: Mapping[str, str],
    ) -> "Formula":
        columns, extra = list(map(str, columns)), tuple(dict.fromkeys(map(str, extra)))
        reference = {str(name): level for name, level in (reference or {}).items()}
        trees = {parameter: _right_side(parameter, own, columns) for parameter, own in formulas.items()}
        if any_case:
            written = [name for tree in (left, right, *trees.values()) if tree for name in names_in(tree)]
            free = (name for name in written if name not in CONSTANTS and not np.isscalar((scope or {}).get(name)))
            columns = _respelt(columns, [*free, *extra, *reference])
        right, groups = split_groups(right)
        extra = tuple(dict.fromkeys([*extra, *(name for term in groups for name in term.columns)]))
        require_columns(extra, columns)
        translator = Translator(columns, scope)
        label, outcome = ("", ()) if left is None else _read_outcome(translator, left)
        taken = {*extra, *(name for expression in outcome for name in expression.columns)}
        rest, further = [name for name in columns if name not in taken], []
        side = _read_terms(text, right, translator, rest)
        for parameter, tree in trees.items():
            own = _read_terms(formulas[parameter], tree, translator, rest)
            if own.offsets:
                raise ValueError(f"The formula of {parameter} cannot have an offset(). Only the main formula can.")
            side = side.followed_by(own)
            further.append(Side(parameter, str(formulas[parameter]), own.intercept, len(own.terms)))
        if len(outcome) == 1 and any(
            part.source is not None and part.source == outcome[0].source for part in side.parts
        ):
            raise ValueError(f"{label} is the outcome, so it cannot be a predictor too. Remove it from the right.")
        used = taken.union(*(expression.columns for expression in (*side.parts, *side.offsets)))
        require_columns(used, columns)
        check_size(expression.node for expression in (*outcome, *side.parts, *side.offsets))
        reference.pop(label, None)  # the outcome's reference is a class, which is not the coding's business
        kept = tuple(name for name in columns if name in used)
        formula = cls(
            text, label, outcome, **vars(side), reference=reference, extra=extra, columns=kept, further=tuple(further)
        )
        if not groups:
            return formula
        slopes = [
            term.effects and cls._of(text, left, term.effects, columns, extra, {}, scope, False, {}) for term in groups
        ]
        return formula._with_groups(groups, slopes, columns)

    def _with_groups(self, groups: list[GroupTerm], slopes: list["Formula | None"], columns: list[str]) -> "Formula":
        """All the formulas come to need the same columns, so that they use the same rows."""
        others = [each for each in slopes if each is not None]
        if any(each.groups or each.offsets or not (each.terms or each.intercept) for each in others):
            raise ValueError("Left of the | in a random term, write 1 or some slopes, as in (1 + x | g).")
        parts = [part for each in others for part in each.parts]
        random = [name for part in parts for name in part.unfilled]
        fixed = [name for expression in self.expressions for name in expression.needs]
        extra, used = tuple(dict.fromkeys([*self.extra, *random])), set(self.columns).union(*(p.columns for p in parts))
        kept, needed = tuple(name for name in columns if name in used), tuple(dict.fromkeys([*extra, *fixed]))

        def completed(each: Formula) -> Formula:
            own = {name for part in each.parts for name in part.names}
            reference = {name: level for name, level in self.reference.items() if name in own}
            return replace(each, extra=needed, columns=kept, reference=reference)

        terms = tuple((term, each and completed(each)) for term, each in zip(groups, slopes, strict=True))
        intercept = self.intercept or groups[0].kind != MIXED  # the groups hold one, and factors are coded as beside it
        return replace(self, intercept=intercept, extra=extra, columns=kept, groups=terms)

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return (*self.parts, *self.offsets, *self.outcome)

    @property
    def factor_columns(self) -> tuple[str, ...]:
        """The columns that C(), its like and the group terms make factors of, whatever they hold."""
        calls = (call for e in self.expressions for call in e.calls if call.function in ("C", "as.character", "lump"))
        names = [x.name for call in calls if isinstance(x := call.arguments[0], Column)]
        for term, slopes in self.groups:
            names += [*term.columns, *(slopes.factor_columns if slopes else ())]
        return tuple(dict.fromkeys(names))


def _respelt(columns: list[str], names: Iterable[str]) -> list[str]:
    """The columns as the names spell them, wherever one column and one spelling differ in case alone."""
    exact, alike = set(columns), Counter(name.casefold() for name in columns)
    spellings: dict[str, set[str]] = {}
    for name in names:
        words = name.rsplit(".", MAX_NESTING)  # the name may end in attributes, as day.dt.year does
        starts = [".".join(words[:length]) for length in range(len(words), 0, -1)]
        start = next((s for s in starts if s in exact), None) or next((s for s in starts if alike[s.casefold()]), "")
        spellings.setdefault(start.casefold(), set()).add(start)
    chosen = {key: min(found) for key, found in spellings.items() if len(found) == alike[key] == 1}
    return [chosen.get(name.casefold(), name) for name in columns]


def _right_side(parameter: str, text: Any, columns: list[str]) -> Syntax:
    if isinstance(text, str) and "~" in text:
        left, right = read_sides(text, columns if "not" in text else ())
        if left is None or label_of(left) == parameter:
            return right
    raise ValueError(f"Write the formula of {parameter} as '~ predictors', not {shorten(repr(text))}.")


def _arguments_of(tree: Syntax, function: str) -> tuple[Syntax, ...] | None:
    is_call = tree.kind == "call" and tree.children[0].kind == "name"
    return tree.children[1:] if is_call and tree.children[0].value.rpartition("::")[2] == function else None


def _read_outcome(translator: Translator, tree: Syntax) -> tuple[str, tuple[Expression, ...]]:
    counts = _arguments_of(tree, "cbind")
    if (tree.kind == "chain" and tree.value[-1] == "+") or (counts is not None and len(counts) != 2):
        raise ValueError(
            f"{shorten(label_of(tree))} cannot be the outcome. For counts write cbind(successes, failures)."
        )
    outcome = tuple(map(translator.expression, counts or [tree]))
    return label_of(tree) if counts else outcome[0].label, outcome


@dataclass(frozen=True)
class _Terms:
    parts: tuple[Expression, ...]
    terms: tuple[tuple[int, ...], ...]
    intercept: bool
    offsets: tuple[Expression, ...]

    def followed_by(self, other: "_Terms") -> "_Terms":
        terms = (tuple(len(self.parts) + index for index in term) for term in other.terms)
        return _Terms((*self.parts, *other.parts), (*self.terms, *terms), self.intercept, self.offsets)


def _read_terms(text: str, tree: Syntax, translator: Translator, rest: list[str]) -> _Terms:
    """A right-hand side. Its variables are numbered in order of appearance, as in R; `rest` are those of the dot."""
    found: list[Expression] = []
    numbers: dict[tuple[str, bool], int] = {}
    offsets: dict[int, None] = {}

    def variable(tree: Syntax) -> int:
        inner = _arguments_of(tree, "offset")
        if inner is not None and len(inner) != 1:
            raise ValueError(f"{shorten(label_of(tree))} must have one argument.")
        expression = translator.expression(inner[0] if inner else tree)
        # A column may be named like a call, such as "log(x)", and is then another variable than that call.
        key = (label_of(tree), False) if inner else (expression.label, isinstance(expression.node, Column))
        if numbers.setdefault(key, len(found)) == len(found):
            found.append(expression)
        if inner:
            offsets[numbers[key]] = None
        return numbers[key]

    algebra = Algebra(text, variable, lambda: [variable(Syntax("quoted", name)) for name in rest])
    expanded = algebra.terms(tree)
    check_interactions(sum(len(term) > 1 for term in expanded), 0)
    with_offset = {term for term in expanded if not term.isdisjoint(offsets)} if offsets else set()
    if with_offset != {frozenset([index]) for index in offsets}:
        raise ValueError("An offset() cannot be removed, or be part of an interaction. Add it as a term of its own.")
    terms = sorted((sorted(term) for term in expanded if term not in with_offset), key=len)
    places = {index: at for at, index in enumerate(sorted({index for term in terms for index in term}))}
    return _Terms(
        parts=tuple(found[index] for index in places),
        terms=tuple(tuple(places[index] for index in term) for term in terms),
        intercept=algebra.intercept,
        offsets=tuple(found[index] for index in offsets),
    )
