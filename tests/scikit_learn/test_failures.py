from tests.scikit_learn import failures


def test_each_difference_is_in_the_manual():
    assert failures.DIFFERENCES.keys() <= failures.listed_differences()


def test_only_a_known_test_that_fails_in_its_known_way_is_excused(monkeypatch):
    assert "Separated" in failures.explain("test_warm_start_newton_solver[0-True]", "SeparationError: ...")
    assert not failures.explain("test_warm_start_newton_solver[1-True]", "SeparationError: ...")
    assert not failures.explain("test_warm_start_newton_solver[0-True]", "AssertionError: Not equal")
    assert not failures.explain("test_predict_iris", "SeparationError: ...")
    monkeypatch.setattr(failures, "listed_differences", set)
    assert not failures.explain("test_warm_start_newton_solver[0-True]", "SeparationError: ...")
