import numpy as np
import pytest

from glassnet.model.intervals import Intervals


@pytest.mark.parametrize("count", [1, 2, 19, 500])
def test_quantiles_are_numpys_weibull_ones(count):
    errors = np.sort(np.random.default_rng(0).normal(size=(count, 2)), axis=0)
    shares, zero = np.array([0.001, 0.05, 0.3, 0.5, 0.95, 0.999]), np.zeros((1, 2))
    [found] = Intervals(zero, zero + 1, errors).quantiles(zero, zero, shares)
    np.testing.assert_allclose(found.T, np.quantile(errors, shares, axis=0, method="weibull"), atol=1e-14)
