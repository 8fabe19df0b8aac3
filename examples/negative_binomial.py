"""Negative binomial regression, on the visits to a doctor in the RAND Health Insurance Experiment."""

from statsmodels.datasets import randhie
from sympy import exp, log, loggamma, oo, symbols

import logreg
from logreg.derive import likelihood

eta, y, k = symbols("eta y k")
mu = exp(eta)  # the variance is mu + mu²/k
row = loggamma(y + k) - loggamma(k) - loggamma(y + 1) + k * log(k / (k + mu)) + y * log(mu / (k + mu))
family = likelihood(row, eta=eta, y=y, mean=mu, parameters={k: (0, oo)}, outcome="count", name="negative binomial")

model = logreg.fit("mdvis ~ lncoins + idp + physlm + disea", randhie.load_pandas().data, family=family)
print(model.summary())
