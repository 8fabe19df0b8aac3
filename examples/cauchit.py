"""The cauchit link, whose heavy tails forgive a few surprising outcomes, on Fair's survey of affairs."""

from statsmodels.datasets import fair
from sympy import atan, log, pi, symbols

import logreg
from logreg.derive import likelihood

eta, y = symbols("eta y")
mu = 0.5 + atan(eta) / pi
cauchit = likelihood(y * log(mu) + (1 - y) * log(1 - mu), eta=eta, y=y, mean=mu, name="cauchit")

data = fair.load_pandas().data.assign(affair=lambda rows: (rows["affairs"] > 0).astype(int))
model = logreg.fit("affair ~ rate_marriage + age + yrs_married + religious", data, family=cauchit)
print(model.summary())
