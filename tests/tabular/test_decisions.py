import numpy as np
import polars as pl
import pytest
from sklearn import metrics as theirs

import glassnet as library
from glassnet import TableClassifier, metrics


def frauds(count, seed, labels=("fine", "fraud")):
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 2))
    is_fraud = random.random(count) < 1 / (1 + np.exp(4 - 1.5 * x[:, 0] - x[:, 1]))
    return pl.DataFrame(x, ["a", "b"]), np.array(labels)[is_fraud * 1]


def fitted(labels=("fine", "fraud"), **settings):
    return TableClassifier("fast", random_state=0, **settings).fit(*frauds(4000, 0, labels))


@pytest.mark.parametrize("labels", [("fine", "fraud"), ("ok", "fraud")])
def test_a_threshold_is_chosen_for_the_rare_class_and_saved(labels, tmp_path):
    usual, tuned, (X, y) = fitted(labels), fitted(labels, threshold="f1"), frauds(20_000, 1, labels)
    before, after = (theirs.f1_score(y, model.predict(X), pos_label="fraud") for model in (usual, tuned))
    assert before + 0.05 < after == pytest.approx(tuned.held_out_scores_["f1"], abs=0.1)
    np.testing.assert_array_equal(usual.predict_proba(X), tuned.predict_proba(X))
    library.save(tuned, tmp_path / "m")
    decided = library.load(tmp_path / "m").predict(X)
    np.testing.assert_array_equal(
        decided == tuned.classes_[1], tuned.predict_proba(X)[:, 1] >= tuned.threshold_
    )
    assert library.evaluate(tmp_path / "m", X.with_columns(y=y), target="y").scores["f1"] == pytest.approx(
        after
    )


def test_the_scores_of_other_thresholds_are_those_of_the_held_out_rows():
    model, (_, y) = fitted(threshold=0.2), frauds(4000, 0)
    chances = model.held_out_predictions_[:, 1]
    chances, truth = chances[~np.isnan(chances)], y[~np.isnan(chances)] == "fraud"
    expected = [score(truth, chances >= 0.2) for score in (theirs.precision_score, theirs.recall_score)]
    for scores in model.held_out_scores_, model.scores_by_threshold_[0.2]:
        assert [scores["precision"], scores["recall"]] == pytest.approx(expected)
    assert model.held_out_scores_["average_precision"] == pytest.approx(
        theirs.average_precision_score(truth, chances)
    )


def test_with_no_rare_row_held_out_the_threshold_stays_at_a_half():
    model = TableClassifier("fast", threshold="f1", random_state=0).fit(
        frauds(400, 0)[0], np.arange(400) == 3
    )
    assert model.threshold_ == 0.5


def test_class_weights_move_the_decisions_of_several_classes():
    random = np.random.default_rng(0)
    y = random.choice(3, 2000, p=[0.85, 0.1, 0.05])
    X = random.normal(size=(2000, 2)) + np.array([[0, 0], [1.5, 0], [0, 1.5]])[y]
    settings = None, "balanced", {2: 1e6}
    usual, balanced, eager = (
        TableClassifier("fast", class_weight=each).fit(X, y).predict(X) for each in settings
    )
    assert theirs.balanced_accuracy_score(y, balanced) > theirs.balanced_accuracy_score(y, usual) + 0.1
    assert np.mean(eager == 2) > 0.95


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"threshold": 0.3}, "needs two classes"),
        ({"threshold": "auc"}, "'threshold' parameter"),
        ({"class_weight": {"d": 2}}, "names 'd'"),
        ({"class_weight": {"a": -1}}, "'class_weight' parameter"),
    ],
)
def test_a_rule_that_cannot_apply_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        TableClassifier(**settings).fit({"x": range(30)}, list("abc") * 10)


def test_the_command_leads_with_the_scores_that_suit_a_rare_class(glassnet):
    X, y = frauds(2000, 0)
    X.with_columns(y=y).write_csv("t.csv")
    lines = glassnet("fit t.csv --target y --preset fast --class-weight fraud=9 --out m").out.splitlines()
    assert [line.split("  ")[1] for line in lines[2:6]] == [
        "ROC AUC",
        "average precision of 'fraud'",
        "precision of 'fraud'",
        "recall of 'fraud'",
    ]
    assert any("other thresholds" in line and "0.1" in line for line in lines)
    assert library.load("m").threshold_ == pytest.approx(0.1)


def test_average_precision_and_deviances_equal_scikit_learns():
    random = np.random.default_rng(0)
    chances, truth, weights = random.random(200).round(1), random.random(200) < 0.3, random.random(200)
    expected = theirs.average_precision_score(truth, chances, sample_weight=weights)
    assert metrics.average_precision(chances, truth, weights) == pytest.approx(expected)
    for power in 1, 1.5:
        expected = theirs.mean_tweedie_deviance(truth * weights, chances + 0.1, power=power)
        assert metrics.deviances(chances + 0.1, truth * weights, power).mean() == pytest.approx(expected)
