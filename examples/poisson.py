"""Poisson regression, on the visits to a doctor in the RAND Health Insurance Experiment."""

from statsmodels.datasets import randhie
from sympy import exp, factorial, log, symbols

import logreg
from logreg.derive import likelihood

eta, y = symbols("eta y")
mu = exp(eta)
poisson = likelihood(y * log(mu) - mu - log(factorial(y)), eta=eta, y=y, mean=mu, name="poisson")

data = randhie.load_pandas().data
model = logreg.fit("mdvis ~ lncoins + idp + physlm + disea", data, family=poisson)
print(model.summary())
