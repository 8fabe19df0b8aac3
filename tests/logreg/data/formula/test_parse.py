import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logreg.data.formula import Formula, caller_scope


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("I(x^2)", lambda t: t.x**2),
        ("I(k^2 + 1)", lambda t: t.k**2 + 1),
        ("I((x + 1)^2)", lambda t: (t.x + 1) ** 2),
        ("I(z^(k + 1))", lambda t: t.z ** (t.k + 1)),
        ("I(k^-1)", lambda t: 1 / t.k),
        ("{x * z}", lambda t: t.x * t.z),
        ("np.log(z)", lambda t: np.log(t.z)),
        ("log(z, base=2)", lambda t: np.log2(t.z)),
        ("I(x > 0 & z < 5)", lambda t: (t.x > 0) & (t.z < 5)),
        ("I((x > 0) | !flag)", lambda t: (t.x > 0) | ~t.flag),
        ("I(2 < z <= 5)", lambda t: t.z.between(2, 5)),
        ("I(a %in% c('p', 'r'))", lambda t: t.a != "q"),
        ("I(a != 'q')", lambda t: t.a != "q"),
        ("I(flag + flag)", lambda t: 2 * t.flag),
        ("I(k %% 2)", lambda t: t.k % 2),
        ("ifelse(x > 0, log(x), -1e-3)", lambda t: np.log(t.x.abs()).where(t.x > 0, -1e-3)),
        ("ifelse(x > 0, 'up', 'down')", lambda t: t.x > 0),
        ("as.numeric(b == 'v')", lambda t: t.b == "v"),
        ("pmin(z, 4)", lambda t: t.z.clip(upper=4)),
        ("cut(z, c(0, 5, Inf))", lambda t: t.z > 5),
        ("I(z - mean(z))", lambda t: t.z - t.z.mean()),
        ("I(z / np.std(z) + sd(x))", lambda t: t.z / t.z.std(ddof=0) + t.x.std()),
        ("Q('z')", lambda t: t.z),
        ("z.clip(2, 3)", lambda t: t.z.clip(2, 3)),
        ("I(a.map({'p': 1, 'q': 5, 'r': 7}))", lambda t: t.a.map({"p": 1, "q": 5, "r": 7})),
        ("np.max([x, z - 5], axis=0)", lambda t: np.maximum(t.x, t.z - 5)),
        ("np.sinc(x)", lambda t: np.sinc(t.x)),
    ],
)
def test_expressions(encode, table, term, expected):
    _, _, matrix = encode(f"y ~ {term}", table)
    assert_allclose(matrix, np.asarray(expected(table), dtype=float)[:, None], rtol=1e-14, atol=1e-14)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x + z", "outcome ~ predictors"),
        ("~ x", "outcome ~ predictors"),
        ("y ~", "outcome ~ predictors"),
        ("y ~ x +", "Cannot read the formula"),
        ("y ~ x z", "backticks"),
        ("y ~ x ~ z", "Cannot read the formula"),
        ("y ~ (x + z", "never closed"),
        ("y ~ (x + k)^z", "Cannot read the formula"),
        ("y ~ (x + k)^0", "Cannot read the formula"),
        ("y ~ x + x^2", r"I\(x\^2\)"),
        ("y ~ 2:x", "a number cannot multiply"),
        ("y ~ log(z", "never closed"),
        ("y ~ `x", "never closed"),
        ("y ~ flagg", "no column 'flagg'. Did you mean 'flag'"),
        ("Y ~ x", "Did you mean 'y'"),
        ("y ~ log(flagg)", "Did you mean 'flag'"),
        ("y ~ x:(1 | a)", "random effects as a term of their own"),
        ("y ~ y + x", "is the outcome"),
        ("y + k ~ x", "cbind"),
        ("cbind(y) ~ x", "cbind"),
        ("y ~ x:offset(z)", "interaction"),
        ("y ~ lg(z)", r"no function lg\(\)"),
        ("y ~ log(a)", r"log\(a\).*needs numbers.*text"),
        ("y ~ I(a > 'p')", "needs numbers"),
        ("y ~ sqrt(z, x)", "takes 1 argument"),
        ("y ~ poly(x, z)", "must be constants"),
        ("y ~ poly(x, 2, degre=3)", "degre"),
        ("y ~ poly(k, 3)", "4 distinct values"),
        ("y ~ I(3)", "uses no column"),
        ("y ~ mean(x)", r"mean\(x\)"),
        ("y ~ C(a, Diff)", "contrasts offered"),
        ("y ~ C(a, levels=['p', 'q'])", "'r' is not among"),
        ("y ~ x:strata(a)", r"strata\(set\) must be a term of its own"),
        ("y ~ x + z > 1", "mixes terms with arithmetic"),
        ("y ~ 1 * x", "no term comes before"),
        ("y ~ x - offset(z)", "cannot be removed"),
        ("y ~ I(x - mean(x, 0.1))", "too many positional"),
        ("y ~ I(x - quantile(x)[2])", "count from 1 in R"),
        ("y ~ ifelse(x > 0, factor(a), 0)", "factor's codes"),
        ("y ~ I(poly(x, 2) * z)", "different numbers of columns"),
        ("y ~ factor(a, levels=c('p', 'q', 'rr'))", "no row has 'rr'"),
        ("y ~ I(x - x.mean())", "depends on the other rows"),
        ("y ~ scale(x.rank())", "depends on the other rows"),
        ("y ~ I(x > x.median())", "depends on the other rows"),
        ("y ~ x + offset(a)", "must give 1 number"),
    ],
)
def test_mistakes_are_explained(encode, table, text, message):
    with pytest.raises(ValueError, match=message):
        encode(text, table)


@pytest.mark.parametrize(
    "name",
    ["blood pressure", "class", "Sepal.Length", "a:b", "1st", "größe", "µ", "it's", "log(x)", "C", "^.*$"],
)
def test_a_column_may_have_any_name(encode, table, name):
    renamed = table[["y", "z"]].rename(columns={"z": name})
    for right in (".", f"`{name}`"):
        coding, _, matrix = encode(f"y ~ {right}", renamed)
        assert coding.names == [name]
        assert_array_equal(matrix[:, 0], table.z)
    assert_array_equal(encode(f"y ~ log(`{name}`)", renamed)[2][:, 0], np.log(table.z))


def test_keywords_and_dotted_names_need_no_backticks(encode, table):
    renamed = table.rename(columns={"k": "class", "z": "Sepal.Length", "x": "df"})
    coding, _, _ = encode("y ~ as.factor(class) + log(Sepal.Length) + bs(df, df=4)", renamed)
    assert [term.name for term in coding.terms] == ["as.factor(class)", "log(Sepal.Length)", "bs(df, df=4)"]


def test_the_columns_are_known_before_any_data():
    formula = Formula.parse("y ~ C(c) + log(a) + offset(o)", list("abcowy"), extra=["w"])
    assert formula.columns == tuple("acowy")
    assert formula.factor_columns == ("c",)
    assert [part.label for part in Formula.parse("y ~ .", list("abwy"), extra=["w"]).parts] == ["a", "b"]


def test_counts_and_offsets(encode, table):
    coding, design, _ = encode("cbind(y, k - y) ~ x + offset(log(z)) + offset(x)", table)
    assert (coding.outcome.kind, coding.outcome.name, coding.names) == ("counts", "cbind(y, k - y)", ["x"])
    assert_array_equal(design.y, table.y)
    assert_array_equal(design.trials, table.k)
    assert_array_equal(design.offset, np.log(table.z) + table.x)


@pytest.mark.parametrize(
    ("left", "kind", "levels"),
    [("y", "number", (0, 1)), ("a", "factor", ("p", "q", "r")), ("z > 5", "factor", (False, True))],
)
def test_outcomes(encode, table, left, kind, levels):
    coding, design, _ = encode(f"{left} ~ x", table)
    assert (coding.outcome.kind, coding.outcome.levels) == (kind, levels)
    assert_array_equal(np.array(levels)[design.y.astype(int)], table.eval(left, engine="python"))


def test_functions_and_constants_of_the_caller(encode, table):
    def double(values):
        values *= 2  # must not reach the table
        return values

    def fit(text):
        return encode(text, table, scope=caller_scope())

    before, power, edges = table.x.copy(), 3, [0, 5, 10]
    _, _, matrix = fit("y ~ double(x) + I(z^power) + pd.cut(z, edges)")
    assert_allclose(matrix, np.c_[double(before.copy()), table.z**power, pd.cut(table.z, edges).cat.codes])
    assert_array_equal(table.x, before)


def test_a_callers_array_is_not_mistaken_for_a_column(encode, table):
    with pytest.raises(ValueError, match="Add it to the data"):
        encode("y ~ I(x * w)", table, scope={"w": np.ones(len(table))})


@pytest.mark.parametrize(
    ("term", "reference"),
    [
        ("a", {"a": "q"}),
        ("C(a)", {"a": "q"}),
        ("C(a)", {"C(a)": "q"}),
        ("C(a, Treatment('q'))", None),
        ("C(a, Treatment(reference='q'))", None),
        ("C(a, contr.treatment(base='q'))", None),
        ("relevel(factor(a), ref='q')", None),
        ("factor(a, levels=c('q', 'p', 'r'))", None),
    ],
)
def test_the_reference_level_can_be_chosen(encode, table, term, reference):
    coding, _, matrix = encode(f"y ~ {term}", table, reference=reference)
    assert list(coding.references.values()) == [coding.variables["a"].reference] == ["q"]
    assert_array_equal(matrix, np.c_[table.a == "p", table.a == "r"])


@pytest.mark.parametrize(
    ("term", "reference", "message"),
    [
        ("a", {"a": "s"}, "'s' is not a level of a"),
        ("k", {"k": 2}, r"C\(k\)"),
        ("a", {"b": "v"}, "not a factor of the formula"),
        ("C(a, Treatment('q'))", {"a": "r"}, "different reference levels"),
    ],
)
def test_a_reference_is_never_ignored(encode, table, term, reference, message):
    with pytest.raises(ValueError, match=message):
        encode(f"y ~ {term}", table, reference=reference)
