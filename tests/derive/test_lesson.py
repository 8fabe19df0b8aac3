"""The lesson shows only what it proves. tests/docs runs its code against the numbers that it computed."""

import re
from xml.etree import ElementTree

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from logreg.derive import report
from logreg.derive.lesson import errata, fitting, further, model, page, svg
from logreg.derive.lesson.symbols import MEANINGS, g, h, half, z
from logreg.derive.lesson.terms import derivative, log, term


@pytest.fixture(scope="module")
def files():
    return report.files()


@pytest.mark.parametrize(
    "claim",
    [
        page.equal(derivative(g(z), z), g(z) * (1 + g(z))),
        page.equal(g(z), 1 - g(-z), g(-z)),
        page.equal(sympy.ImmutableMatrix([1, 2]), sympy.ImmutableMatrix([1, 3])),
        page.positive(g(z) - 1, g(z)),
        page.positive(z**2),
        page.negative(g(z)),
        page.nonnegative(g(z) - half),
        page.tends(g(z), z, sympy.oo, 0),
        page.solved(g(z), half, z, 1),
        page.solved(z**2, 1, z, -1),
        page.solved(g(-z), half, z, 0, or_more=True),
        page.together(page.equal(z, z), page.equal(z, h)),
        page.update(z, z + h, z - h),
        page.unseen(page.equal(z, h)),
        page.checked(False),
    ],
    ids=lambda claim: claim.formula,
)
def test_a_false_step_makes_a_chapter_fail(claim):
    section = page.chapter("Wrong", "So [[step]].", step=claim)
    assert [each.holds() for each in section.claims()] == [False]


def test_a_claim_that_the_prose_leaves_out_is_an_error():
    with pytest.raises(ValueError, match="forgotten"):
        page.chapter("Short", "Nothing.", forgotten=page.equal(z, z))


def test_the_prose_types_no_equation_by_hand():
    texts = [text for part in (model, fitting, further, errata) for name, text in vars(part).items() if name.isupper()]
    typed = [formula for text in texts if isinstance(text, str) for formula in re.findall(r"\$(.+?)\$", text)]
    assert len(typed) > 50
    assert [formula for formula in typed if re.search(r"[=<>]|\\(approx|[lg][et])\b", formula)] == []


def test_the_table_of_symbols_lists_each_symbol_of_the_page_once(files):
    def symbols(tex):
        tex = re.sub(r"\\(mathrm|begin|end)\{\w+\}|\^T", "", tex)
        found = re.findall(r"\\[a-z]+|[A-Za-z]", tex)
        return [name for name in found if len(name) == 1 or name[1:] in {*sympy.core.alphabets.greeks, "ell"}]

    text = files["docs/derivation.md"].partition("## Symbols")[0]
    formulas = re.findall(r"```math\n(.*?)\n```", text, re.S) + re.findall(r"\$`(.*?)`\$", text)
    listed = [name for names in MEANINGS for name in symbols(names.replace(r"\nabla J", ""))]
    assert sorted(listed) == sorted({name for formula in formulas for name in symbols(formula)} - {"e"})


def read(tex):
    """What a reader takes the LaTeX to mean: Python's rules, with log reaching over the product that follows it."""
    assert not re.search(r"\\log (\w|\([^()]*\)) \\(,|cdot)", tex)
    for old, new in [(r"\left", ""), (r"\right", ""), (r"\,", "*"), (r"\cdot", "*"), (r"\frac", ""), ("}{", "}/{")]:
        tex = tex.replace(old, new)
    tex = re.sub(r"\\log (\w)", r"\\log (\1)", tex).replace(r"\log", "log")
    return sympy.sympify(tex.replace("{", "(").replace("}", ")").replace("^", "**"), {"z": z.value, "h": h.value})


OPERATIONS = [
    lambda a, b: a + b,
    lambda a, b: a - b,
    lambda a, b: a * b,
    lambda a, b: a / (1 + b**2),
    lambda a, b: -a,
    lambda a, b: a**3,
    lambda a, b: log(z) * b,
]
formulas = st.recursive(
    st.sampled_from([z, h, term(2), term(-3)]),
    lambda inner: st.builds(lambda f, a, b: f(a, b), st.sampled_from(OPERATIONS), inner, inner),
    max_leaves=8,
)


@given(formulas)
def test_a_formula_reads_as_the_expression_that_is_proved(formula):
    point = {z.value: sympy.Rational(3, 7), h.value: sympy.Rational(2, 11)}
    assert float(read(formula.tex).subs(point)) == pytest.approx(float(formula.value.subs(point)))


def test_the_page_shows_every_picture_and_each_is_small_and_whole(files):
    shown = re.findall(r"!\[.+\]\((.+)\)", files["docs/derivation.md"])
    assert {f"docs/{name}" for name in shown} == files.keys() - {"docs/derivation.md"}
    for name in shown:
        assert len(files[f"docs/{name}"]) < 10_000
        for dot in ElementTree.fromstring(files[f"docs/{name}"]).findall(".//{*}circle"):
            assert svg.LEFT <= float(dot.get("cx")) <= svg.RIGHT and svg.TOP <= float(dot.get("cy")) <= svg.BOTTOM
