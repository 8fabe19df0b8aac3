"""The perceptron: gradient descent's update with a step in place of g. It gives only labels."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

from logreg import plots
from logreg.solvers import perceptron

iris = load_iris(as_frame=True)
X = iris.data[["sepal length (cm)", "sepal width (cm)"]]
y = np.where(iris.target == 0, "setosa", "other")

run = perceptron(X, y, shuffle=True)
print(f"theta = {run.theta.round(2)} after {run.n_iter} passes, converged: {run.converged}")
print(f"{(run.predict(X) == y).sum()} of {len(y)} flowers are on the right side")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.6), layout="constrained")
plots.boundary(run, X, y, ax=left)
plots.convergence(run, ax=right)
output = Path("output")
output.mkdir(exist_ok=True)
figure.savefig(output / "perceptron.png")
print(f"Saved {output / 'perceptron.png'}")
