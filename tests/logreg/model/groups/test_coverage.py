import pytest

from .coverage import SETTINGS, coverage


@pytest.mark.parametrize("terms", list(SETTINGS)[:3])
def test_95_percent_intervals_cover_about_95_percent(terms):
    assert coverage(terms, 200) == pytest.approx(0.95, abs=0.04)  # 2.6 standard errors
