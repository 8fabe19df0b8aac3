"""The flag that fill() adds for a number: a term of its own, so that it stays 0 or 1 whatever the number goes into."""

from collections.abc import Container, Iterator
from dataclasses import replace

from logreg.data.formula.coding import Coding
from logreg.data.formula.expression import Expression
from logreg.data.formula.terms import Part, by_side
from logreg.data.formula.tree import Call


def flagged(expression: Expression) -> Iterator[tuple[str, Expression]]:
    """Each flag's label, with what is filled. A factor needs no flag, as its gaps are a level."""
    for call in expression.calls:
        if call.function == "fill" and (given := call.constants).get("flag", True) and "label" not in given:
            yield f"fill({given['of']})[missing]", Expression(given["of"], call.arguments[0])


def with_flags(coding: Coding, needed: Container[str]) -> Coding:
    """Each formula gets a flag once, if the rows used have gaps and it does not have is.na() of the same thing."""
    parts, sides = list(coding.parts), []
    for _, own, _ in by_side(coding.products, coding.intercept, coding.further):
        present, terms = {parts[term[0]].expression.label for term in own if len(term) == 1}, []
        for term in own:
            terms.append(term)
            for label, filled in (flag for index in term for flag in flagged(parts[index].expression)):
                if label in needed and present.isdisjoint([label, f"is.na({filled.label})"]):
                    present.add(label)
                    terms.append((len(parts),))
                    parts.append(Part(Expression(label, Call("as.numeric", (Call("is.na", (filled.node,)),)))))
        sides.append(sorted(terms, key=len))
    further = tuple(side._replace(n_terms=len(terms)) for side, terms in zip(coding.further, sides[1:], strict=True))
    products = tuple(term for terms in sides for term in terms)
    return replace(coding, parts=tuple(parts), products=products, further=further)
