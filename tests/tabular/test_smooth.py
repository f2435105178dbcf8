"""What the smooth members cost where they are of no use."""

import numpy as np

from glassnet.tabular.folds import Folds
from glassnet.tabular.smooth import fit_smooth
from glassnet.training import marquardt


def test_the_trial_gives_up_within_thirty_iterations_on_noise(monkeypatch):
    random, iterations, solve = np.random.default_rng(0), [], marquardt.marquardt
    X, noise = random.normal(size=(600, 5)), random.normal(0, 0.25, (600, 1))

    def counted(*arguments, **keywords):
        for loss in solve(*arguments, **keywords):
            iterations.append(loss)
            yield loss

    monkeypatch.setattr(marquardt, "marquardt", counted)
    folds = Folds(np.arange(600) % 12, 12, np.arange(12))
    assert fit_smooth(X, X[:, :1] + noise, np.ones(600), folds, noise[:, 0] ** 2, 0, 1) == []
    assert 0 < len(iterations) <= 30


def test_no_member_is_tried_where_the_error_is_already_negligible(monkeypatch):
    monkeypatch.setattr(marquardt, "marquardt", None)
    X, folds = np.random.default_rng(0).normal(size=(60, 2)), Folds(np.arange(60) % 12, 12, np.arange(12))
    assert fit_smooth(X, X[:, :1], np.ones(60), folds, np.full(60, 1e-14), 0, 1) == []
