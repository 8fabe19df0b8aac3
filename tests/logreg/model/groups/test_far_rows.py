import numpy as np
import pytest

import logreg


@pytest.mark.parametrize("terms", ["(1 | g)", "(1 | g) + (1 | h)"])
@pytest.mark.parametrize("far", [1e9, 1e12])
def test_far_rows_that_are_predicted_perfectly_leave_a_mixed_models_errors_alone(panel, terms, far):
    is_far = (panel.index < 12) & (panel.y == 1)
    model = logreg.fit(f"y ~ x + f + {terms}", panel.assign(x=panel.x.mask(is_far, far)))
    without = logreg.fit(f"y ~ x + f + {terms}", panel[~is_far])
    np.testing.assert_allclose(model.coef, without.coef, atol=1e-5)
    np.testing.assert_allclose(model.se, without.se, rtol=1e-5)
