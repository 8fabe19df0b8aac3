# Written by `python -m logreg.derive --write`. Do not edit.
"""Kernels for Numba, one module to a likelihood."""
