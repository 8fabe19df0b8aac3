"""One random table and model, sent by every route and written in every equivalent form, gives one answer.

LOGREG_EXAMPLES sets the number of examples for each test.
"""

import os
import tempfile
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from io import StringIO
from pathlib import Path
from random import Random

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, Phase, given, note, reject, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import logreg
from logreg.cli import main
from logreg.model.model import fit_of

examples = settings(
    max_examples=int(os.environ.get("LOGREG_EXAMPLES", 3)),
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),  # the fixtures only lower limits, and hold nothing of an example
)

MODELS = [
    *(("y", {"link": link}) for link in ("logit", "probit", "cloglog")),
    ("fate", {}),
    ("kind", {}),
    *(("grade", {"family": "ordinal", "link": link}) for link in ("logit", "probit", "cloglog")),
    ("band", {"family": "ordinal", "classes": ["low", "Mid", "high"]}),
]
COUNTS = [("k", {"trials": "t"}), ("k", {"trials": "t", "link": "cloglog"})]
CBIND = [("cbind(k, t - k)", {})]  # as in R, its rows count once in knots and other constants
OF_X = ["x", "scale(x)", "poly(x, 2)", "x + I(x^2)", "x * flag", "x + x:g"]
OF_U = ["u", "log(u)", "center(u)", "bs(u, knots=[3], lower_bound=0, upper_bound=6)", "u + offset(log(u))"]
QUANTILE_SPLINES = ["ns(u, df=3)", "bs(u, df=4)"]  # refused in chunks
FACTORS = ["g", "g + C(level)", "g * flag", "g + ordered(level)"]


@dataclass(frozen=True)
class Study:
    seed: int
    outcome: str
    terms: str
    options: dict
    gaps: list

    @property
    def formula(self):
        return f"{self.outcome} ~ {self.terms}"

    def table(self, n=300):
        rng = np.random.default_rng([self.seed, n])
        x, u, g = rng.normal(size=n), rng.uniform(1, 5, n), rng.choice(["ant", "Bee", "cat"], n)
        eta = 0.5 * x - 0.2 * (u - 3) + 0.4 * (g == "Bee")
        latent, t = eta + rng.logistic(size=n), rng.integers(0, 4, n)
        grade = np.digitize(latent, [-0.6, 0.8])
        table = pd.DataFrame(
            {"x": x, "u": u, "g": g, "flag": rng.random(n) < 0.5, "level": rng.integers(1, 4, n)}
            | {"y": (latent > 0).astype(int), "fate": np.where(latent > 0, "Died", "alive"), "grade": grade}
            | {"band": np.array(["low", "Mid", "high"])[grade], "kind": np.array(["q", "P", "r"])[grade]}
            | {"t": t, "k": rng.binomial(t, 1 / (1 + np.exp(-eta))), "w": rng.integers(0, 4, n)}
            | {"s": rng.uniform(0.5, 2, n), "o": rng.normal(0, 0.3, n), "site": 10**17 + rng.integers(0, 40, n)}
        )
        return table.assign(**{name: table[name].mask(rng.random(n) < 0.04) for name in self.gaps})

    def fit(self, data):
        return logreg.fit(self.formula, data, **self.options)

    def but(self, **options):
        changed = {name: value for name, value in (self.options | options).items() if value is not None}
        return replace(self, options=changed)


def studies(salt, models=MODELS + COUNTS + CBIND, of_u=OF_U + QUANTILE_SPLINES):
    """Made from a seed, so that a test's first few examples are already rich, and unlike other tests'."""

    def study(seed):
        rng = Random(f"{salt} {seed}")
        outcome, options = rng.choice(models)
        for some in ([{"weights": "w"}, {"sampling_weights": "s"}], [{"offset": "o"}], [{"cluster": "site"}]):
            options = options | rng.choice([*some, {}])
        gaps = rng.sample(["x", "u", "g", "level", "fate", "kind", "y", "o", "w"], rng.randrange(6))
        return Study(rng.randrange(10**6), outcome, " + ".join(map(rng.choice, (OF_X, of_u, FACTORS))), options, gaps)

    return st.integers(0, 10**9).map(study)


def reference_fit(study, table):
    note(repr(study))
    try:
        return study.fit(table)
    except logreg.SeparationError:
        reject()


def assert_same_predictions(model, expected, new, given=None):
    found = model.predict_proba(new if given is None else given)
    assert model.classes.tolist() == expected.classes.tolist()
    assert_allclose(np.asarray(found), expected.predict_proba(new), atol=1e-8)
    assert_allclose(model.predict_interval(new), expected.predict_interval(new), atol=1e-7)


def assert_same_tables(model, expected, *tables):
    for table in tables:
        pd.testing.assert_frame_equal(table(model), table(expected), check_dtype=False, rtol=1e-5, atol=1e-7)


def curve(model):
    return model.effect("x", [-1, 0, 1])


TESTS_AND_EFFECTS = logreg.Model.drop1, logreg.Model.marginal_effects, curve


def assert_same(model, expected, new, given=None):
    assert_same_predictions(model, expected, new, given)
    assert_same_tables(model, expected, logreg.Model.table, *TESTS_AND_EFFECTS)
    assert_allclose(model.pseudo_r2, expected.pseudo_r2, 1e-7)


def written(kind):
    def write(table, folder):
        path = folder / f"{len(table)}.{kind}"
        getattr(table, f"to_{kind}")(path, index=False, **({"row_group_size": 110} if kind == "parquet" else {}))
        return path

    return write


ROUTES = {
    "polars": lambda table, _: pl.from_pandas(table),
    "arrow": lambda table, _: pa.table(table),
    "nullable pandas": lambda table, _: table.convert_dtypes(),
    "csv": written("csv"),
    "parquet": written("parquet"),
    "csv in chunks": written("csv"),
    "parquet in chunks": written("parquet"),
    "dask, in chunks": lambda table, _: dd.from_pandas(table, npartitions=3),
}


@pytest.mark.parametrize("route", ROUTES)
@examples
@given(data=st.data())
def test_every_kind_of_table(route, monkeypatch, data):
    if in_chunks := route.endswith("in chunks"):
        monkeypatch.setattr("logreg.data.intake.LARGE_BYTES", 1000)
        monkeypatch.setattr("logreg.data.files.delimited.BLOCK_BYTES", 15_000)
        monkeypatch.setattr("logreg.data.files.parquet.BATCH_CELLS", 1)
        monkeypatch.setattr("logreg.data.chunks.sources.LEAST_CELLS", 1)
    study = data.draw(studies(route, of_u=OF_U) if in_chunks else studies(route))
    table, new = study.table(), study.table(30)
    expected = reference_fit(study, table)
    with tempfile.TemporaryDirectory() as folder:
        model = study.fit(ROUTES[route](table, Path(folder)))
        assert (fit_of(model).training.used is None) == in_chunks
        assert model.n_obs == expected.n_obs
        assert_same(model, expected, new, ROUTES[route](new, Path(folder)))


@examples
@given(studies("command"))
def test_the_command_and_a_saved_model(study):
    table, new = study.table(), study.table(30)
    expected = reference_fit(study, table)
    options = [f"--{name.replace('_', '-')}={','.join(np.atleast_1d(value))}" for name, value in study.options.items()]
    with tempfile.TemporaryDirectory() as name, redirect_stdout(StringIO()):
        folder = Path(name)
        rows, new_rows = (str(written("csv")(each, folder)) for each in (table, new))
        expected.save(folder / "saved.json")
        assert main(["fit", rows, study.formula, *options, "--save", f"{name}/command.json"]) == 0
        assert main(["predict", f"{name}/command.json", new_rows, "-o", f"{name}/p.csv"]) == 0
        scored = pd.read_csv(folder / "p.csv", skip_blank_lines=False).filter(regex="^p_")
        models = [logreg.load(folder / file) for file in ("saved.json", "command.json")]
    assert_allclose(scored, expected.predict_proba(new), atol=1e-8)
    for model in models:
        assert_same_predictions(model, expected, new)
        assert_same_tables(model, expected, logreg.Model.table, curve)


@examples
@given(studies("arrays", MODELS, [term for term in OF_U + QUANTILE_SPLINES if "offset" not in term]))
def test_arrays_and_a_path(study):
    table = study.table()
    expected = reference_fit(study, table)
    used, X = table[expected.rows], fit_of(expected).training.block().matrix.toarray()
    options = {key: used[name] if name in list(used) else name for key, name in study.options.items()}
    model = logreg.fit(X, used[study.outcome], **options)
    if "sampling_weights" in options:  # the rows with gaps are part of the design
        whole = np.full((len(table), X.shape[1]), np.nan)
        whole[expected.rows] = X
        given = {key: table[name] if name in list(used) else name for key, name in study.options.items()}
        model = logreg.fit(whole, table[study.outcome], subset=expected.rows, **given)
    assert model.classes.tolist() == expected.classes.tolist()
    assert_allclose([model.coef, model.se], [expected.coef, expected.se], 1e-6, 1e-8)

    options.pop("cluster", None)
    weight = options.pop("weights", options.pop("sampling_weights", None))
    path = logreg.path(X, used[study.outcome], alphas=[1, 0], sample_weight=weight, tol=1e-10, **options)
    slopes = path.coefs[1] if path.coefs.ndim == 2 else path.coefs[1, 1:] - path.coefs[1, 0]
    assert path.classes.tolist() == expected.classes.tolist()
    assert_allclose(slopes, np.nan_to_num(expected.coef[..., -X.shape[1] :]), 1e-5, 1e-6)


@examples
@given(studies("weights"))
def test_weights_are_repeated_rows(study):
    study, table = study.but(weights="w", sampling_weights=None), study.table().dropna(subset="w")
    repeated = table.loc[table.index.repeat(table.w)]
    assert_same(reference_fit(study, table), study.but(weights=None).fit(repeated), study.table(30))


@examples
@given(studies("trials", COUNTS))
def test_trials_are_single_rows(study):
    table = study.table()
    if "sampling_weights" in study.options:  # the trials of a sampled row were sampled together
        study, table = study.but(cluster="site"), table[table.t > 0]  # which the single rows could not show
    single = table.loc[table.index.repeat(table.t)]
    single = single.assign(k=(single.groupby(level=0).cumcount() < single.k).astype(int))
    expected = replace(study, outcome="k").but(trials=None).fit(single)
    assert_same(reference_fit(study, table), expected, study.table(30))
    if not any(spline in study.terms for spline in QUANTILE_SPLINES):
        model = replace(study, outcome="cbind(k, t - k)").but(trials=None).fit(table)
        assert_same_predictions(model, expected, study.table(30))
        assert_same_tables(model, expected, *TESTS_AND_EFFECTS)


@examples
@given(studies("order"))
def test_the_order_of_the_rows_does_not_matter(study):
    table = study.table()
    expected = reference_fit(study, table)
    assert_same(study.fit(table.sample(frac=1, random_state=study.seed)), expected, study.table(30))


@examples
@given(studies("reference"), st.sampled_from(["Bee", "cat"]))
def test_the_reference_level_does_not_matter(study, level):
    table = study.table()
    expected, model = reference_fit(study, table), study.but(reference={"g": level}).fit(table)
    assert f"g[T.{level}]" in set(expected.names) - set(model.names)
    assert_same_predictions(model, expected, study.table(30))
    assert_same_tables(
        model, expected, logreg.Model.drop1, lambda fitted: fitted.marginal_effects(variables=["x", "u"])
    )
