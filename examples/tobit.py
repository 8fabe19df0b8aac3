"""Tobit regression, on the time spent in affairs in Fair's survey. A 0 says only that the latent value is below 0."""

from statsmodels.datasets import fair
from sympy import erf, exp, log, oo, pi, sqrt, symbols

import logreg
from logreg.derive import likelihood

eta, y, sigma, censored = symbols("eta y sigma censored")
z = (y - eta) / sigma
row = censored * log((1 + erf(z / sqrt(2))) / 2) + (1 - censored) * log(exp(-(z**2) / 2) / (sigma * sqrt(2 * pi)))
family = likelihood(row, eta=eta, y=y, mean=eta, parameters={sigma: (0, oo)}, columns={censored: (0, 1)}, name="Tobit")

data = fair.load_pandas().data.eval("censored = affairs == 0")
model = logreg.fit("affairs ~ rate_marriage + age + religious", data, family=family)
print(model.summary())  # predict() would give the latent mean
