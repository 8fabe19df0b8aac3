"""The probit link: g is the normal distribution function Φ, with density φ."""

from sympy import Abs, And, Expr, Le, Max, erfc, exp, log, pi, sqrt

from ..link import Bound, Curve, Interval, Link, Ordinal, Tails, eta, lower, upper, z
from ..primitives import (
    expm1,
    log1p,
    log1p_near,
    mills_remainder,
    phi,
    times,
    where,
    window_mass,
    window_moment,
)
from ..steps import Steps

g = erfc(-z / sqrt(2)) / 2

STORY = r"""
$`\Phi(-t)`$ underflows at $`t = 38`$, and the loss's curvature $`\lambda(\lambda - t)`$, where
$`\lambda = \varphi(t)/\Phi(-t)`$ is the hazard, cancels long before. The continued fraction
$`\lambda = t + 1/(t + r)`$ gives $`\lambda`$ and $`\lambda - t`$ from one smooth, positive $`r(t)`$, with no
subtraction.
"""
INTERVAL_STORY = r"""
An interval is first mirrored, if need be, so that its middle is not negative. A narrow one is integrated by a
series, one in the tail is measured in units of the density at its near end, and one around 0 is 1 less its
two tails.
"""


def hazard(steps: Steps, t: Expr) -> tuple[Expr, Expr, Expr]:
    """λ = φ(t)/Φ(-t), λ - t and their product, for t ≥ 0."""
    r = steps.let("r", mills_remainder(t))
    excess = steps.let("excess", 1 / (t + r), "hazard - t")
    return steps.let("hazard", t + excess), excess, 1 - excess * (r - excess)


def tails(steps: Steps, z: Expr) -> Tails:
    let = steps.let
    negative, t = let("negative", z < 0), let("t", Abs(z))
    density = let("density", phi(t))
    rate, excess, rate_slope = hazard(steps, t)
    small = let("small", density / rate, "the smaller probability")
    unlikely = Curve(
        let("unlikely", t**2 / 2 + log(sqrt(2 * pi) * rate), "-log(small), without underflow"),
        rate,
        let("unlikely_curve", rate_slope),
    )
    pull = let("pull", density / (1 - small))
    likely = Curve(let("likely", -log1p_near(-small)), -pull, let("likely_curve", times(pull, pull + t)))

    def loss(name: str, if_negative: Curve, otherwise: Curve) -> Curve:
        """Those two are functions of t, which falls as a negative z rises."""
        return Curve(
            let(name, where(negative, if_negative.value, otherwise.value)),
            let(f"{name}_slope", where(negative, -if_negative.slope, otherwise.slope)),
            let(f"{name}_curve", where(negative, if_negative.curve, otherwise.curve)),
        )

    fall = let("fall", t + pull - excess)
    return Tails(
        mean=Curve(where(negative, small, 1 - small), density, times(density, -z)),
        complement=where(negative, 1 - small, small),
        success=loss("success", unlikely, likely),
        failure=loss("failure", likely, unlikely),
        information=Curve(times(pull, rate), where(negative, fall, -fall), likely.curve + unlikely.curve - 2),
    )


def interval(steps: Steps, a: Expr, b: Expr, gap: Expr) -> Interval:
    let = steps.let
    mirrored = let("mirrored", a + b < 0)
    near, far = let("near", where(mirrored, -b, a)), let("far", where(mirrored, -a, b))
    half = let("half", gap / 2)
    middle = let("middle", near + half)
    fall = let("fall", gap * middle)
    decay = let("decay", exp(-fall), "φ(far)/φ(near)")

    # The probability is φ(near) mass, and moment/mass is how far the mean lies beyond near.
    narrow = let("narrow", And(Le(gap, 1), Le(fall, 1)))
    series = let("series", window_mass(middle, half))
    rate, excess, _ = hazard(steps, let("t", Abs(near)))
    far_rate, far_excess, _ = hazard(steps, far)
    far_tail = let("far_tail", decay / far_rate)
    mass = let("mass", where(narrow, gap * series * exp(half * (half / 2 - middle)), 1 / rate - far_tail))
    moment = let("moment", excess / rate - times(far_tail, far_excess + gap))

    straddles = let("straddles", where(narrow, 0, near) < 0)
    density = let("density", phi(near))
    outside = let("outside", density * (1 / rate + far_tail))
    at_near = let("at_near", where(straddles, density / (1 - outside), 1 / mass), "φ(near)/probability")
    at_far = let("at_far", at_near * decay)
    mean = let("mean", -at_near * expm1(-fall), "of a normal variable confined to the interval")
    wide_lead = let("wide_lead", where(straddles, mean - near, moment / mass))
    lead = let("lead", where(narrow, half * (1 + window_moment(middle, half) / series), wide_lead))

    shift_near, shift_far = let("shift_near", at_near * lead), let("shift_far", times(at_far, gap - lead))
    both = let("both", at_near * at_far)
    shift_a = let("shift_a", where(mirrored, shift_far, shift_near))
    shift_b = let("shift_b", where(mirrored, shift_near, shift_far))
    return Interval(
        probability=where(straddles, 1 - outside, density * mass),
        value=where(straddles, -log1p(-outside), near**2 / 2 - log(mass / sqrt(2 * pi))),
        d_eta=where(mirrored, mean, -mean),
        d_lower=where(mirrored, at_far, at_near),
        d_upper=-where(mirrored, at_near, at_far),
        d_eta_eta=shift_near + shift_far,
        d_eta_lower=-shift_a,
        d_eta_upper=-shift_b,
        d_lower_lower=shift_a + both,
        d_lower_upper=-both,
        d_upper_upper=shift_b + both,
    )


# The density at the far end is exp(-FALL) times that at the near one, and FALL is rounded.
FALL = Abs((upper - eta) ** 2 - (lower - eta) ** 2) / 2
LINK = Link("probit", STORY, g, tails, Bound(8), Ordinal(INTERVAL_STORY, interval, Bound(16, Max(1, FALL))))
