"""Claims about Terms, and the prose that they are set in."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import sympy

from ..proofs import claims
from ..proofs.claims import Claim, Section
from .terms import Term, term

GAP = re.compile(r"\[\[(\w+)\]\]")
_WIDEST = 260  # characters of LaTeX, beyond which a chain of equations gets a line for each step


def _same(left: Any, right: Any) -> bool:
    if isinstance(left, sympy.MatrixBase):
        return left.shape == right.shape and all(map(_same, left, right))
    return claims.equal("", left, right).holds()


def equal(*chain: Any) -> Claim:
    """Each formula equals the next."""
    terms = [term(link) for link in chain]
    formula = " = ".join(link.tex for link in terms)
    if len(terms) > 2 and len(formula) > _WIDEST:
        lines = r" \cr &= ".join(link.tex for link in terms[1:])
        formula = rf"\begin{{aligned}} {terms[0].tex} &= {lines} \end{{aligned}}"
    return Claim("", formula, lambda: all(_same(left.value, right.value) for left, right in pairwise(terms)))


def _signed(chain: Sequence[Any], relation: str, decide: Callable[[str, Any], Claim], sign: int) -> Claim:
    terms = [term(link) for link in chain]
    formula = " = ".join(link.tex for link in terms) + f" {relation} 0"
    return Claim("", formula, lambda: equal(*terms).holds() and decide("", sign * terms[-1].value).holds())


def positive(*chain: Any) -> Claim:
    return _signed(chain, r"\gt", claims.positive, 1)


def negative(*chain: Any) -> Claim:
    return _signed(chain, r"\lt", claims.positive, -1)


def nonnegative(*chain: Any) -> Claim:
    return _signed(chain, r"\ge", claims.nonnegative, 1)


def tends(formula: Term, variable: Term, point: Any, limit: Any) -> Claim:
    tex = rf"\lim_{{{variable.tex} \to {term(point).tex}}} {formula.tex} = {term(limit).tex}"
    return Claim("", tex, lambda: claims.tends("", formula.value, variable.value, point, limit).holds())


def solved(left: Term, right: Any, variable: Term, root: Any, *, or_more: bool = False) -> Claim:
    """left = right exactly where variable = root, or the same with ≥ for both."""
    right, root = term(right), term(root)
    sign, relation = (r"\ge", sympy.Ge) if or_more else ("=", sympy.Eq)

    def holds() -> bool:
        found = sympy.solveset(relation(left.value, right.value), variable.value, sympy.Reals)
        if or_more:
            return bool(found == sympy.Interval(root.value, sympy.oo))
        return isinstance(found, sympy.FiniteSet) and len(found) == 1 and _same(found.args[0], root.value)

    return Claim("", rf"{left.tex} {sign} {right.tex} \iff {variable.tex} {sign} {root.tex}", holds)


def together(*several: Claim) -> Claim:
    formula = r", \qquad ".join(claim.formula for claim in several)
    return Claim("", formula, lambda: all(claim.holds() for claim in several))


def checked(is_true: Any) -> Claim:
    """A fact about computed numbers that the prose states in words."""
    return Claim("", "", lambda: bool(is_true))


def unseen(claim: Claim) -> Claim:
    """A claim that the prose relies on without showing it."""
    return replace(claim, formula="")


def defined(name: Term, *forms: Term) -> Claim:
    """A definition. It is checked too, so that the name stands for the same thing wherever it appears."""
    return equal(name, *forms)


def update(variable: Term, *chain: Term) -> Claim:
    return replace(equal(*chain), formula=rf"{variable.tex} \gets " + " = ".join(link.tex for link in chain))


def decimal(number: Any, digits: int = 3) -> str:
    return f"{float(number):z.{digits}f}".replace("-", "−")


def table(head: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (head, ["---"] * len(head), *rows))


def chapter(title: str, prose: str, **fillings: Claim | Term | str) -> Section:
    """Fill each [[gap]]. A formula is displayed if its gap has a line to itself. $x$ is inline maths."""
    if unmatched := fillings.keys() ^ set(GAP.findall(prose)):
        raise ValueError(f"{title}: gaps and fillings differ in {sorted(unmatched)}")

    def fill(gap: re.Match) -> str:
        filling = fillings[gap[1]]
        if isinstance(filling, str):
            return filling
        tex = filling.tex if isinstance(filling, Term) else filling.formula
        is_alone = prose[gap.start() - 1] == prose[gap.end()] == "\n"
        return tex and (f"\n```math\n{tex}\n```\n" if is_alone else f"${tex}$")

    text = re.sub(r"\$(.+?)\$", r"$`\1`$", GAP.sub(fill, prose))
    named = [replace(it, sentence=name.replace("_", " ")) for name, it in fillings.items() if isinstance(it, Claim)]
    return Section(title, [re.sub(r"\n{3,}", "\n\n", text).strip(), *named])
