import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as reference

from glassnet import metrics
from glassnet.arrays import Reservoir

pytestmark = pytest.mark.filterwarnings("error")

ROWS = 200


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(params=["unweighted", "weighted"])
def weights(request):
    """A quarter of the weights are 0."""
    return np.random.default_rng(1).integers(4, size=ROWS) * 0.7 if request.param == "weighted" else None


@pytest.mark.parametrize("scales", [[1.0], [1e-3, 1.0, 1e6]])
def test_regression(random, weights, scales):
    actual = (1e4 + random.normal(size=(ROWS, len(scales)))) * scales
    predicted = actual + random.normal(size=actual.shape) * scales * np.linspace(0.5, 2, len(scales))
    expected = {
        "rmse": math.sqrt(reference.mean_squared_error(actual, predicted, sample_weight=weights)),
        "mae": reference.mean_absolute_error(actual, predicted, sample_weight=weights),
        "r2": reference.r2_score(actual, predicted, sample_weight=weights),
    }
    assert metrics.score(predicted, actual, False, weights) == pytest.approx(expected, rel=1e-9)
    assert metrics.r2(predicted, actual, weights) == pytest.approx(expected["r2"], rel=1e-9)


@pytest.mark.parametrize("miss", [0.0, 1.0])
def test_a_constant_target(random, weights, miss):
    actual = np.column_stack([np.full(ROWS, 0.1), random.normal(size=ROWS)])
    predicted = actual + np.array([miss, 0.3])
    varying = reference.r2_score(actual[:, 1], predicted[:, 1], sample_weight=weights)
    assert metrics.r2(predicted, actual, weights) == pytest.approx((1 - miss + varying) / 2)
    assert metrics.r2(predicted[:, :1], actual[:, :1], weights) == 1 - miss
    assert math.isnan(metrics.score(predicted[:, :1], actual[:, :1], False, weights)["r2"])


def test_a_row_that_weighs_nothing_changes_nothing(random):
    actual = random.normal(size=(ROWS, 1))
    predicted, weights = actual + random.normal(size=actual.shape), np.ones(ROWS)
    actual[0], weights[0] = 1e9, 0
    expected = reference.r2_score(actual, predicted, sample_weight=weights)
    assert metrics.r2(predicted, actual, weights) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 5])
def test_classification(random, weights, classes):
    chances = random.dirichlet(np.ones(classes), ROWS)
    actual, predicted = (chances + random.random(chances.shape)).argmax(axis=1), chances.argmax(axis=1)
    expected = {
        "accuracy": reference.accuracy_score(actual, predicted, sample_weight=weights),
        "log_loss": reference.log_loss(actual, chances, sample_weight=weights),
        "brier": reference.brier_score_loss(actual, chances, sample_weight=weights, scale_by_half=False),
    }
    for outputs in chances, chances[:, 1:] if classes == 2 else chances:  # Two classes may share one output.
        assert metrics.score(outputs, actual[:, None], True, weights) == pytest.approx(expected)

    counts = metrics.confusion(actual, predicted, classes, weights)
    assert_allclose(counts, reference.confusion_matrix(actual, predicted, sample_weight=weights))
    by_class = reference.precision_recall_fscore_support(actual, predicted, sample_weight=weights)
    assert_allclose([metrics.by_class(counts)[key] for key in ("precision", "recall", "f1")], by_class[:3])


def test_accuracy_of_several_labels(random, weights):
    actual, decided = random.integers(2, size=(2, ROWS, 2))
    expected = reference.accuracy_score(actual, decided, sample_weight=weights)
    assert metrics.accuracy(decided, actual, weights) == pytest.approx(expected)


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_roc_auc_with_ties(random, weights, decimals):
    chances = random.random(ROWS)
    is_positive, chances = random.random(ROWS) < chances, chances.round(decimals)
    weights = np.ones(ROWS) if weights is None else weights
    expected = reference.roc_auc_score(is_positive, chances, sample_weight=weights)
    assert metrics.roc_auc(chances, is_positive, weights) == pytest.approx(expected)
    assert math.isnan(metrics.roc_auc(chances, np.ones(ROWS, bool), weights))


@pytest.mark.parametrize("classes", [0, 3])
def test_parts_add_up_to_the_whole(random, weights, classes):
    outputs = random.dirichlet(np.ones(3), ROWS)
    actual = random.integers(3, size=(ROWS, 1)) if classes else outputs + random.normal(size=outputs.shape)
    totals, baseline = metrics.Totals(), metrics.Baseline(classes)
    for rows in np.split(np.arange(ROWS), [1, 2, 150]):
        own = None if weights is None else weights[rows]
        totals.add(metrics.row_scores(outputs[rows], actual[rows], bool(classes)), actual[rows], own)
        baseline.add(actual[rows], own)
    assert totals.scores() == pytest.approx(metrics.score(outputs, actual, bool(classes), weights))
    assert_allclose(baseline.outputs, np.average(actual == range(3) if classes else actual, 0, weights))


def test_a_sample_does_not_depend_on_how_its_rows_were_cut():
    samples = []
    for parts in 1, 7, 1000:
        reservoir = Reservoir(50)
        for rows in np.array_split(np.arange(1000), parts):
            reservoir.add(rows)
        samples += [rows.tolist() for rows in reservoir.arrays()]
    assert samples[0] == samples[1] == samples[2] == sorted(set(samples[0]))
    assert len(samples[0]) == 50
    assert 400 < np.mean(samples[0]) < 600


def test_a_rare_class_that_is_never_found_lowers_the_mean_precision():
    actual, predicted = np.repeat([0, 1, 2], [16, 2, 2]), np.repeat([0, 1, 0], [16, 2, 2])
    counts = metrics.confusion(actual, predicted, 4)  # The last class neither occurs nor is predicted.
    scores = metrics.search_scores(np.eye(4)[predicted], actual, counts, np.ones(20), [1, 2, 3])
    expected = reference.precision_score(actual, predicted, labels=[1, 2], average="macro", zero_division=0)
    assert scores["precision"] == expected == 0.5
