"""A formula's outcome, terms and offsets, known from the text and the column names alone."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from logreg.data.formula.expression import Call, Column, Expression
from logreg.data.formula.frame import require_columns
from logreg.data.formula.syntax import Translator
from logreg.data.formula.tokens import Token, skeleton, split_sides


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

    @classmethod
    def parse(
        cls,
        text: str,
        columns: Sequence[str],
        *,
        extra: Iterable[str] = (),
        reference: Mapping[str, Any] | None = None,
        scope: Mapping[str, Any] | None = None,
    ) -> "Formula":
        """`extra` names columns that travel with the rows, such as weights; `.` leaves them out."""
        extra = tuple(dict.fromkeys(extra))
        require_columns(extra, columns)
        left, right = split_sides(text)
        translator = Translator(list(columns), None if isinstance(text, Restricted) else scope)
        label, outcome = _read_outcome(translator, left)
        taken = {*extra, *(name for expression in outcome for name in expression.columns)}
        variables = _Variables(translator, [name for name in columns if name not in taken])
        intercept, terms = variables.expand(right, text)
        offsets = tuple(variables.found[term[0]] for term in terms if term[0] in variables.offsets)
        terms = sorted((term for term in terms if term[0] not in variables.offsets), key=len)
        places = {index: at for at, index in enumerate(sorted({index for term in terms for index in term}))}
        parts = tuple(variables.found[index] for index in places)
        if any(part.source is not None and part.source == outcome[0].source for part in parts if not outcome[1:]):
            raise ValueError(f"{label} is the outcome, so it cannot be a predictor too. Remove it from the right.")
        used = taken.union(*(expression.columns for expression in (*parts, *offsets)))
        require_columns(used, columns)
        return cls(
            text=str(text),
            outcome_label=label,
            outcome=outcome,
            parts=parts,
            terms=tuple(tuple(places[index] for index in term) for term in terms),
            intercept=intercept,
            offsets=offsets,
            reference={str(name): level for name, level in (reference or {}).items() if name != label},
            extra=extra,
            columns=tuple(name for name in columns if name in used),
        )

    @classmethod
    def on_all_others(
        cls,
        outcome: str,
        columns: Sequence[str],
        *,
        extra: Iterable[str] = (),
        reference: Mapping[str, Any] | None = None,
    ) -> "Formula":
        """`outcome ~ .`, made from the names themselves. Its text is for display, and is never read."""
        extra = tuple(dict.fromkeys(extra))
        require_columns([outcome, *extra, *columns], columns)
        parts = tuple(Expression(name, Column(name)) for name in columns if name != outcome and name not in extra)
        return cls(
            text=f"{outcome if outcome.isidentifier() else f'Q({outcome!r})'} ~ .",
            outcome_label=outcome,
            outcome=(Expression(outcome, Column(outcome)),),
            parts=parts,
            terms=tuple((index,) for index in range(len(parts))),
            intercept=True,
            offsets=(),
            reference={str(name): level for name, level in (reference or {}).items() if name != outcome},
            extra=extra,
            columns=tuple(columns),
        )

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return (*self.parts, *self.offsets, *self.outcome)

    @property
    def factor_columns(self) -> tuple[str, ...]:
        """The columns that C() makes factors of, whatever they hold."""
        wrapped = (e.source for e in self.expressions if not isinstance(e.node, Column))
        return tuple(dict.fromkeys(name for name in wrapped if name is not None))

    def require_knots(self) -> None:
        """Refuse a transform whose constants need all rows at once, as data that comes in chunks must."""
        for expression in self.expressions:
            if any(lesson and not lesson.in_chunks for lesson in (call.lesson() for call in expression.calls)):
                raise ValueError(
                    f"{expression.label} would take its knots or bounds from data that is read in chunks. "
                    "Give knots=[...], lower_bound= and upper_bound= in place of df=."
                )


def _read_outcome(translator: Translator, tokens: list[Token]) -> tuple[str, tuple[Expression, ...]]:
    label, outcome = translator.read(tokens, wrapper="cbind")
    is_wrapped = not outcome or label != outcome[0].label
    is_sum = not is_wrapped and isinstance(outcome[0].node, Call) and outcome[0].node.function == "+"
    if is_sum or (is_wrapped and len(outcome) != 2):
        raise ValueError(f"{label} cannot be the outcome. For counts write cbind(successes, failures).")
    return label, tuple(outcome)


class _Variables:
    """Numbers the variables of the right-hand side in order of appearance, as R does."""

    def __init__(self, translator: Translator, rest: list[str]) -> None:
        self.translator = translator
        self.rest = rest
        self.found: list[Expression] = []
        self.offsets: set[int] = set()
        self.numbers: dict[tuple[str, bool], int] = {}

    def expand(self, tokens: list[Token], text: str) -> tuple[bool, list[tuple[int, ...]]]:
        """Whether there is an intercept, and the other terms."""
        algebra = skeleton(tokens, self._name)
        dot = [self._name([("quoted", name)]) for name in self.rest] if "." in algebra.split() else []
        try:
            terms = _expand(algebra, tuple(dot))
        except ValueError as error:
            raise ValueError(
                f"Cannot read the formula {text!r}: {error} Join terms with + - * : / and ^, put arithmetic "
                "inside I(), and put a name with spaces or signs in `backticks`."
            ) from None
        if any(len(term) > 1 and self.offsets.intersection(term) for term in terms):
            raise ValueError("An offset() cannot be part of an interaction. Add it as a term of its own.")
        return () in terms, [term for term in terms if term]

    def _name(self, tokens: list[Token]) -> str:
        label, expressions = self.translator.read(tokens, wrapper="offset")
        if len(expressions) != 1:
            raise ValueError(f"{label} must have one argument.")
        # A column may be named like a call, such as "log(x)", and is then another variable than that call.
        is_offset = label != expressions[0].label
        key = (label, isinstance(expressions[0].node, Column) and not is_offset)
        if key not in self.numbers:
            self.numbers[key] = len(self.found)
            self.found.append(expressions[0])
            if is_offset:
                self.offsets.add(self.numbers[key])
        return f"v{self.numbers[key]}"


@lru_cache(maxsize=64)
def _expand(algebra: str, dot: tuple[str, ...]) -> tuple[tuple[int, ...], ...]:
    """formulaic multiplies out the algebra of variables named v0, v1, ...; the intercept is ()."""
    addends = algebra.split(" + ")
    if all(addend == "." or addend.isidentifier() for addend in addends):
        # A plain sum has nothing to multiply out, and formulaic's time grows with the square of its length.
        names = (name for addend in addends for name in (dot if addend == "." else [addend]))
        return ((), *dict.fromkeys((int(name[1:]),) for name in names))

    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.TWOSIDED)
    try:
        sides = parser.get_terms(f"y ~ {algebra}", context={"__formulaic_variables_available__": dot})
    except (FormulaicError, TypeError, StopIteration) as error:
        reason = str(error).partition("\n")[0] if isinstance(error, FormulaicError) else ""
        raise ValueError("an operator is missing." if "Missing operator" in reason else reason) from None
    terms = [[factor.expr for factor in term.factors if factor.expr != "1"] for term in sides["rhs"]]
    if not all(name.startswith("v") for term in terms for name in term):
        raise ValueError("a number cannot multiply a term.")
    return tuple(dict.fromkeys(tuple(sorted(int(name[1:]) for name in term)) for term in terms))
