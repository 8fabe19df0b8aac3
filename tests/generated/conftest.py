import ctypes
from importlib import import_module

import mpmath
import numpy as np
import pytest

from logreg.compile.jit import compile_kernel


@pytest.fixture(scope="session")
def run():
    """Call a kernel through its C signature, with a stride longer than the rows."""

    def run(module, kernel, z, y=0.0, against=-1):
        z = np.atleast_2d(np.asarray(z, float))
        (channels, rows), stride = z.shape, z.shape[1] + 3
        buffers = np.full((5, max(channels, 2), stride), 12345.0)
        buffers[0, :channels, :rows], buffers[1, 0, :rows] = z, y
        function = compile_kernel(getattr(import_module(f"logreg.generated.{module}"), kernel)).ctypes
        function(
            rows,
            stride,
            channels,
            against,
            *(b.ctypes.data_as(ctypes.POINTER(ctypes.c_double)) for b in buffers),
        )
        assert (buffers[:, :, rows:] == 12345).all(), "the kernel wrote past its rows"
        return buffers[2, 0, :rows], buffers[3, :, :rows], buffers[4, :, :rows]

    return run


@pytest.fixture(scope="session")
def ulps():
    """The errors of floats against mpmath's numbers, in ulps of the number or of a larger scale."""

    def ulps(computed, exact, scale=0.0):
        rounded = np.array([float(e) for e in exact])
        beyond = np.array(
            [float(e - r) if 1e-300 < abs(r) < np.inf else 0.0 for e, r in zip(exact, rounded, strict=True)]
        )
        with np.errstate(invalid="ignore", over="ignore"):
            errors = abs((computed - rounded) - beyond) / np.spacing(np.maximum(abs(rounded), scale))
        both_tiny = (abs(rounded) < 1e-300) & (abs(computed) < 2e-300)
        return np.where(both_tiny | (computed == rounded), 0.0, np.nan_to_num(errors, nan=np.inf))

    return ulps


@pytest.fixture(scope="session")
def distributions():
    """For each link: the digits it needs, and z -> (g, 1 - g, g', g''/g', g'''/g'), typed without SymPy."""

    def logit(z):
        p, q = 1 / (1 + mpmath.exp(-z)), 1 / (1 + mpmath.exp(z))
        return p, q, p * q, -mpmath.tanh(z / 2), 1 - 6 * p * q

    def probit(z):
        return mpmath.ncdf(z), mpmath.ncdf(-z), mpmath.npdf(z), -z, z * z - 1

    def cloglog(z):
        u = mpmath.exp(z)
        q = mpmath.exp(-u) if z < 30 else mpmath.mpf(2) ** -(10**12)  # as good as 0, and quick
        return -mpmath.expm1(-u), q, u * q, 1 - u, (1 - u) ** 2 - u

    return {"logit": (340, logit), "probit": (50, probit), "cloglog": (340, cloglog)}
