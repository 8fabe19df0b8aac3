"""What an exported Python module copies, if it calls it. These give NaN or infinity where math would raise."""

import math
import statistics
from datetime import datetime
from math import inf, nan
from typing import Any


def number(value: Any) -> float:
    """None, NaN and blank text are missing."""
    try:
        return float(value)
    except (TypeError, ValueError):
        word = label(value)
        if word is None:
            return nan
        if word.lower() in ("true", "false"):
            return float(word.lower() == "true")
        raise


def text(value: Any) -> str | None:
    """A number is written as a file would have it, so 2.0 is the level "2"."""
    if isinstance(value, str):
        return value
    if value is None or str(value) in ("nan", "NaN", "NaT", "<NA>"):
        return None
    return str(value).removesuffix(".0")


def label(value: Any) -> str | None:
    """Blank text is missing too."""
    word = text(value)
    return word if word and not word.isspace() else None


def padded(value: Any, width: int) -> str | None:
    """A code that comes as a number gets its leading zeros back."""
    word = label(value)
    return word if word is None or isinstance(value, str) else word.zfill(width)


def date(value: Any) -> float:
    """The seconds since 1970 on the date's own clock."""
    word = label(value)
    if word is None:
        return nan
    return (datetime.fromisoformat(word.replace("/", "-")).replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds()


def divide(a: float, b: float) -> float:
    return a / b if b else a * inf


def mod(a: float, b: float) -> float:
    return a % b if b else nan


def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except OverflowError:
        return -inf if a < 0 and b % 2 else inf
    except ValueError:
        return nan if a else inf


def floor(x: float) -> float:
    return x // 1 if abs(x) < inf else x


def sqrt(x: float) -> float:
    return math.sqrt(x) if x >= 0 else nan


def exp(x: float) -> float:
    return inf if x > 709.78 else math.exp(x)


def expm1(x: float) -> float:
    return inf if x > 709.78 else math.expm1(x)


def log(x: float) -> float:
    return math.log(x) if x > 0 else -inf if x == 0 else nan


def log2(x: float) -> float:
    return math.log2(x) if x > 0 else log(x)


def log10(x: float) -> float:
    return math.log10(x) if x > 0 else log(x)


def log1p(x: float) -> float:
    return math.log1p(x) if x > -1 else log(1 + x)


def sin(x: float) -> float:
    return math.sin(x) if abs(x) < inf else nan


def cos(x: float) -> float:
    return math.cos(x) if abs(x) < inf else nan


def arcsin(x: float) -> float:
    return math.asin(x) if abs(x) <= 1 else nan


def arccos(x: float) -> float:
    return math.acos(x) if abs(x) <= 1 else nan


def log_gamma(x: float) -> float:
    return math.lgamma(x) if 0 < x < 1e305 else inf if x >= 0 else nan


def ndtri(p: float) -> float:
    """The normal quantile."""
    return statistics.NormalDist().inv_cdf(p) if 0 < p < 1 else (p - 0.5) * inf if p in (0, 1) else nan
