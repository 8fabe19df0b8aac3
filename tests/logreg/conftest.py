import numpy as np
import pandas as pd
import pytest


def _survey(seed=0, n=400):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=n), "u": rng.uniform(1, 5, n), "g": rng.choice(list("abc"), n)})
    eta = 0.8 * frame.x - 0.4 * (frame.u - 3) + 0.6 * (frame.g == "b") - 0.3
    latent = eta + rng.logistic(size=n)
    return frame.assign(
        y=(latent > 0).astype(int),
        grade=np.digitize(latent, [-1.2, 0, 1.3]),
        kind=np.array(["p", "q", "r"])[np.argmax(np.outer(eta, [0, 1, -0.7]) + rng.gumbel(size=(n, 3)), axis=1)],
        count=rng.poisson(np.exp(0.5 * eta)),
        w=rng.integers(1, 4, n),
        s=rng.uniform(0.2, 3, n),
        o=rng.normal(0, 0.4, n),
        school=rng.integers(0, 25, n),
        t=(trials := rng.integers(1, 7, n)),
        k=rng.binomial(trials, 1 / (1 + np.exp(-eta))),
    )


@pytest.fixture(scope="session")
def make_survey():
    """Generates predictors x, u, g; an outcome for each family; and a column for each per-row argument."""
    return _survey


@pytest.fixture
def survey():
    return _survey()


@pytest.fixture(
    params=[
        ("y", {}),
        ("y", {"link": "cloglog"}),
        ("kind", {}),
        ("grade", {"family": "ordinal"}),
        ("grade", {"family": "ordinal", "link": "probit"}),
    ],
    ids=["logit", "cloglog", "multinomial", "ordinal", "ordinal-probit"],
)
def case(request):
    """An outcome of the survey, with the options that fit it."""
    return request.param
