"""The complementary log-log link: g is the chance of an event whose expected count is exp(z)."""

from sympy import Expr, Max, exp, log

from ..link import Bound, Curve, Interval, Link, Ordinal, Tails, eta, upper, z
from ..primitives import exp_remainder, expm1, log1p_near, times, where
from ..steps import Steps

g = 1 - exp(-exp(z))

STORY = r"""
Write $`u = e^z`$. A failure costs exactly $`u`$. A success costs $`-\log(1 - e^{-u})`$, which cancels for
small $`u`$; there $`g = u \, (1 - u R(-u))`$ is used, where $`R`$ is the remainder in
$`e^x = 1 + x + x^2 R(x)`$. For large $`u`$, rounding $`z`$ alone moves $`e^{-u}`$ by about $`zu`$ units in
the last place, so the bound grows with $`u`$.
"""
INTERVAL_STORY = r"""
An interval is survival to $`a`$ followed by an event with expected count $`e^b - e^a`$.
"""


def event(steps: Steps, z: Expr, u: Expr) -> tuple[Expr, Curve, Expr]:
    """For u = exp(z): g, -log g with its derivatives, and minus the ratio of those derivatives."""
    let = steps.let
    rare = let("rare", z < 0)
    q = let("q", exp(-u))
    lack = let("lack", where(rare, u * exp_remainder(-u), q), "1 - g/u if rare, else 1 - g")
    rest = let("rest", 1 - lack)
    pull = let("pull", where(rare, q, times(q, u)) / rest)
    excess = let("excess", where(rare, lack, q + let("surplus", u - 1)) / rest, "u/g - 1")
    success = let("success", -where(rare, z, 0) - log1p_near(-lack))
    curve = let("success_curve", times(pull, excess))
    return where(rare, u * rest, rest), Curve(success, -pull, curve), excess


def tails(steps: Steps, z: Expr) -> Tails:
    u = steps.let("u", exp(z))
    p, success, excess = event(steps, z, u)
    q = steps.let("q", exp(-u))
    density = steps.let("density", times(q, u))
    return Tails(
        mean=Curve(p, density, times(density, -expm1(z))),
        complement=q,
        success=success,
        failure=Curve(u, u, u),
        information=Curve(times(-success.slope, u), 1 - excess, success.curve - u),
    )


def interval(steps: Steps, a: Expr, b: Expr, gap: Expr) -> Interval:
    let = steps.let
    survival = let("survival", exp(a), "the loss of reaching a")
    share = let("share", -expm1(-gap))
    count = let("count", exp(b) * share, "exp(b) - exp(a)")
    p, (value, slope, curve), _ = event(steps, let("log_count", b + log(share)), count)
    odds = let("odds", exp(-gap) / share)
    bend = let("bend", -slope * odds / share)
    return Interval(
        probability=exp(-survival) * p,
        value=survival + value,
        d_eta=-survival - slope,
        d_lower=survival - slope * odds,
        d_upper=slope / share,
        d_eta_eta=survival + curve,
        d_eta_lower=curve * odds - survival,
        d_eta_upper=-curve / share,
        d_lower_lower=survival + curve * odds**2 + bend,
        d_lower_upper=-curve * odds / share - bend,
        d_upper_upper=curve / share**2 + bend,
    )


ORDINAL = Ordinal(INTERVAL_STORY, interval, Bound(16, Max(1, exp(upper - eta))))
LINK = Link("cloglog", STORY, g, tails, Bound(8, Max(1, exp(z))), ORDINAL)
