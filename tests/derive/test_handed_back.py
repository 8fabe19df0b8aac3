"""The maths that a family hands back: SymPy objects, a derivation, and source that stands alone."""

import ctypes
import shutil
import subprocess

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sympy import exp, oo

import logreg
from logreg.derive import builtin, likelihood

pytestmark = pytest.mark.xdist_group("likelihoods")  # one process derives them

eta, y, k = sympy.symbols("eta y k")
# Each family's (y, *parameters, *columns), at linear predictors in both tails and between them.
CASES = {
    "negative binomial": [(0, 0.3), (7, 2.5), (40, 900)],
    "zero-inflated Poisson": [(0, 0.3), (4, 0.02)],
    "beta-binomial": [(0, 4, 9), (3, 0.2, 12)],
    "Tobit": [(0, 0.7, 1), (1.5, 3, 0)],
    "mislabelled logit": [(0, 0.05), (1, 0.4)],
    "probit": [(0,), (1,)],
    "cloglog": [(0,), (1,)],
    "logit": [(0,), (1,), (0.25,)],
    "ordinal": [(0, -1, 0.5), (1, -1, 0.5), (2, -1, 0.5)],
    "multinomial": [(0, -1, 0.5), (2, -1, 0.5)],
}
NAMES = ("log_likelihood", "gradient", "hessian")


@pytest.fixture
def family(request, derived):
    if request.param in ("logit", "probit", "cloglog"):
        return builtin("binomial", link=request.param)
    return builtin(request.param) if request.param in ("ordinal", "multinomial") else derived(request.param)


def each_family(*names):
    return pytest.mark.parametrize(
        ("family", "cases"), [(name, CASES[name]) for name in names], indirect=["family"], ids=names
    )


def agrees(family, cases, functions):
    """With mpmath's numerical derivatives of the log-likelihood as it was stated."""
    stated, size = sympy.lambdify(family.symbols, family.log_likelihood, "mpmath"), len(family.gradient)
    floor = 1e-14 * (size > 1)  # with a further parameter, terms of size 1 may cancel
    for score, (outcome, *rest) in ((score, case) for score in (-12, -0.6, 1.3, 4) for case in cases):

        def row(*at, outcome=outcome, columns=rest[size - 1 :]):
            return stated(at[0], mpmath.mpf(outcome), *at[1:], *columns)

        with mpmath.workdps(120):
            at, orders = [mpmath.mpf(x) for x in (score, *rest[: size - 1])], np.eye(size, dtype=int)
            gradient = [mpmath.diff(row, at, tuple(map(int, a))) for a in orders]
            hessian = [[mpmath.diff(row, at, tuple(map(int, a + b))) for a in orders] for b in orders]
            for function, exact in zip(functions, (row(*at), gradient, hessian), strict=True):
                exact = np.array(exact, float)
                assert_allclose(
                    function(score, outcome, *rest), exact, rtol=1e-10, atol=1e-13 * abs(exact).max() + floor
                )


def run(source):
    assert "logreg" not in source and "sympy" not in source
    namespace = {}
    exec(source, namespace)
    return [namespace[name] for name in NAMES]


@each_family(*CASES)
def test_numpy_source(family, cases):
    functions = run(family.code("numpy"))
    agrees(family, cases, functions)
    scores = np.array([-1, 0.5, 2])
    for function in functions:
        assert_allclose(function(scores, *cases[0]), np.stack([function(z, *cases[0]) for z in scores], -1), rtol=1e-13)


@each_family("negative binomial", "probit")
def test_numba_source(family, cases):
    functions = run(family.code("numba"))
    agrees(family, cases, functions)
    assert all(function.nopython_signatures for function in functions)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
@each_family("negative binomial", "zero-inflated Poisson", "Tobit", "cloglog", "ordinal")
def test_c_source(family, cases, tmp_path):
    (tmp_path / "model.c").write_text(family.code("c"), encoding="utf-8")
    flags = ["-std=c99", "-pedantic", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "model.c", "-o", "model.so", "-lm"], cwd=tmp_path, check=True)
    library, size = ctypes.CDLL(str(tmp_path / "model.so")), len(family.gradient)
    library.log_likelihood.restype = ctypes.c_double

    def filling(function, shape):
        def call(*arguments):
            out = np.full(shape, np.nan)
            function(*map(ctypes.c_double, arguments), out.ctypes)
            return out

        return call

    def value(*arguments):
        return library.log_likelihood(*map(ctypes.c_double, arguments))

    agrees(family, cases, [value, filling(library.gradient, size), filling(library.hessian, (size, size))])


@each_family("negative binomial", "Tobit", "probit")
def test_sympy_objects(family, cases):
    def numeric(expression, shape):
        function = sympy.lambdify(family.symbols, expression, "mpmath")
        return lambda *at: np.array(function(*map(mpmath.mpf, at)), float).reshape(shape)

    size = len(family.gradient)
    agrees(
        family,
        cases,
        [
            numeric(family.log_likelihood, ()),
            numeric(list(family.gradient), size),
            numeric(list(family.hessian), (size, size)),
        ],
    )


def test_the_objects_are_in_the_symbols_that_were_given():
    score, count, shape = sympy.Symbol("z", real=True), sympy.Dummy("n"), sympy.Symbol("lambda", positive=True)
    row = -shape * (count - score) ** 2 / 2 + sympy.log(shape) / 2
    family = likelihood(row, eta=score, y=count, parameters={shape: (0, oo)})
    assert sympy.expand(family.gradient - sympy.Matrix([row]).jacobian([score, shape]).T).is_zero_matrix
    assert sympy.expand(family.hessian - sympy.hessian(row, [score, shape])).is_zero_matrix
    assert run(family.code("numpy"))[0](z=1, n=3, lambda_=1) == -2


def test_a_name_that_is_code_stays_a_name():
    hostile = sympy.Symbol("k):\n    raise SystemExit */ #")
    family = likelihood(-((y - eta) ** 2) * exp(-hostile) - hostile, eta=eta, y=y, parameters={hostile: (-oo, oo)})
    assert run(family.code("numpy"))[0](1, 3, 0) == -4
    assert family.code("c").count("*/") == family.code("c").count("/*")


def test_a_notebook_shows_ordinary_notation(derived):
    text = derived("negative binomial")._repr_markdown_()
    assert r"\frac{\partial^2 \ell}{\partial \eta \, \partial k}" in text and r"\psi" in text
    assert not any(word in text for word in ("polygamma", "loggamma", "zi", "```"))


def test_a_built_in_family_fits_as_its_name_does():
    rng = np.random.default_rng(0)
    x, outcome = rng.normal(size=(60, 1)), rng.integers(0, 2, 60)
    ours = logreg.fit(x, outcome, family=builtin("binomial", link="probit"))
    assert_allclose(ours.coef, logreg.fit(x, outcome, link="probit").coef, rtol=1e-12)
    assert "def loss(" in builtin("binomial").report()
    with pytest.raises(ValueError, match="no language 'rust'"):
        builtin("binomial").code("rust")
