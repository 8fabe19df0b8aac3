"""Multiplies out the right-hand side of a formula into its terms, as R's terms() does."""

from collections.abc import Callable, Iterable, Sequence

from logreg.data.formula.grammar import BINDING, OR, POWER, SPECIAL, Syntax, shorten, unreadable
from logreg.data.formula.labels import label_of

MAX_INTERACTIONS = 50_000
MAX_ORDER = 30
_MAX_STEPS = 1_000_000

Terms = dict[frozenset[int], None]  # an ordered set; a term is the numbers of its variables

_JOINS = {"+", "-", "*", "/", ":", "%in%", "^"}


def check_interactions(count: int, order: int) -> None:
    if count > MAX_INTERACTIONS:
        raise ValueError(
            f"The formula has more than {MAX_INTERACTIONS:,} interactions. Keep those of a low order, as in "
            "(a + b + c)^2."
        )
    if order > MAX_ORDER:
        raise ValueError(f"An interaction may join up to {MAX_ORDER} variables. Multiply more inside I().")


class Algebra:
    """`variable` numbers a column or a call, and `dot` gives the numbers of all that . stands for."""

    def __init__(self, text: str, variable: Callable[[Syntax], int], dot: Callable[[], Sequence[int]]) -> None:
        self.text, self.variable, self.dot = text, variable, dot
        self.intercept = True
        self.steps = 0
        self.dot_terms: Terms | None = None

    def terms(self, tree: Syntax, adding: bool = True, is_grouped: bool = False) -> Terms:
        """A 0 or a 1 decides the intercept wherever it stands, and the last one wins."""
        match tree:
            case Syntax("literal", 0 | 1 as number):
                self.intercept = bool(number) == adding
                return {}
            case Syntax("literal" | "list" | "tuple" | "dict") | Syntax("prefix", "~"):
                raise unreadable(self.text, f"{shorten(label_of(tree))} is no term, and a number cannot multiply one")
            case Syntax("nothing"):
                return {}
            case Syntax("dot"):
                if self.dot_terms is None:
                    self.dot_terms = dict.fromkeys(frozenset([index]) for index in self.dot())
                    self.steps -= 2 * len(self.dot_terms)  # a table of any width is no fault of the formula
                self._spend(len(self.dot_terms))
                return dict(self.dot_terms)
            case Syntax("group", _, (inner,)) | Syntax("prefix", "+", (inner,)):
                return self.terms(inner, adding, tree.kind == "group")
            case Syntax("prefix", "-", (inner,)):
                self.terms(inner, not adding)
                return {}
            case Syntax("chain", operators) if _JOINS.issuperset(operators):
                return self._power(tree, adding) if BINDING[operators[0]] == POWER else self._chain(tree, adding)
            case Syntax("chain", operators) if BINDING[operators[0]] == OR:
                raise ValueError(
                    "A | is out of place. Add random effects as a term of their own, y ~ x + (1 | g); put absorbed "
                    "factors last, y ~ x | g; and write I(a | b) for 'a or b'."
                )
            case Syntax("chain" | "prefix") if not _is_variable(tree, is_grouped):
                raise unreadable(self.text, f"{shorten(label_of(tree))} mixes terms with arithmetic")
        return {frozenset([self.variable(tree)]): None}

    def _chain(self, tree: Syntax, adding: bool) -> Terms:
        left = self.terms(tree.children[0], adding)
        for operator, operand in zip(tree.value, tree.children[1:], strict=True):
            right = self.terms(operand, adding != (operator == "-"))
            if operator in "*/" and not left:  # R then loses the right side too
                raise unreadable(self.text, f"no term comes before {operator}")
            if operator == "+":
                left |= right
            elif operator == "-":
                for term in right:
                    left.pop(term, None)
            elif operator == ":":
                left = self._products(left, right)
            elif operator == "%in%":
                left = self._products(left, [frozenset().union(*right)])
            elif operator == "*":
                left |= right | self._products(left, right)
            else:
                self._spend(len(left))
                left |= self._products([frozenset().union(*left)], right)
        return left

    def _power(self, tree: Syntax, adding: bool) -> Terms:
        base, power = tree.children
        if base.kind not in ("group", "dot"):  # R reads x^2 as x crossed with itself, which is x: never what was meant
            raise ValueError("A power of one variable goes inside I(), as in I(x^2).")
        if power.kind != "literal" or isinstance(power.value, str) or power.value < 1 or power.value % 1:
            raise unreadable(self.text, "the power of a sum of terms must be a whole number from 1")
        terms = result = self.terms(base, adding)
        for _ in range(int(power.value) - 1):
            before, result = result, self._products(terms, result)
            if len(result) == len(before):
                break
        return result

    def _products(self, left: Iterable[frozenset[int]], right: Iterable[frozenset[int]]) -> Terms:
        result: Terms = {}
        others = list(right)
        for term in left:
            self._spend(1 + len(others))
            check_interactions(0, len(term))
            products = [term | other for other in others]
            result |= dict.fromkeys(products)
            # The slack is for the single variables that a term times itself gives.
            check_interactions(len(result) // 2, max(map(len, products), default=0))
        return result

    def _spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > _MAX_STEPS:
            raise ValueError(
                f"The formula takes more than {_MAX_STEPS:,} products to multiply out. Write fewer interactions."
            )


def _is_variable(tree: Syntax, is_grouped: bool) -> bool:
    """R reads any other operator as one variable, as in (age > 50). So does this, unless it could swallow terms."""
    if tree.kind == "chain" and BINDING[tree.value[0]] == SPECIAL:
        return "%in%" not in tree.value
    is_logic = tree.kind == "prefix" or not _JOINS.intersection(tree.value)
    return is_logic and (is_grouped or all(child.kind != "chain" for child in tree.children))
