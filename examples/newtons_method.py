"""Newton's method, with the cost J before each step. The last steps double the correct digits."""

from sklearn.datasets import load_breast_cancer

from logreg.solvers import newton

tumours = load_breast_cancer(as_frame=True)
run = newton(tumours.data[["mean area", "mean texture"]], tumours.target)

for step, cost in enumerate(run.history, start=1):
    print(f"before step {step}: J = {cost:.15f}")
print(f"theta = {run.theta.round(5).tolist()}, converged: {run.converged}")
