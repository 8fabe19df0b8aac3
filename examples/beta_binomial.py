"""A beta-binomial: y of a district's n pupils beat the median, and districts differ more than a binomial allows."""

from statsmodels.datasets import star98
from sympy import beta, binomial, exp, log, oo, symbols

import logreg
from logreg.derive import likelihood

eta, y, phi, n = symbols("eta y phi n")
p = 1 / (1 + exp(-eta))
a, b = p * phi, (1 - p) * phi
row = log(binomial(n, y) * beta(y + a, n - y + b) / beta(a, b))
family = likelihood(
    row, eta=eta, y=y, mean=n * p, parameters={phi: (0, oo)}, columns=[n], outcome="count", name="beta-binomial"
)

data = star98.load_pandas().data.eval("n = NABOVE + NBELOW")
model = logreg.fit("NABOVE ~ LOWINC + PERASIAN", data, family=family)
print(model.summary())
