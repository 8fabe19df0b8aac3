"""Fit the Wisconsin tumour data with the generated kernels, and save the two plots."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from logreg import plots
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
