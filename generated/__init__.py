# Written by `python -m logreg.derive --write`. Do not edit.
"""Kernels for Numba: a module for each family and link."""

MODULES = {
    "binomial": {
        "logit": "logit",
        "cloglog": "cloglog",
        "probit": "probit",
    },
    "fractional": {
        "logit": "logit",
        "cloglog": "cloglog",
        "probit": "probit",
    },
    "multinomial": {
        "logit": "multinomial",
    },
    "ordinal": {
        "logit": "ordinal_logit",
        "cloglog": "ordinal_cloglog",
        "probit": "ordinal_probit",
    },
}
