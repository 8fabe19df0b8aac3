"""Fit the Wisconsin tumour data and save two plots. Then type a likelihood, and derive, fit and export it."""

import sqlite3
from contextlib import closing
from pathlib import Path
from runpy import run_path

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sympy import exp, log, symbols

import logreg
from logreg import plots
from logreg.derive import likelihood
from logreg.solvers import newton

tumours = load_breast_cancer(as_frame=True)
X = tumours.data[["worst radius", "worst texture"]]
y = tumours.target_names[tumours.target]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, stratify=y, random_state=0)

run = newton(X_train, y_train)
print(f"\nWisconsin tumours: the log-odds of malignancy, from {len(X_train)} rows in {run.n_iter} Newton steps")
for name, value in zip(["intercept", *X.columns], run.theta, strict=True):
    print(f"  {name:<15}{value:9.4f}")
print(f"Held-out accuracy: {(run.predict(X_test) == y_test).mean():.1%} of {len(X_test)} tumours")

output = Path("output")
output.mkdir(exist_ok=True)
plots.boundary(run, X_train, y_train).figure.savefig(output / "boundary.png", dpi=150)
plots.convergence(run).figure.savefig(output / "convergence.png", dpi=150)
print(f"Saved {output / 'boundary.png'} and {output / 'convergence.png'}")

# No built-in family has the log-log link, so its likelihood is typed here, and the rest is derived.
eta, malignant = symbols("eta y")
p = exp(-exp(-eta))
family = likelihood(malignant * log(p) + (1 - malignant) * log(1 - p), eta=eta, y=malignant, mean=p, name="log-log")
print(f"\nTyped in SymPy:   {family.log_likelihood}")
print(f"Derived gradient: {family.gradient[0]}")

train, test = (rows.set_axis(["radius", "texture"], axis=1) for rows in (X_train, X_test))
model = logreg.fit("diagnosis ~ radius + ns(texture, df=2)", train.assign(diagnosis=y_train), family=family)
print(f"Fitted with the compiled kernel: log-likelihood {model.loglik:.2f}")

(output / "score.py").write_text(model.export("python"), encoding="utf-8")
(output / "score.sql").write_text(query := model.export("sql", dialect="sqlite", table="tumours"), encoding="utf-8")
with closing(sqlite3.connect(":memory:")) as database:
    test.to_sql("tumours", database)
    in_sqlite = database.execute(query).fetchall()
in_python = list(map(run_path(str(output / "score.py"))["predict_proba"], test.to_dict("records")))
for name, found in (("score.py", in_python), ("score.sql", in_sqlite)):
    error = abs(model.predict_proba(test) - found).max()
    print(f"Exported {output / name}: within {error:.0e} of predict_proba on the held-out tumours")
