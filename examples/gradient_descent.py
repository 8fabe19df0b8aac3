"""Gradient descent on all rows, on a batch at a time and on a row at a time, with unscaled columns."""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer

from logreg import plots
from logreg.solvers import gradient_descent

tumours = load_breast_cancer(as_frame=True)
X, y = tumours.data[["mean area", "mean texture"]], tumours.target

figure, ax = plt.subplots(layout="constrained")
for label, batch_size in {"all rows": None, "batches of 100": 100, "row by row": 1}.items():
    run = gradient_descent(X, y, batch_size=batch_size)
    print(f"{label:>14}: J = {run.history[-1]:.6f} after {run.n_iter} passes, converged: {run.converged}")
    plots.convergence(run, label=label, ax=ax)
ax.set_xlim(-0.5, 20.5)

output = Path("output")
output.mkdir(exist_ok=True)
figure.savefig(output / "gradient_descent.png")
print(f"Saved {output / 'gradient_descent.png'}")
