from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from numpy.polynomial import Chebyshev
from scipy import stats
from sklearn.preprocessing import PolynomialFeatures

from glassnet import DataWarning, GlassnetError, PolynomialRegressor


def exact_fit(x, y, weights, degree):
    """The coefficients and their covariance, from the normal equations in rational arithmetic."""
    x, y, weights = (np.array([Fraction(value) for value in part.tolist()]) for part in (x, y, weights))
    powers = x[:, None] ** np.arange(degree + 1).astype(object)
    identity = np.eye(degree + 1, dtype=int).astype(object)
    system = np.column_stack([(powers.T * weights) @ powers, identity, (powers.T * weights) @ y])
    for pivot in range(degree + 1):
        system[pivot] /= system[pivot, pivot]
        for row in set(range(degree + 1)) - {pivot}:
            system[row] -= system[row, pivot] * system[pivot]
    variance = weights @ (y - powers @ system[:, -1]) ** 2 / max(len(x) - degree - 1, 1)
    return system[:, -1].astype(float), (variance * system[:, degree + 1 : -1]).astype(float)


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
def test_coefficients_have_thirteen_right_digits_and_their_errors_nine(case, weighted):
    x, function, degree = HARD_CASES[case]
    y, weights = (
        function(x) + np.sin(9 * np.arange(len(x))) * np.std(function(x)) / 50,
        2.0 ** (np.arange(len(x)) % 3 * weighted),
    )
    model = PolynomialRegressor(degree).fit(x[:, None], y, weights)
    coefficients, covariance = exact_fit(x, y, weights, degree)
    np.testing.assert_allclose([model.intercept_, *model.coef_], coefficients, rtol=1e-13, atol=1e-30)
    covariance = covariance if len(x) > degree + 1 else covariance * np.nan
    np.testing.assert_allclose(model.covariance_, covariance, rtol=1e-9)
    errors = [model.intercept_stderr_, *model.coef_stderr_]
    np.testing.assert_allclose(errors, np.sqrt(np.diag(covariance)), rtol=1e-9)


@pytest.mark.parametrize("degree", [3, 12])
def test_many_blocks_of_rows_keep_those_digits(degree):
    x, copies = np.arange(1880.0, 1920), 500
    y, weights = np.cos(x / 7) + np.sin(9 * x) / 50, 2.0 ** (x % 3)
    model = PolynomialRegressor(degree).fit(*(part.repeat(copies, 0) for part in (x[:, None], y, weights)))
    coefficients, covariance = exact_fit(x, y, weights, degree)
    np.testing.assert_allclose([model.intercept_, *model.coef_], coefficients, rtol=1e-13)
    freedoms = (len(x) - degree - 1) / (copies * len(x) - degree - 1)
    np.testing.assert_allclose(model.covariance_, covariance * freedoms, rtol=1e-9)


def test_an_interval_far_out_does_not_overflow_before_its_prediction():
    line = PolynomialRegressor(1).fit([[0], [0], [2], [2]], [0.9, 1.1, 4.9, 5.1])
    np.testing.assert_allclose(line.predict_interval([[1e200]]), 1e100 * line.predict_interval([[1e100]]))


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
        PolynomialRegressor(3).fit([[1], [2], [3], [4]], [1, 2, 3, 4], [1, 1, 1, 0])
    with pytest.warns(UserWarning, match="one of many"):
        PolynomialRegressor(1).fit([[1, 2], [2, 4], [3, 6]], [1, 2, 3])


def test_degree_zero_is_the_weighted_mean():
    model = PolynomialRegressor(0).fit([[0], [1]], [1, 5], [3, 1])
    assert (model.equation(), model.coef_.shape, model.predict([[9]]).tolist()) == ("y = 2", (0,), [2])


def evaluated(equation, X):
    names = {"x": X[:, 0]} | {f"x{place}": column for place, column in enumerate(X.T, 1)}
    names |= {f"T{order}": Chebyshev.basis(order) for order in range(61)}
    return np.column_stack(
        [eval(line.split(" = ")[1].replace("^", "**"), names) for line in equation.splitlines()]
    )


@pytest.mark.parametrize(
    ("middle", "reach", "degree", "sign"),
    [
        (2, 2, 3, "*x^3"),
        (1950, 70, 2, "*x^2"),
        (1550, 1, 3, "*(x - 1550)^3"),
        (-1.7e9, 3e3, 5, "*(x + 1700000000)^5"),
        (3e-7, 1e-9, 6, "*(x - 3e-07)^6"),
        (1e200, 1e199, 2, "*T2("),
        (1000, 1, 60, "*T60("),
    ],
)
def test_the_equation_evaluates_to_the_fit(middle, reach, degree, sign):
    t = np.cos(np.linspace(0, np.pi, 200))[:, None]
    X, noise = middle + reach * t, np.random.default_rng(0).normal(size=(200, 2))
    model = PolynomialRegressor(degree).fit(X, [0, 1e5] + np.exp(t) + noise / 10)
    assert sign in model.equation()
    np.testing.assert_allclose(evaluated(model.equation(), X), model.predict(X), rtol=0, atol=1e-8)
    np.testing.assert_allclose(
        evaluated(model.equation(5), X)[:, 0], model.predict(X)[:, 0], rtol=0, atol=2e-3
    )


def test_an_equation_with_products_evaluates_to_the_fit():
    t = np.random.default_rng(0).uniform(-1, 1, (80, 3))
    X = t + np.array([1550, 0, -300])
    model = PolynomialRegressor([3, 1, 2], interactions=True).fit(X, np.exp(t.sum(axis=1)))
    np.testing.assert_allclose(evaluated(model.equation(), X)[:, 0], model.predict(X), rtol=0, atol=1e-7)


@pytest.mark.parametrize("interactions", [False, True])
@pytest.mark.parametrize(("solver", "tolerance"), [("exact", 1e-9), ("sgd", 0.01)])
def test_two_temperatures_give_a_line_between_them(solver, tolerance, interactions):
    X = np.array([(x, heat, 7) for x in range(10) for heat in (20, 60)], float)
    model = PolynomialRegressor(2, solver, interactions=interactions, random_state=0)
    with pytest.warns(DataWarning) as notes:
        model.fit(X, 70 + X[:, 0] ** 2 + X[:, 1] / 5)
    assert str(notes[0].message) == "Column '#2' has 2 distinct values, so its degree is 1, not 2."
    assert (model.degrees_.tolist(), len(model.coef_)) == ([2, 1, 0], 9 if interactions else 6)
    assert not model.coef_[(model.powers_ > model.degrees_).any(axis=1)].any()
    np.testing.assert_allclose(model.predict([[2, 40, 9]]), 82, atol=tolerance)


def test_a_single_column_is_capped_too():
    with pytest.warns(DataWarning, match="its degree is 1"):
        model = PolynomialRegressor().fit([[20], [20], [60], [60]], [77, 79, 85, 87])
    assert model.equation() == "y = 74 + 0.2*x"


@pytest.mark.parametrize("degree", [0, 3, (3, 0, 1)])
@pytest.mark.parametrize("interactions", [False, True])
def test_everything_matches_the_textbook(degree, interactions):
    random = np.random.default_rng(0)
    X, new, weights = random.uniform(0, 2, (60, 3)), random.uniform(-1, 3, (5, 3)), random.uniform(1, 9, 60)
    Y = np.exp(X[:, :2]) * X[:, 2:] + random.normal(size=(60, 2))
    model = PolynomialRegressor(degree, interactions=interactions).fit(X, Y, weights)
    every = PolynomialFeatures(3).fit(X).powers_[1:]
    wanted = every[(every <= degree).all(axis=1) & (interactions | (np.count_nonzero(every, axis=1) == 1))]
    assert (list if interactions else sorted)(model.powers_.tolist()) == (list if interactions else sorted)(
        wanted.tolist()
    )

    A, B = ((rows[:, None] ** np.vstack([[0, 0, 0], model.powers_])).prod(axis=2) for rows in (X, new))
    inverse, freedom = np.linalg.inv((A.T * weights) @ A), len(A) - A.shape[1]
    best = inverse @ (A.T * weights) @ Y
    variances = weights @ (Y - A @ best) ** 2 / freedom
    np.testing.assert_allclose(np.column_stack([model.intercept_, model.coef_]), best.T, rtol=1e-6)
    np.testing.assert_allclose(model.covariance_, variances[:, None, None] * inverse, rtol=1e-6)
    spread = np.sqrt(np.outer(1 / weights.mean() + ((B @ inverse) * B).sum(axis=1), variances))
    ends = np.stack(stats.t.interval(0.8, freedom, B @ best, spread), axis=-1)
    np.testing.assert_allclose(model.predict_interval(new, 0.8), ends, rtol=1e-6)


@pytest.mark.parametrize("degree", [1, 3])
def test_every_column_that_depends_on_others_is_named(degree):
    a, b, free, d = np.random.default_rng(0).normal(size=(4, 40))
    X = pl.DataFrame({"a": a, "b": b, "free": free, "sum": a + b, "d": d, "inches": d / 2.54})
    with pytest.warns(DataWarning, match="terms of 'a', 'b', 'sum', 'd', 'inches' repeat each other"):
        PolynomialRegressor(degree).fit(X, free)
    with pytest.warns(DataWarning, match="The rows are too few:"):
        PolynomialRegressor(degree).fit(X[:4], free[:4])


def test_what_the_data_leave_open_has_no_standard_error():
    x = np.arange(9.0)
    with pytest.warns(DataWarning, match="one of many"):
        twins = PolynomialRegressor(1).fit(np.column_stack([x, 2 * x]), np.sin(x))
    assert np.isnan(twins.coef_stderr_).all()
    alone = PolynomialRegressor(1).fit(x[:, None], np.sin(x))
    np.testing.assert_allclose(twins.predict_interval([[3, 6]]), alone.predict_interval([[3]]))
    with pytest.raises(GlassnetError, match="no more rows than coefficients"):
        PolynomialRegressor(1).fit([[0], [1]], [0, 1]).predict_interval([[2]])


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("interactions", [False, True])
def test_auto_finds_each_column_s_degree(noise, interactions):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (300, 4))
    y = (
        X[:, 0] ** 5
        + X[:, 1]
        + X[:, 3] ** 2
        + interactions * X[:, 0] * X[:, 1]
        + random.normal(0, noise, 300)
    )
    assert PolynomialRegressor("auto", interactions=interactions).fit(X, y).degrees_.tolist() == [5, 1, 0, 2]


def test_auto_reaches_high_degrees_among_many_idle_columns():
    X = np.random.default_rng(0).uniform(-1, 1, (400, 120))
    y = X[:, 0] ** 7 + X[:, 1] + np.random.default_rng(1).normal(0, 0.001, 400)
    assert PolynomialRegressor("auto").fit(X, y).degrees_.tolist() == [7, 1] + [0] * 118


@pytest.mark.parametrize("rows", [2, 3, 5, 8])
def test_auto_draws_a_line_through_a_few_readings(rows):
    x = np.arange(rows)[:, None]
    y = 3 * x[:, 0] + np.random.default_rng(0).normal(0, 0.05, rows)
    assert PolynomialRegressor("auto").fit(x, y).degrees_.tolist() == [1]


@pytest.mark.parametrize(
    ("degree", "message"),
    [
        ([1, 2], "lists 2 degrees, but X has 30 columns"),
        ("best", "must be"),
        ([-1], "must be"),
        (9, "5,000 terms"),
    ],
)
def test_bad_degrees_are_refused(degree, message):
    with pytest.raises(GlassnetError, match=message):
        PolynomialRegressor(degree, interactions=True).fit(np.eye(30), np.arange(30))


@pytest.mark.parametrize("degrees", [(1, 1, 1), (4, 4, 4), (3, 0, 2), (0, 1, 0), (0, 0, 0)])
@pytest.mark.parametrize("interactions", [False, True])
@pytest.mark.parametrize("targets", [1, 3, 9])
def test_the_series_gives_the_operations_values_and_slopes(degrees, interactions, targets):
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, (300, 3)) * [1, 5, 0.2] + 3
    curve = PolynomialRegressor(degrees, interactions=interactions).fit(X, random.normal(size=(300, targets)))

    def one_by_one(values):
        for operation in curve._model.operations:
            values = operation.apply(values)
        return values

    predicted = curve.predict(X)
    np.testing.assert_allclose(predicted.reshape(300, -1), one_by_one(X), atol=1e-14)
    for rows in slice(0, 1), slice(5, 134):
        np.testing.assert_array_equal(curve.predict(X[rows]), predicted[rows])
    slopes = [(one_by_one(X + step) - one_by_one(X - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(curve.jacobian(X), np.stack(slopes, axis=2), atol=1e-7)
