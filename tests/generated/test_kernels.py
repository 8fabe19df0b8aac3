"""Limits, NaN, the public functions, and how the kernels are compiled."""

import math
import os
import platform
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numba
import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from logreg.compile import elementary
from logreg.compile.jit import KERNEL
from logreg.generated import logit

LINKS = ["logit", "probit", "cloglog"]
INF, NAN = np.inf, np.nan
# Long enough for the vector loop, and for the scalar loop that finishes it.
FAR = np.tile([800, 1e100, INF], 7)


@pytest.mark.parametrize("link", LINKS)
def test_a_certain_and_right_prediction_costs_nothing(link, run):
    for z, y in ((FAR, 1), (-FAR, 0)):
        value, slope, curve = run(link, "loss", z, y)
        assert_array_equal([value, slope[0], curve[0]], 0)
        assert_array_equal(run(link, "probabilities", z)[1][[1 - y, y]], [0 * (z != 0), 1 * (z != 0)])
        mean, slope, curve = run(link, "mean", z)
        assert_array_equal([mean - y, slope[0], curve[0], run(link, "information", z)[0]], 0)


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        ("logit", (FAR, -np.ones(21), np.zeros(21))),
        ("cloglog", (FAR, -np.ones(21), np.zeros(21))),
        ("probit", (FAR**2 / 2, -FAR, np.ones(21))),
    ],
)
def test_a_certain_and_wrong_prediction_follows_its_asymptote(link, expected, run):
    value, slope, curve = run(link, "loss", -FAR, 1)
    assert_allclose([value, slope[0], curve[0]], expected, rtol=3e-5 * (link == "probit"))


def test_a_tiny_loss_is_not_zero(run):
    assert_allclose(run("logit", "loss", [40], 1)[0], math.exp(-40), rtol=1e-15)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("y", [0, 0.5, 1])
def test_nan_stays_nan(link, y, run):
    z = np.full(21, NAN)
    for kernel in ("loss", "mean", "information"):
        value, slope, curve = run(link, kernel, z, y)
        assert np.isnan([value, slope[0], curve[0]]).all()
    assert np.isnan(run(link, "probabilities", z)[1]).all()


@pytest.mark.parametrize("module", ["multinomial", *(f"ordinal_{link}" for link in LINKS)])
@pytest.mark.parametrize("channel", [0, 1, 2])
def test_nan_in_any_channel_spoils_the_loss(module, channel, run):
    z = np.tile([[0.0], [1], [2]], 21)
    z[channel] = NAN
    assert np.isnan(run(module, "loss", z, np.arange(21) % 3)[0]).all()


@pytest.mark.parametrize("link", LINKS)
def test_unordered_cutpoints_give_no_finite_loss(link, run):
    for cutpoints in ([0, 2, 1, 3], [0, 1, 1, 3]):
        z = np.tile(np.array([0.5, *cutpoints])[:, None], 20)
        assert not np.isfinite(run(f"ordinal_{link}", "loss", z, np.arange(20) % 5)[0]).any()


@pytest.mark.parametrize("link", LINKS)
def test_ordinal_probabilities_reach_their_limits(link, run):
    z = np.array([[-1e6, -800, 800, 1e6], [-1] * 4, [0] * 4, [1] * 4])
    assert_array_equal(run(f"ordinal_{link}", "probabilities", z)[1].T, np.eye(4)[[0, 0, 3, 3]])
    assert_array_equal(np.vstack(run(f"ordinal_{link}", "loss", z, [0, 0, 3, 3])), 0)


def test_softmax_reaches_its_limits(run):
    z = np.array([[INF, 1e300, 0], [0, 0, -INF], [1, -1e300, 0]])
    assert_array_equal(run("multinomial", "probabilities", z)[1].T, [[1, 0, 0], [1, 0, 0], [0.5, 0, 0.5]])
    assert_array_equal(run("multinomial", "loss", z, [0, 1, 1])[0], [0, 1e300, INF])


@pytest.mark.parametrize("module", ["multinomial", *(f"ordinal_{link}" for link in LINKS)])
@given(seed=st.integers(0, 10**6), channels=st.integers(2, 7))
def test_derivatives_match_differences_in_every_channel(module, run, seed, channels):
    rng = np.random.default_rng(seed)
    z, y = rng.uniform(0.2, 0.6, (channels, 19)).cumsum(axis=0) - 1, rng.integers(0, channels, 19)
    value, slope, _ = run(module, "loss", z, y)
    probabilities = run(module, "probabilities", z)[1]
    assert_allclose(probabilities.sum(axis=0), 1, rtol=1e-14)
    assert_allclose(probabilities[y, np.arange(19)], np.exp(-value), rtol=1e-13)
    for c, step in enumerate(1e-5 * np.eye(channels)[:, :, None]):
        above, below = run(module, "loss", z + step, y), run(module, "loss", z - step, y)
        assert_allclose(slope[c], (above[0] - below[0]) / 2e-5, atol=1e-6)
        assert_allclose(run(module, "loss", z, y, against=c)[2], (above[1] - below[1]) / 2e-5, atol=1e-6)


def test_elementary_functions_at_their_edges():
    all_four = numba.njit(lambda x: (elementary.exp(x), elementary.expm1(x), elementary.log(x), elementary.log1p(x)))
    for x in (NAN, INF, -INF, 0.0, -1.0, -2.0, 709.7, 710.0, -745.0, -746.0, 5e-324, sys.float_info.max):
        with np.errstate(all="ignore"):
            assert_allclose(all_four(x), (np.exp(x), np.expm1(x), np.log(x), np.log1p(x)), rtol=5e-16)


def test_the_textbook_functions_agree_with_statsmodels():
    rng = np.random.default_rng(0)
    X, y, theta = sm.add_constant(rng.normal(size=(50, 3))), rng.integers(0, 2, 50), rng.normal(size=4)
    model = sm.Logit(y, X)
    from_compiled_code = numba.njit(lambda *a: (logit.log_likelihood(*a), logit.gradient(*a), logit.hessian(*a)))
    for ours, theirs in zip(from_compiled_code(theta, X, y), (model.loglike, model.score, model.hessian), strict=True):
        assert_allclose(ours, theirs(theta), rtol=1e-13)
    assert_allclose(logit.sigmoid(X), expit(X), rtol=1e-15)
    assert (logit.sigmoid(0), logit.sigmoid(-800.0)) == (0.5, 0)


@pytest.mark.parametrize("function", [logit.log_likelihood, logit.gradient, logit.hessian])
def test_the_textbook_functions_check_shapes(function):
    with pytest.raises(ValueError, match="theta needs one entry for each column"):
        function(np.zeros(3), np.ones((4, 2)), np.ones(4))
    with pytest.raises(ValueError, match="y needs one entry for each row"):
        function(np.zeros(2), np.ones((4, 2)), np.ones(5))
    with pytest.raises(ValueError, match="two dimensions"):
        function(np.zeros(2), np.ones((4, 2)), np.ones((4, 1)))
    with pytest.raises(ValueError, match="two dimensions"):
        function(np.zeros(2), np.ones(4), np.ones(4))


@pytest.mark.skipif("+avx2" not in numba.core.codegen.get_host_cpu_features(), reason="reads AVX2 assembly")
@pytest.mark.parametrize("module", [*LINKS, "multinomial", *(f"ordinal_{link}" for link in LINKS)])
def test_the_loss_is_vectorised(module):
    function = import_module(f"logreg.generated.{module}").loss
    assembly = numba.cfunc(KERNEL, error_model="numpy")(function)._library.get_asm_str()
    assert re.search(r"vdivpd.*[yz]mm", assembly), "the division is not vectorised"
    assert re.search(r"vpsllq.*[yz]mm", assembly), "exp is not vectorised"
    assert not re.search(r"\$(exp|log|log1p|expm1)\b", assembly), "the C library is called"


def python(code, **environment):
    run = subprocess.run([sys.executable, *code], env=os.environ | environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 CPU")
def test_the_bounds_hold_without_fused_multiply_add():
    tests = str(Path(__file__).with_name("test_accuracy.py"))
    python(
        [
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "-k",
            "stated_likelihood and (loss or functions) and not (ordinal or textbook or order)",
            tests,
        ],
        NUMBA_CPU_NAME="x86-64",
        NUMBA_CPU_FEATURES="",
    )


def test_importing_compiles_nothing_and_needs_no_cache_folder():
    code = """
import sys
from numba.core import event
with event.install_recorder("numba:compile") as compilations:
    from logreg.generated import cloglog, logit, multinomial, ordinal_probit
    from logreg.compile.jit import compile_kernel
assert not compilations.buffer and "sympy" not in sys.modules
assert logit.sigmoid(0.0) == 0.5 and compile_kernel(logit.mean).address
assert logit.sigmoid.stats.cache_path is None
"""
    # This locator declines every ordinary file, as all of them do on a read-only machine.
    python(["-c", code], NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator")
