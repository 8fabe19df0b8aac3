"""The notes' three figures: g(z), the two cost curves, and Newton's tangent steps toward a root."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from logreg.generated.logit import gradient, hessian, log_likelihood, sigmoid

figure, (curve, costs, tangents) = plt.subplots(1, 3, figsize=(14, 4.4), layout="constrained")

z = np.linspace(-6, 6, 241)
h = [sigmoid(value) for value in z]
curve.plot(z, h)
curve.axhline(0.5, color="grey", linestyle=":")
curve.axvline(0.0, color="grey", linestyle=":")
curve.set(title="The logistic function", xlabel="z", ylabel="g(z)")

# With one row whose only entry is 1, θ is z and -ℓ is that row's cost.
for y, label in [(1.0, "y = 1: −log h"), (0.0, "y = 0: −log(1 − h)")]:
    costs.plot(h, [-log_likelihood(np.array([t]), np.ones((1, 1)), np.array([y])) for t in z], label=label)
costs.set(title="The cost of one row", xlabel="h", ylabel="cost")
costs.legend()

# Newton's method seeks the root of dℓ/dθ; here θ is the intercept, and 19 of 20 outcomes are 1.
ones, outcomes = np.ones((20, 1)), np.repeat([1.0, 0.0], [19, 1])
grid = np.linspace(-0.3, 4, 200)
tangents.plot(grid, [gradient(np.array([t]), ones, outcomes)[0] for t in grid], label="dℓ/dθ")
tangents.axhline(0.0, color="grey", linewidth=0.8)
theta = np.zeros(1)
for step in range(1, 5):
    height = gradient(theta, ones, outcomes)[0]
    root = theta - height / hessian(theta, ones, outcomes)[0, 0]
    tangents.vlines(theta[0], 0, height, color="grey", linestyle=":")
    tangents.plot([theta[0], root[0]], [height, 0], "o--", markersize=4, label=f"step {step}")
    theta = root
tangents.set(title="Newton's tangent steps", xlabel="θ")
tangents.legend()
print(f"Four tangent steps reach {theta[0]:.3f}; the root is log 19 = {np.log(19):.3f}")

output = Path("output")
output.mkdir(exist_ok=True)
figure.savefig(output / "figures.png")
print(f"Saved {output / 'figures.png'}")
