"""Every claim holds, and the procedures that say so can also say no."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sympy import Abs, And, Derivative, Eq, Interval, Rational, S, Sum, erf, erfc, exp, log, oo, pi, sin, sqrt, symbols

from logreg.derive import groups_page, kernel_page, report
from logreg.derive.__main__ import main, prove
from logreg.derive.algebra import is_zero
from logreg.derive.lesson import errata
from logreg.derive.link import z
from logreg.derive.links import all_links, logit
from logreg.derive.models import multinomial, ordinal
from logreg.derive.primitives import log1p, log1p_near, where
from logreg.derive.proofs import kernels, loops, softmax
from logreg.derive.proofs.branches import computes
from logreg.derive.proofs.claims import (
    Section,
    equal,
    negative,
    nonnegative,
    positive,
    refuted,
    solved,
    tends,
)
from logreg.derive.proofs.domains import strays
from logreg.derive.proofs.notation import ell, g, h_i, i, m, over_rows, theta_j, x_ij, x_ik, y_i
from logreg.derive.steps import Steps

w = symbols("w", real=True)


def test_the_command_proves_every_claim(capsys):
    main([])
    lines = capsys.readouterr().out.splitlines()
    verdicts = [line.split()[0] for line in lines if line.startswith("  ")]
    assert verdicts.count("refuted") == 3
    assert set(verdicts) == {"proved", "refuted"}


def test_an_unproved_claim_fails_the_command(monkeypatch, capsys):
    monkeypatch.setattr(kernel_page, "sections", list)
    monkeypatch.setattr(groups_page, "sections", list)
    monkeypatch.setattr(report, "sections", lambda: [Section("Wrong", [equal("g is 1.", g(z), S.One)])])
    with pytest.raises(SystemExit, match="1 of the claims could not be proved"):
        main([])
    assert "NOT PROVED g is 1." in capsys.readouterr().out


@pytest.mark.parametrize(
    "claim",
    [
        errata.MISSING_SIGN,
        errata.BASE_TEN,
        errata.ALWAYS_A_MAXIMUM,
        equal("a wrong sign", Derivative(g(z), z), g(z) * (1 + g(z))),
        equal("a wrong last link", g(z), 1 - g(-z), g(-z)),
        equal("off by less than any float shows", g(z), g(z) + Rational(1, 10**400)),
        equal("true at every whole number", sin(pi * z), S.Zero),
        equal("the wrong column", Derivative(ell, theta_j), over_rows((y_i - h_i) * x_ik)),
        equal("a product of sums", over_rows(x_ij) * over_rows(y_i), over_rows(x_ij * y_i) * over_rows(S.One)),
        equal("another range", over_rows(x_ij), Sum(x_ij, (i, 0, m))),
        positive("zero at one point", z**2),
        nonnegative("negative somewhere", g(z) - S.Half),
        negative("positive", g(z)),
        tends("a wrong limit", g(z), z, oo, 0),
        solved("a missing end", g(z) >= S.Half, z, Interval.open(0, oo)),
        refuted(equal("a truth", g(-z), 1 - g(z)), positive("refuted by another truth", g(z))),
        refuted(errata.BASE_TEN, positive("refuted by a falsehood", -g(z))),
    ],
    ids=lambda claim: claim.sentence,
)
def test_a_wrong_claim_is_rejected(claim):
    assert prove([Section("Wrong", [claim])]) == 1


ATOMS = [
    z,
    w,
    exp(z),
    exp(-z / 2),
    exp(z * w),
    exp(exp(z)),
    log(1 + exp(z)),
    log(2 + 2 * exp(-z)),
    erf(z),
    erfc(-z),
    sqrt(2 * pi),
]
expressions = st.recursive(
    st.sampled_from(ATOMS),
    lambda inner: st.builds(
        lambda a, b, f: f(a, b),
        inner,
        inner,
        st.sampled_from([lambda a, b: a + b, lambda a, b: a * b, lambda a, b: a / (1 + b**2)]),
    ),
    max_leaves=4,
)


@given(expressions, expressions)
def test_the_decision_agrees_with_numbers(a, b):
    gap = abs((a - b).evalf(30, subs={z: Rational(3, 7), w: Rational(-5, 11)}))
    assert is_zero(a - b) == (gap < 1e-25)
    assert is_zero((a + b) ** 2 - a**2 - 2 * a * b - b**2)


def test_a_form_that_is_wrong_on_one_branch_is_rejected():
    softplus = log(1 + exp(z))
    assert computes(Steps(), log1p(exp(-Abs(z))) + where(z < 0, 0, z), softplus)
    assert not computes(Steps(), log1p(exp(-Abs(z))) + z, softplus)
    assert not computes(Steps(), where(z > 700, z, softplus), softplus)


@pytest.mark.parametrize("link", all_links(), ids=lambda link: link.name)
def test_a_wrong_stable_form_is_rejected(link):
    def tails(steps, z):
        right = link.tails(steps, z)
        return right._replace(success=right.success._replace(slope=-right.success.slope))

    holds = {claim.sentence: claim.holds for claim in kernels.stable_form_claims(replace(link, tails=tails))}
    assert not holds[f"The {link.name} kernel `loss` equals its textbook form."]()
    assert holds[f"The {link.name} kernel `mean` equals its textbook form."]()


def test_a_wrong_interval_form_is_rejected():
    def interval(*arguments):
        right = logit.interval(*arguments)
        return right._replace(d_lower_upper=-right.d_lower_upper)

    claims = kernels.interval_claims(logit.LINK, logit.LINK.ordinal._replace(interval=interval))
    assert [claim.holds() for claim in claims[:3]] == [
        True,
        False,
        True,
    ]  # only a middle class has both cutpoints


def test_a_wrong_softmax_form_is_rejected(monkeypatch):
    monkeypatch.setattr(multinomial, "LOSS", log1p(multinomial.rest))
    assert not softmax.kernel_claim().holds()


def test_a_call_outside_its_domain_is_found():
    def tails(steps, z):
        right = logit.tails(steps, z)
        return right._replace(success=right.success._replace(value=log1p_near(exp(-z))))

    failed = [c.sentence for c in kernels.stable_form_claims(replace(logit.LINK, tails=tails)) if not c.holds()]
    assert failed == [kernels.DOMAINS.format("z")]


@pytest.mark.parametrize(
    ("form", "stays"),
    [
        (where(z > 0, log1p_near(exp(-z)), 0), True),
        (where(z > 0, 0, log1p_near(exp(-z))), False),
        (where(z > -1, log1p_near(exp(-z)), 0), False),
        (where(z > 1, log1p_near(-exp(-z)), 0), True),
        (where(z > S.Half, log1p_near(-exp(-z)), 0), False),
        (where(And(z < 1, z > 0), 0, log1p_near(z)), False),
        (log1p_near(1 / (1 + z**2)), True),
        (log1p_near(1 / (1 - z**2)), False),
        (log1p_near(sin(z)), False),
    ],
    ids=str,
)
def test_a_domain_is_shown_with_the_conditions_that_guard_the_call(form, stays):
    assert (not strays(Steps(), [form])) == stays


def test_a_wrong_index_in_a_loop_is_rejected(monkeypatch):
    monkeypatch.setitem(multinomial.READS, multinomial.observed, Eq(multinomial.Y, multinomial.k - 1))
    assert not loops.softmax_claim().holds()
    monkeypatch.setitem(ordinal.CUTPOINTS, ordinal.upper, ordinal.Y + 2)
    assert not loops.ordinal_claim().holds()
