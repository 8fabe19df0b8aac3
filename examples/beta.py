"""Beta regression, on the share of each Californian school district's pupils who beat the median in mathematics."""

from statsmodels.datasets import star98
from sympy import exp, log, loggamma, oo, symbols

import logreg
from logreg.derive import likelihood

eta, y, phi = symbols("eta y phi")
mu = 1 / (1 + exp(-eta))
a, b = mu * phi, (1 - mu) * phi
row = loggamma(phi) - loggamma(a) - loggamma(b) + (a - 1) * log(y) + (b - 1) * log(1 - y)
family = likelihood(row, eta=eta, y=y, mean=mu, parameters={phi: (0, oo)}, outcome=(0, 1), name="beta")

data = star98.load_pandas().data.eval("share = NABOVE / (NABOVE + NBELOW)")
model = logreg.fit("share ~ LOWINC + PERASIAN", data, family=family, formulas={"phi": "~ LOWINC"})
print(model.summary())
