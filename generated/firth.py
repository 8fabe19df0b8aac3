# Written by `python -m logreg.derive --write`. Do not edit.
"""Jeffreys' penalty -½ log det I, where I = Σ W x xᵀ, and its derivatives in terms of traces."""

from typing import Any


def weight_slope(weight: Any, slope: Any) -> Any:
    """W', from W and the slope of log W."""
    return slope * weight


def weight_curve(weight: Any, slope: Any, curve: Any) -> Any:
    """W'', from W and the two derivatives of log W."""
    return weight * (curve + slope * slope)


def penalty(log_determinant: Any) -> Any:
    """The penalty, from log det I."""
    return -0.5 * log_determinant


def penalty_slope(trace: Any) -> Any:
    """Its gradient, from tr(I⁻¹ ∂I)."""
    return -0.5 * trace


def penalty_curve(second_trace: Any, cross_trace: Any) -> Any:
    """Its Hessian, from tr(I⁻¹ ∂²I) and tr(I⁻¹ ∂I I⁻¹ ∂I)."""
    return 0.5 * cross_trace - 0.5 * second_trace
