# Written by `python -m logreg.derive --write`. Do not edit.
"""Kernels for Numba, one module to a likelihood."""

LINKS = ("logit", "cloglog", "probit")
ORDINAL_LINKS = ("logit", "cloglog", "probit")
