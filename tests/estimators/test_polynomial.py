from fractions import Fraction

import numpy as np
import pytest

from glassnet import GlassnetError, PolynomialRegressor


def exact_coefficients(x, y, weights, degree):
    """The normal equations, in rational arithmetic."""
    x, y, weights = (np.array([Fraction(value) for value in part.tolist()]) for part in (x, y, weights))
    powers = x[:, None] ** np.arange(degree + 1).astype(object)
    system = np.column_stack([(powers.T * weights) @ powers, (powers.T * weights) @ y])
    for pivot in range(degree + 1):
        system[pivot] /= system[pivot, pivot]
        for row in set(range(degree + 1)) - {pivot}:
            system[row] -= system[row, pivot] * system[pivot]
    return system[:, -1].astype(float)


RANDOM = np.random.default_rng(0)
HARD_CASES = {
    "far from the origin": (RANDOM.uniform(-9, -3, 80), lambda x: np.sin(x), 10),
    "huge residuals": (np.arange(21.0), lambda x: x**5 + 1 + 1e7 * (-1) ** x, 5),
    "years": (np.arange(1880.0, 2020), lambda x: np.cos(x / 30), 7),
    "tiny units": (RANDOM.uniform(0, 3e-6, 37), lambda x: 1e-9 * np.exp(x * 1e6), 4),
    "as many terms as rows": (np.arange(9.0), lambda x: np.sqrt(x), 8),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("case", list(HARD_CASES))
def test_coefficients_have_thirteen_right_digits(case, weighted):
    x, function, degree = HARD_CASES[case]
    y, weights = (
        function(x) + np.sin(9 * np.arange(len(x))) * np.std(function(x)) / 50,
        2.0 ** (np.arange(len(x)) % 3 * weighted),
    )
    model = PolynomialRegressor(degree).fit(x[:, None], y, weights)
    np.testing.assert_allclose(
        [model.intercept_, *model.coef_], exact_coefficients(x, y, weights, degree), rtol=1e-13, atol=1e-30
    )


def test_a_high_degree_predicts_stably():
    x = 1000 + np.cos(np.linspace(0, np.pi, 400))[:, None]
    model = PolynomialRegressor(60).fit(x, np.sin(20 * x[:, 0]))
    np.testing.assert_allclose(model.predict([[1000.3]]), np.sin(20 * 1000.3), atol=1e-9)


@pytest.mark.parametrize(("solver", "tolerance"), [("exact", 1e-10), ("sgd", 1e-3)])
def test_several_columns_and_targets(solver, tolerance):
    X = np.random.default_rng(1).uniform(0, 30, (200, 2))
    Y = np.column_stack([1 + 2 * X[:, 0] - X[:, 1] ** 2, 5 * X[:, 1]])
    model = PolynomialRegressor(2, solver, random_state=0).fit(X, Y)
    np.testing.assert_allclose(model.coef_, [[2, 0, 0, -1], [0, 0, 5, 0]], atol=tolerance)
    np.testing.assert_allclose(model.intercept_, [1, 0], atol=10 * tolerance)
    np.testing.assert_allclose(model.predict(X), Y, atol=10 * tolerance)


def test_the_equation_reads_as_one():
    model = PolynomialRegressor(2).fit([[0], [1], [2]], [1.5, 2.5, -0.5])
    assert model.equation() == "y = 1.5 + 3*x - 2*x^2"


def test_too_few_distinct_values_are_refused():
    with pytest.raises(
        GlassnetError, match="degree 3 needs at least 4 distinct values of x, but there are 3"
    ):
        PolynomialRegressor(3).fit([[1], [2], [3], [3], [4]], [1, 2, 3, 4, 5], [1, 1, 1, 1, 0])
    with pytest.warns(UserWarning, match="one of many"):
        PolynomialRegressor(1).fit([[1, 2], [2, 4], [3, 6]], [1, 2, 3])


def test_degree_zero_is_the_weighted_mean():
    model = PolynomialRegressor(0).fit([[0], [1]], [1, 5], [3, 1])
    assert (model.equation(), model.coef_.shape, model.predict([[9]]).tolist()) == ("y = 2", (0,), [2])
