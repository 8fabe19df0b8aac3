"""A logit whose labels are wrong at an unknown rate, on simulated data in which a tenth of them are."""

import numpy as np
from sympy import exp, log, symbols

import logreg
from logreg.derive import likelihood

eta, y, rate = symbols("eta y rate")
p = rate + (1 - 2 * rate) * (1 / (1 + exp(-eta)))
row = y * log(p) + (1 - y) * log(1 - p)
family = likelihood(row, eta=eta, y=y, mean=p, parameters={rate: (0, 0.5)}, name="mislabelled logit")

rng = np.random.default_rng(0)
x = rng.normal(size=5000)
labels = (1 + 3 * x + rng.logistic(size=5000) > 0) ^ (rng.random(5000) < 0.1)
model = logreg.fit(x, labels, family=family)
print(model.summary())
