"""A built-in family, with its maths at hand as a user's family has."""

import inspect
from dataclasses import dataclass

from sympy import Eq, Piecewise, Symbol, oo, symbols

from logreg import families
from logreg.families import Family

from ..links import all_links
from ..models import binomial, multinomial, ordinal
from ..stages.statement import Range, Statement, Y
from .maths import Maths

MOST_CLASSES = 6


@dataclass(frozen=True)
class BuiltinFamily(Maths, Family):
    def _statement(self) -> tuple[Statement, tuple]:
        [link], eta_and_y = [link for link in all_links() if link.name == self.link], symbols("eta y")
        if self.channels == 1:
            return binomial.statement(link), eta_and_y
        if self.classes > MOST_CLASSES:
            raise ValueError(f"The maths is written out for up to {MOST_CLASSES} classes, not {self.classes}.")
        is_ordered = self.outcome == "ordered"
        rows = [
            ordinal.log_likelihood(link, self.classes, y) if is_ordered else multinomial.log_likelihood(self.classes, y)
            for y in range(self.classes)
        ]
        shape = Statement(Y, ranges=(Range(-oo, oo),) * (self.classes - 1))
        row = Piecewise(*((row, Eq(Y, y)) for y, row in enumerate(rows)))
        row = row.xreplace(dict(zip(shape.channels[1:], shape.parameters, strict=True)))
        others = (Symbol(f"{'c' if is_ordered else 'eta'}_{k}") for k in range(1, self.classes))
        return Statement(row, ranges=shape.ranges), (*eta_and_y, *others)

    def _kernel_report(self) -> list[str]:
        return [f"~~~python\n{inspect.getsource(self.module().loss)}~~~"]


def builtin(name: str, link: str = "logit", classes: int | None = None) -> BuiltinFamily:
    """A built-in family as an object: "binomial", "fractional", "multinomial" or "ordinal".

    The last two have 3 classes unless told otherwise. Their parameters are the scores of the classes after the
    first, and the cutpoints.
    """
    has_many = name in ("multinomial", "ordinal")
    if classes is not None and not (isinstance(classes, int) and classes >= 2 and (has_many or classes == 2)):
        raise ValueError(f"The {name} family cannot have classes={classes!r}.")
    plain = families.builtin(name, link, classes or (3 if has_many else 2))
    return BuiltinFamily(plain.name, plain.link, plain.classes)
