"""A zero-inflated Poisson: some people would never see a doctor, and their share depends on their insurance."""

from statsmodels.datasets import randhie
from sympy import Eq, Piecewise, exp, factorial, log, symbols

import logreg
from logreg.derive import likelihood

eta, y, rate = symbols("eta y rate")
mu = exp(eta)
poisson = mu**y * exp(-mu) / factorial(y)
row = Piecewise((log(rate + (1 - rate) * exp(-mu)), Eq(y, 0)), (log((1 - rate) * poisson), True))
family = likelihood(row, eta=eta, y=y, mean=(1 - rate) * mu, parameters={rate: (0, 1)}, outcome="count", name="ZIP")

data = randhie.load_pandas().data
model = logreg.fit("mdvis ~ lncoins + physlm + disea", data, family=family, formulas={"rate": "~ lncoins"})
print(model.summary(), model.marginal_effects(), sep="\n\n")
