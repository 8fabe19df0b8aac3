"""Names and labels stay text, columns are read as users store them, and what cannot be exported is refused."""

import ast
import inspect
import sys

import numpy as np
import pandas as pd
import pytest

import logreg
from logreg.data.formula.transforms import DATE_PARTS, SPLINES, TRANSFORMS
from logreg.model.export import arithmetic, variables

AWKWARD = [
    "it's",
    'say "hi"',
    "a'); DROP TABLE data; --",
    "back\\slash\\",
    "\\'",
    "two\nlines\r\n  more",
    '"""\nraise SystemExit\n"""',
    "*/ /* $$ %s ? :a {b}",
    "__SENTINEL__LB__",
    "Größe 価格",
    "step_1",
    "nan",
]


def table(size=300):
    rng = np.random.default_rng(0)
    columns = {"x": rng.normal(size=size), "k": rng.integers(0, 5, size), "g": rng.choice([*"abc"], size)}
    return pd.DataFrame(columns | {"flag": rng.integers(0, 2, size), "y": rng.integers(0, 2, size)})


def test_names_and_labels_stay_text(target):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({name: rng.normal(size=400) for name in [*AWKWARD, "row", "math", "class", "Sum_1", "mean"]})
    data = data.assign(label=rng.choice(AWKWARD, 400), y=rng.choice(AWKWARD, 400))
    model = logreg.fit("y ~ .", data, family="multinomial", alpha=0.1)
    np.testing.assert_allclose(target(model, data[:40]), model.predict_proba(data[:40]), atol=1e-12)


@pytest.mark.parametrize("name", ['a "b"; DROP TABLE c; --\n', "step_1", "STEP_2", "source"])
def test_the_result_has_the_kept_columns_then_one_for_each_class(database, name):
    data = table().assign(y=lambda d: np.where(d.y, 'it\'s\n"so"', "no"))
    model = logreg.fit("y ~ x", data)
    database.store(data, name)
    cursor = database.connection.execute(model.export("sql", dialect=database.name, table=name, keep=["g", "x"]))
    assert [each[0] for each in cursor.description] == ["g", "x", *(f"p_{label}" for label in model.classes)]
    assert [row[0] for row in cursor.fetchall()] == data.g.tolist()


def test_a_column_that_the_table_lacks_is_an_error(database):
    with pytest.raises(Exception, match="column"):
        database(logreg.fit("y ~ x", table()), table()[["k"]])


def test_columns_may_have_other_types_than_in_the_fit(database):
    data = table()
    model = logreg.fit("y ~ x + I(k / 2) + C(k) : flag", data, alpha=0.01)
    new = data[:30].assign(x=data.x.round(2), k=data.k.astype(float), flag=data.flag == 1)
    database.store(new, types={"x": "DECIMAL(9, 2)", "k": "REAL"})
    np.testing.assert_allclose(database.run(model), model.predict_proba(new), atol=1e-12)


@pytest.mark.parametrize("form", ["{}", "{:04}"])
@pytest.mark.parametrize("terms", ["lump(k, 5)", "x + (1 | k)"])
@pytest.mark.filterwarnings("ignore")
def test_codes_that_were_text_in_the_fit_may_come_as_numbers(target, terms, form):
    data = table().assign(k=lambda d: 10 * d.k, y=lambda d: d.y * (d.k != 20))
    text = data.assign(k=data.k.map(form.format))
    model = logreg.fit(f"y ~ {terms}", text, **{} if "|" in terms else {"alpha": 1})
    other = text[:9].assign(k="010")  # as text it is another code
    np.testing.assert_allclose(target(model, other), model.predict_proba(other), atol=1e-12)
    for kind in () if target.name == "onnx" else (int, float):
        found = target(model, data[:30].astype({"k": kind}))
        np.testing.assert_allclose(found, model.predict_proba(text[:30]), atol=1e-12)


def test_nan_in_a_database_is_a_missing_value(database):
    model = logreg.fit("y ~ I(fill(x) > 0) + pmin(x, 1, na.rm=TRUE)", table())
    database.store(pd.DataFrame({"x": [np.nan]}))
    database.connection.execute(
        "INSERT INTO data VALUES ('')" if database.name == "sqlite" else "INSERT INTO data VALUES ('NaN')"
    )
    np.testing.assert_allclose(database.run(model), model.predict_proba({"x": [np.nan] * 2}), atol=1e-12)


def test_the_largest_and_smallest_numbers_fail_no_query(database):
    model = logreg.fit("y ~ x * z + I(x / z) + I(exp(x)) + I(abs(z) ** 0.3)", table().assign(z=table().x[::-1].values))
    sizes = [0, 5e-324, 1e-300, 1e-160, 1, 1e160, sys.float_info.max, np.inf]
    new = pd.DataFrame(
        [(x * sign, z) for x in sizes for z in sizes for sign in (1, -1)], columns=["x", "z"], dtype=float
    )
    found, plain = database(model, new), (new.x.abs() <= 1) & (new.z == 1)
    np.testing.assert_allclose(found[plain], model.predict_proba(new[plain]), atol=1e-12)
    assert np.isnan(found[np.isinf(new.x)]).all()


def test_ids_that_float64_would_merge_stay_apart(agrees):
    data = table().assign(k=lambda d: d.k + 2**60)
    assert len(np.unique(agrees(logreg.fit("y ~ C(k)", data), data[:30])[:, 0])) == 5


def test_dates_as_levels_and_as_text(agrees):
    data = table().assign(day=lambda d: pd.Timestamp("2024-02-27") + pd.to_timedelta(d.k, "D"))
    agrees(logreg.fit("y ~ C(day)", data), data[:30])
    agrees(logreg.fit("y ~ C(as.Date(day))", data), data[:30])
    data["day"] = data.day.astype(str).astype(object)
    agrees(logreg.fit("y ~ dayofyear(day) + I(day >= '2024-02-29')", data), data[:30])


def test_the_module_imports_only_the_standard_library():
    source = logreg.fit("y ~ ns(x, df=3) + g + qnorm((k + 1) / 9) + atan(x)", table(), link="probit").export("python")
    nodes = list(ast.walk(ast.parse(source)))
    imported = {each.module for each in nodes if isinstance(each, ast.ImportFrom)}
    imported |= {name.name for each in nodes if isinstance(each, ast.Import) for name in each.names}
    assert imported and imported <= sys.stdlib_module_names


def test_the_module_says_which_bin_or_levels_a_coefficient_is_for():
    data = table().assign(g=lambda d: d.g.replace({"c": "c\nraise SystemExit"}))
    model = logreg.fit("y ~ qcut(x, 2) + g * C(flag)", data)
    coef, source = dict(zip(model.names, model.coef.tolist(), strict=True)), model.export("python")
    assert f"{model.coef.tolist()[1]!r},  # {float(data.x.median())!r} < x <= inf\n" in source
    both = coef["g[T.c\nraise SystemExit]:C(flag)[T.1]"]
    assert f"{both!r},  # 'c\\nraise SystemExit' and 1\n" in source


def test_the_module_reads_values_as_a_file_or_json_gives_them():
    model = logreg.fit(
        "y ~ fill(x) + C(k) + fill(g) + flag", table().assign(g=lambda d: d.g.replace({"a": "1", "b": None}))
    )
    exec(model.export("python"), module := {})
    for x, g, clean in (
        ("0.5", 1.0, {"x": 0.5, "g": "1"}),
        ("", " ", {"x": None, "g": None}),
        (pd.NA, np.nan, {"x": None, "g": None}),
    ):
        found = module["predict_proba"]({"x": x, "k": "2", "g": g, "flag": "true"})
        np.testing.assert_allclose(found, model.predict_proba([clean | {"k": 2, "flag": 1}])[0], atol=1e-12)
    assert module["predict_proba"]({"k": 2, "flag": 1}) == found
    with pytest.raises(KeyError, match="flag"):
        module["predict_proba"]({"k": 2})
    with pytest.raises(ValueError, match="twelve"):
        module["predict_proba"]({"x": "twelve", "k": 2, "g": "c", "flag": 1})


def test_a_function_is_exported_where_the_target_has_it(target, agrees):
    for term, lacking in (("atan(x) + asin(x / 9) + acos(k / 9) + tan(x)", ["onnx"]), ("qnorm((k + 1) / 9)", None)):
        model = logreg.fit(f"y ~ {term}", table())
        if target.name in (lacking or ["onnx", "sqlite", "duckdb", "postgres"]):
            with pytest.raises(ValueError, match=r"cannot express (arctan|qnorm)"):
                target(model, table())
        else:
            agrees(model, table()[:30])


def squash(x):
    return x / (1 + abs(x))


@pytest.mark.parametrize(
    ("formula", "to", "options", "message"),
    [
        ("y ~ squash(x)", "python", {}, r"squash\(\) is Python code"),
        ("y ~ x", "java", {}, "no target 'java'"),
        ("y ~ x", "sql", {"dialect": "oracle"}, "dialect='oracle'"),
        ("y ~ x", "sql", {"table": 3}, "table="),
        ("y ~ x", "python", {"table": "cases"}, "no option table="),
        ("y ~ x", "sql", {"unseen": "error"}, "unseen must be"),
        ("y ~ x + X", "sql", {"dialect": "sqlite"}, "'x' and 'X'"),
        ("y ~ x", "sql", {"dialect": "postgres", "keep": ["a" * 63 + "1", "a" * 63 + "2"]}, "cannot tell"),
        ("y ~ nul", "sql", {}, "null character"),
    ],
)
def test_what_cannot_be_exported_is_refused_by_name(formula, to, options, message):
    model = logreg.fit(formula, table().assign(X=lambda d: d.k, nul=lambda d: d.g + "\0."))
    with pytest.raises(ValueError, match=message):
        model.export(to, **options)


def test_every_transform_has_a_translation():
    source = inspect.getsource(variables)
    known = {*arithmetic.NUMERIC, *arithmetic.LOGICAL, *SPLINES, *DATE_PARTS}
    with_rows = {name for name, each in TRANSFORMS.items() if not each.is_statistic} - {"join", "item"}
    assert not [name for name in with_rows - known if f'"{name.removeprefix("format 1 ")}"' not in source]


def test_a_date_may_be_tested_for_gaps_and_used(agrees):
    data = table().assign(day=lambda d: pd.Timestamp("2024-02-27") + pd.to_timedelta(d.k.mask(d.x > 1), "D"))
    agrees(logreg.fit("y ~ is.na(day) + fill(day(day), flag=FALSE)", data), data[:30])


def test_lump_reads_more_numbers_than_a_factor_may_have_as_numbers(agrees):
    ids = np.r_[np.arange(100_100.0), np.arange(300) % 3]
    data = pd.DataFrame({"shop": ids, "y": np.random.default_rng(0).integers(0, 2, len(ids))})
    assert len(np.unique(agrees(logreg.fit("y ~ lump(shop, 50)", data), data[:9])[:, 0])) == 4
