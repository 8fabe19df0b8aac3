"""2,700 benign and 300 malignant tumours: the prediction follows the size, not the 90% base rate."""

import numpy as np

from logreg.solvers import newton

rng = np.random.default_rng(0)
size = np.concatenate([rng.normal(2.0, 0.5, 2700), rng.normal(4.0, 0.7, 300)])
diagnosis = np.repeat(["benign", "malignant"], [2700, 300])

run = newton(size[:, None], diagnosis)
print(f"{np.mean(diagnosis == 'benign'):.0%} of the tumours are benign")
for centimetres in (1.0, 2.0, 3.0, 4.0, 5.0):
    malignant = run.predict_proba([[centimetres]])[0, 1]
    print(f"{centimetres} cm: P(malignant) = {malignant:.4f} -> {run.predict([[centimetres]])[0]}")
