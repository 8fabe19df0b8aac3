"""The logit link: g is the logistic function."""

from sympy import Abs, Expr, Le, exp, log

from ..link import Bound, Curve, Interval, Link, Ordinal, Tails, z
from ..primitives import expm1, log1p_near, where
from ..steps import Steps

g = 1 / (1 + exp(-z))

STORY = r"""
Typed as it stands, $`e^{-z}`$ overflows for $`z < -709`$, and $`1 - g`$ rounds to 0 for $`z > 37`$, which
makes the loss infinite. Both are cured by working with $`e = \exp(-|z|)`$, which lies in $`[0, 1]`$. The
smaller of the two probabilities is $`e/(1 + e)`$, and the sign of $`z`$ says which class it belongs to.
"""
INTERVAL_STORY = r"""
For an interval, $`g(b) - g(a) = (1 - g(a)) \, g(b) \, (1 - e^{a - b})`$: a product, in which nothing cancels.
"""


def tails(steps: Steps, z: Expr) -> Tails:
    let = steps.let
    negative = let("negative", z < 0)
    e = let("e", exp(-Abs(z)), "at most 1, so nothing overflows")
    small = let("small", e / (1 + e), "the smaller probability")
    p = let("p", where(negative, small, 1 - small))
    q = let("q", where(negative, 1 - small, small))
    pq = let("pq", e / (1 + e * (2 + e)), "rounds less than p * q")
    likely = let("likely", log1p_near(e), "the loss of the likelier class")
    success = let("success", likely - where(negative, z, 0))
    failure = let("failure", likely + where(negative, 0, z))

    drop = let("drop", expm1(-Abs(z)))
    lead = let("lead", where(negative, -drop, drop), "(q - p)(1 + e), without cancelling near 0")
    cube = let("cube", 1 + e * (3 + e * (3 + e)))
    return Tails(
        mean=Curve(p, pq, e * lead / cube),
        complement=q,
        success=Curve(success, -q, pq),
        failure=Curve(failure, p, pq),
        information=Curve(pq, lead / (1 + e), -2 * pq),
    )


def interval(steps: Steps, a: Expr, b: Expr, gap: Expr) -> Interval:
    let = steps.let
    at_a, at_b = tails(steps, a), tails(steps, b)
    above, below = at_a.failure, at_b.success
    decay = let("decay", exp(-gap))
    share = let("share", -expm1(-gap), "1 - decay")
    log_share = let("log_share", where(Le(gap, 1), log(share), log1p_near(-decay)))
    odds = let("odds", decay / share)
    bend = let("bend", odds / share)
    return Interval(
        probability=at_a.complement * at_b.mean.value * share,
        value=above.value + below.value - log_share,
        d_eta=-above.slope - below.slope,
        d_lower=above.slope + odds,
        d_upper=below.slope - odds,
        d_eta_eta=above.curve + below.curve,
        d_eta_lower=-above.curve,
        d_eta_upper=-below.curve,
        d_lower_lower=above.curve + bend,
        d_lower_upper=-bend,
        d_upper_upper=below.curve + bend,
    )


LINK = Link("logit", STORY, g, tails, Bound(4), Ordinal(INTERVAL_STORY, interval, Bound(8)))
