import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("x + a + z", "x a[T.q] a[T.r] z"),
        ("a:b + x + a + b", "x a[T.q] a[T.r] b[T.v] a[T.q]:b[T.v] a[T.r]:b[T.v]"),
        ("b + a + a:b", "b[T.v] a[T.q] a[T.r] b[T.v]:a[T.q] b[T.v]:a[T.r]"),
        ("a + b - 1", "a[p] a[q] a[r] b[T.v]"),
        ("0 + x + b + a", "x b[u] b[v] a[T.q] a[T.r]"),
        ("x:a", "x:a[p] x:a[q] x:a[r]"),
        ("x + x:a", "x x:a[T.q] x:a[T.r]"),
        ("b/a", "b[T.v] b[u]:a[T.q] b[v]:a[T.q] b[u]:a[T.r] b[v]:a[T.r]"),
        ("a:b", "a[p]:b[u] a[q]:b[u] a[r]:b[u] a[p]:b[v] a[q]:b[v] a[r]:b[v]"),
        ("(x + z + flag)^2", "x z flag[T.True] x:z x:flag[T.True] z:flag[T.True]"),
        (". - a - flag", "x z k b[T.v]"),
        ("C(k) + C( k )", "C(k)[T.2] C(k)[T.3]"),
        ("1", ""),
    ],
)
def test_columns_follow_the_rules_of_r(encode, table, right, names):
    coding, _, matrix = encode(f"y ~ {right}", table)
    assert coding.names == names.split()
    assert matrix.shape == (len(table), len(coding.names))


@pytest.mark.parametrize("right", ["a * b * x", "a * poly(z, 2) + C(k):x", "0 + a:b + x", "b / x + flag"])
def test_names_and_values_match_formulaic(encode, table, right):
    from formulaic import model_matrix

    coding, _, matrix = encode(f"y ~ {right}", table)
    theirs = model_matrix(right, table.astype({"a": "category", "b": "category", "flag": "category"}))
    theirs = theirs.drop(columns="Intercept", errors="ignore")
    assert_allclose(matrix, theirs[coding.names], atol=1e-13)
    assert len(coding.names) == theirs.shape[1]


def test_terms_know_their_columns_and_variables(encode, table):
    coding, _, _ = encode("y ~ a * log(z) + offset(x)", table)
    assert [(t.name, t.columns, t.variables) for t in coding.terms] == [
        ("a", range(2), ("a",)),
        ("log(z)", range(2, 3), ("z",)),
        ("a:log(z)", range(3, 5), ("a", "z")),
    ]
    assert coding.terms[0].parts < coding.terms[2].parts
    assert coding.references == {"a": "p"}


def test_a_factor_of_one_level_is_a_constant_column(encode, table):
    coding, _, matrix = encode("y ~ a", table.assign(a="only"))
    assert coding.names == ["a[only]"]
    assert_array_equal(matrix, np.ones((len(table), 1)))


def test_many_levels_are_never_dense_and_too_many_are_refused(encode):
    from logreg.data.formula import Formula
    from tests.logreg.data.formula.building import build

    n = 200_000
    table = pd.DataFrame({"y": np.arange(n) % 2, "g": np.arange(n) % 50_000, "h": np.arange(n) % 1000})
    _, design = build(Formula.parse("y ~ C(g)", list(table)), table)
    assert design.matrix.shape == (n, 49_999)
    with pytest.raises(ValueError, match=r"C\(g\):C\(h\).*limit"):
        encode("y ~ C(g) * C(h)", table)


@pytest.mark.parametrize(
    ("key", "file", "text"),
    [
        ("binary", "binary.csv", "admit ~ gre + gpa + factor(rank)"),
        ("titanic", "titanic_train.csv", "Survived ~ factor(Pclass) * Sex + Age + SibSp + Fare"),
        ("bank", "bank.csv", "y ~ ."),
    ],
)
def test_the_matrix_gives_the_coefficients_of_r(encode, data, expected, key, file, text):
    coding, design, matrix = encode(text, pd.read_csv(data / file, sep=";" if key == "bank" else ","))
    assert [name.replace("[T.", "").replace("]", "") for name in coding.names] == expected[key]["names"][1:]
    fit = sm.Logit(design.y, sm.add_constant(matrix)).fit(disp=0, tol=1e-12)
    assert_allclose(fit.params, expected[key]["coef"], rtol=1e-6)


def test_text_classes_and_levels_are_those_of_r(encode, data, expected):
    coding, _, _ = encode("prog ~ ses + write", pd.read_csv(data / "hsbdemo.csv"))
    assert list(coding.outcome.levels) == expected["hsbdemo"]["classes"]
    assert coding.names == ["ses[T.low]", "ses[T.middle]", "write"]


def test_titanic_mistakes_are_named(encode, data):
    titanic = pd.read_csv(data / "titanic_train.csv")
    with pytest.raises(ValueError, match="Name has a different value in every row"):
        encode("Survived ~ .", titanic)
    with pytest.raises(ValueError, match=r"log\(Fare\) is -inf in row 179 "):
        encode("Survived ~ Age + log(Fare)", titanic)
