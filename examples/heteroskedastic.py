"""A heteroskedastic probit: the spread of the latent noise has a formula of its own."""

from statsmodels.datasets import fair
from sympy import erf, log, oo, sqrt, symbols

import logreg
from logreg.derive import likelihood

eta, y, sigma = symbols("eta y sigma")
p = (1 + erf(eta / sigma / sqrt(2))) / 2
row = y * log(p) + (1 - y) * log(1 - p)
family = likelihood(row, eta=eta, y=y, parameters={sigma: (0, oo)}, name="heteroskedastic probit")

# An intercept in log sigma would only rescale the coefficients, so it is left out.
data, formulas = fair.load_pandas().data, {"sigma": "~ center(yrs_married) - 1"}
model = logreg.fit("affairs > 0 ~ rate_marriage + yrs_married", data, family=family, formulas=formulas)
print(model.summary(), model.marginal_effects(), sep="\n\n")
