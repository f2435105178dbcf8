import numpy as np
import polars as pl
import pytest
from commands import PENGUINS, columns_of, report_of, run, saved, written
from sklearn import metrics

import glassnet
from glassnet.errors import GlassnetError
from glassnet.evaluation import scoring

pytestmark = pytest.mark.filterwarnings("error", "ignore::sklearn.exceptions.ConvergenceWarning")

random = np.random.default_rng(0)
X = random.normal(size=(300, 3))
NOISY = X + random.normal(size=X.shape)


def classifier(y, inputs=X):
    return glassnet.MLPClassifier(
        hidden_layer_sizes=(8,), max_iter=40, learning_rate_init=0.02, random_state=0
    ).fit(inputs, y)


@pytest.mark.parametrize("y", [NOISY.argmax(axis=1), (NOISY[:, 0] > 0.8).astype(int)], ids=["three", "two"])
def test_class_scores_agree_with_scikit_learn(tmp_path, y):
    model = classifier(y)
    file = written(tmp_path, {"y": y} | columns_of(X))
    result = run("evaluate", saved(tmp_path, model), file, "--target", "y", "--json").data
    predicted, chances = model.predict(X), model.predict_proba(X)
    expected = {
        "accuracy": metrics.accuracy_score(y, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, predicted),
        "roc_auc": metrics.roc_auc_score(y, chances if y.max() > 1 else chances[:, 1], multi_class="ovr"),
        "log_loss": metrics.log_loss(y, chances),
        "brier": metrics.brier_score_loss(y, chances, scale_by_half=False),
    }
    if y.max() == 1:
        expected["average_precision"] = metrics.average_precision_score(y, chances[:, 1])
        expected |= zip(
            ["precision", "recall", "f1"],
            metrics.precision_recall_fscore_support(y, predicted, average="binary"),
            strict=False,
        )
    assert result["scores"] == pytest.approx(expected, rel=1e-4)
    assert result["baseline"]["accuracy"] == pytest.approx(np.bincount(y).max() / len(y))
    assert result["baseline"]["balanced_accuracy"] == pytest.approx(1 / (y.max() + 1))
    assert result["confusion"]["counts"] == metrics.confusion_matrix(y, predicted).tolist()
    per_class = [
        [own[key] for key in ("precision", "recall", "f1", "rows")] for own in result["per_class"].values()
    ]
    np.testing.assert_allclose(np.transpose(per_class), metrics.precision_recall_fscore_support(y, predicted))


def test_roc_auc_is_of_every_class_even_if_some_are_rare():
    y = (NOISY[:, 0] > 2) + 2 * (NOISY[:, 1] > 2) * (NOISY[:, 0] <= 2)
    table = pl.DataFrame({"y": y} | columns_of(X))
    known, unseen = table[:150], table[150:]
    with pytest.warns(glassnet.DataWarning, match="still falling"):
        model = glassnet.fit(known, target="y", task="classification", model="mlp", validation=unseen)
    expected = metrics.roc_auc_score(unseen["y"], model.predict_proba(unseen), multi_class="ovr")
    scores = glassnet.evaluate(model, unseen).scores
    assert next(iter(scores)) == "roc_auc"
    assert scores["roc_auc"] == pytest.approx(expected)
    assert model.held_out_scores_["roc_auc"] == pytest.approx(expected)


def test_several_targets_are_scored_one_by_one_in_any_order(tmp_path):
    file = written(tmp_path, columns_of(X, small=NOISY[:, 0], large=100 * NOISY[:, 1]))
    path = tmp_path / "two.glassnet"
    run("fit", file, "--target", "small", "--target", "large", "--model", "polynomial", "--out", path)
    result = run("evaluate", path, file, "--target", "large", "--target", "small", "--json").data
    predicted = glassnet.load(path).predict(pl.DataFrame(columns_of(X)))
    large = result["per_target"]["large"]["scores"]
    assert large["r2"] == pytest.approx(metrics.r2_score(100 * NOISY[:, 1], predicted[:, 1]))
    assert large["mae"] == pytest.approx(metrics.mean_absolute_error(100 * NOISY[:, 1], predicted[:, 1]))
    assert report_of(tmp_path, "evaluate", path, file).ranking[-1] == "x2"


def test_multilabel(tmp_path):
    y = (NOISY[:, :2] > 0).astype(int)
    model = classifier(y)
    command = (
        "evaluate",
        saved(tmp_path, model),
        written(tmp_path, columns_of(X, a=y[:, 0], b=np.where(y[:, 1], "yes", "no"))),
    )
    with pytest.raises(GlassnetError, match=r"predicts 2 targets.*2 columns"):
        run(*command, "--target", "a")
    scores = run(*command, "--target", "a", "--target", "b", "--json").data["scores"]
    assert scores["subset_accuracy"] == pytest.approx(metrics.accuracy_score(y, model.predict(X)))
    assert scores["accuracy"] == pytest.approx(1 - metrics.hamming_loss(y, model.predict(X)))
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, model.predict_proba(X)))
    page = report_of(tmp_path, *command, "--target", "a", "--target", "b")
    assert (page.faults, page.ranking[-1]) == ([], "x2")


@pytest.mark.parametrize(
    "make",
    [
        lambda y: glassnet.Network([3, 4, 1], "tanh", seed=0),
        lambda y: glassnet.Network([3, 1], loss="poisson", seed=0),
        lambda y: glassnet.MLPRegressor(
            hidden_layer_sizes=(8,), solver="lbfgs", max_iter=20, random_state=0
        ).fit(X, y),
        lambda y: glassnet.MLPRegressor(
            hidden_layer_sizes=(8,), early_stopping=True, max_iter=20, random_state=0
        ).fit(X, y),
        lambda y: glassnet.PolynomialRegressor(2).fit(X, y),
        lambda y: glassnet.PolynomialRegressor(2, solver="sgd", epochs=5).fit(X, y),
        lambda y: glassnet.TableRegressor(preset="fast", random_state=0).fit(X, y),
    ],
    ids=["network", "poisson", "lbfgs", "early", "exact", "sgd", "table"],
)
def test_regressors_saved_from_arrays(tmp_path, make):
    y = NOISY[:, 0]
    model = make(y)
    path, file = saved(tmp_path, model), written(tmp_path, {"y": y} | columns_of(X), include_header=False)
    result = run("evaluate", path, file, "--target", "1", "--json").data
    assert result["scores"]["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, model.predict(X)))
    assert result["baseline"]["rmse"] == pytest.approx(y.std())
    assert "Predicted against actual" in report_of(tmp_path, "evaluate", path, file, "--target", "1").plots[0]
    assert run("inspect", path).out.startswith(f"{type(model).__name__}: regression")


def test_an_unnamed_target_is_the_one_spare_column(tmp_path):
    frame, y = pl.DataFrame(columns_of(X)), X[:, 0] > 0
    path = saved(tmp_path, classifier(y, frame))
    printed = run("evaluate", path, written(tmp_path, columns_of(X, sick=np.where(y, "yes", "no"))), "--json")
    assert "Taking 'sick' as the target" in printed.err
    assert printed.data["scores"]["accuracy"] > 0.95
    with pytest.raises(GlassnetError, match="does not know the name of its target"):
        run("evaluate", path, written(tmp_path, columns_of(X, sick=y, other=y)))


def test_a_model_trained_on_a_file_without_a_header(tmp_path):
    file = written(tmp_path, {"y": 2 * X[:, 0]} | columns_of(X), include_header=False)
    run("fit", file, "--target", "1", "--model", "polynomial", "--out", path := tmp_path / "line.glassnet")
    assert run("evaluate", path, file, "--json").data["scores"]["r2"] == pytest.approx(1)


def test_labels_that_are_absent_respelled_or_new(tmp_path, species_model):
    frame = pl.read_csv(PENGUINS, infer_schema=False)[4:10]
    file = written(
        tmp_path, frame.with_columns(species=pl.Series(["ADELIE", " adelie", None, "Emperor", "", "Adelie"]))
    )
    printed = run("evaluate", species_model, file, "--json")
    result = printed.data
    assert (result["rows"], result["unlabelled_rows"], result["unseen_label_rows"]) == (4, 2, 1)
    assert result["scores"]["accuracy"] == 0.75
    assert result["confusion"] == {"labels": ["Adelie", "(not in training)"], "counts": [[3, 0], [1, 0]]}
    assert "'Emperor'" in printed.err
    assert "'Emperor'" in report_of(tmp_path, "evaluate", species_model, file).text


def test_text_among_numbered_classes_is_an_error_not_a_gap(tmp_path):
    path = saved(tmp_path, classifier((X[:, 0] > 0).astype(int), pl.DataFrame(columns_of(X))))
    file = written(tmp_path, columns_of(np.array([[2.0, 0, 0]] * 4), y=["1", "1.0", "01", "maybe"]))
    result = run("evaluate", path, file, "--target", "y", "--json").data
    assert (result["rows"], result["scores"]["accuracy"]) == (4, 0.75)


def test_the_baseline_is_that_of_training(tmp_path, species_model):
    file = written(tmp_path, pl.read_csv(PENGUINS, infer_schema=False).filter(species="Gentoo"))
    assert run("evaluate", species_model, file, "--json").data["baseline"]["accuracy"] == 0


def test_one_row(tmp_path, species_model):
    file = written(tmp_path, pl.read_csv(PENGUINS, infer_schema=False)[:1])
    scores = run("evaluate", species_model, file, "--json").data["scores"]
    assert (scores["accuracy"], scores["roc_auc"]) == (1, None)
    assert "Too few rows to judge" in report_of(tmp_path, "evaluate", species_model, file).text

    path = saved(tmp_path, glassnet.PolynomialRegressor(1).fit(X, X[:, 0]))
    command = "evaluate", path, written(tmp_path, columns_of(X[:1], y=X[:1, 0] + 2)), "--target", "y"
    assert run(*command, "--json").data["scores"] == pytest.approx(
        {"rmse": 2, "mae": 2, "r2": None, "coverage": 0}
    )
    assert "off by 2 on average" in report_of(tmp_path, *command).text


def test_hundreds_of_classes_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("glassnet.tables.encoding._VALUES_PER_CHUNK", 0)
    monkeypatch.setattr(scoring, "_MOST_PROBABILITIES", 300 * 100)
    network = glassnet.Network([3, 16, 300], loss="cross_entropy", seed=0, initial_scale=1.0)
    y = np.where(np.arange(300) % 2, network.predict(X), np.arange(300))
    command = "evaluate", saved(tmp_path, network), written(tmp_path, columns_of(X, y=y)), "--target", "y"
    assert run(*command, "--json").data["scores"]["accuracy"] == pytest.approx(
        np.mean(y == network.predict(X))
    )
    text = run(*command).out
    assert "Commonest mistakes" in text
    assert len(text.splitlines()) < 60
    assert "Commonest mistakes" in report_of(tmp_path, *command).text


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame.drop("species"), (), "no column 'species'.*`target`"),
        (lambda frame: frame.drop("island"), (), "needs the column 'island'"),
        (lambda frame: frame.with_columns(species=None), (), "No row has a value for 'species'"),
        (lambda frame: frame[:0], (), "No row has a value"),
        (lambda frame: frame, ("--target", "island"), "predicts from 'island'"),
        (lambda frame: frame, ("--target", "Island"), "predicts from 'island'"),
        (lambda frame: frame, ("--target", "specis"), "Did you mean 'species'"),
    ],
)
def test_mistakes(tmp_path, species_model, change, options, message):
    file = written(tmp_path, change(pl.read_csv(PENGUINS, infer_schema=False)))
    with pytest.raises(GlassnetError, match=message):
        run("evaluate", species_model, file, *options)


def test_answers_of_the_wrong_kind(tmp_path):
    file = written(tmp_path, columns_of(X[:3, :1], a=[0, 1, 2], b=["red", "blue", "red"]))
    with pytest.raises(GlassnetError, match="Column 'b' has 'red', 'blue' on lines 2, 3, 4, where a number"):
        run("evaluate", saved(tmp_path, glassnet.Network([2, 1])), file, "--target", "b")
    path = saved(tmp_path, glassnet.Network([1, 2], loss="binary_cross_entropy"))
    with pytest.raises(GlassnetError, match="line 2 has neither 0 nor 1 in column 'b'"):
        run("evaluate", path, file, "--target", "a", "--target", "b")


def test_a_gap_is_placed_by_its_line_in_the_file(tmp_path):
    path = saved(tmp_path, glassnet.PolynomialRegressor(1).fit(pl.DataFrame({"x": X[:, 0]}), X[:, 1]))
    file = written(tmp_path, {"x": [1.0, None, 3.0, None], "y": [1.0, None, 3.0, 4.0]})
    with pytest.raises(GlassnetError, match="line 5 has no value in column 'x'"):
        run("evaluate", path, file)


def test_the_report_never_replaces_an_input(tmp_path, species_model):
    file = written(tmp_path, pl.read_csv(PENGUINS))
    for victim in file, species_model:
        with pytest.raises(GlassnetError, match="would change the input"):
            run("evaluate", species_model, file, "--report", victim)


@pytest.mark.parametrize(
    ("labels", "whose"),
    [
        (np.where(NOISY[:, 0] > 0, "good", "bad"), "'good'"),
        (np.where(NOISY[:, 0] > -1.6, "good", "bad"), "'bad'"),
        (np.select([NOISY[:, 0] > 2, NOISY[:, 0] < -2], ["high", "low"], "usual"), "rare classes"),
    ],
    ids=["even", "lopsided", "three"],
)
def test_precision_and_recall_name_their_class(tmp_path, labels, whose):
    file, model = written(tmp_path, columns_of(X, y=labels)), tmp_path / "model.glassnet"
    printed = run("fit", file, "--target", "y", "--preset", "fast", "--out", model).out
    for text in printed, run("evaluate", model, file).out, report_of(tmp_path, "evaluate", model, file).text:
        assert f"recall of {whose}" in text
    result = glassnet.evaluate(model, file)
    named = ["high", "low"] if whose == "rare classes" else [whose.strip("'")]
    recalls = [result.per_class[label]["recall"] for label in named]
    assert result.scores["recall"] == pytest.approx(np.mean(recalls))


def test_a_classifier_refuses_the_options_of_a_regression(species_model):
    for command, option in [
        (glassnet.evaluate, {"interval": 0.9}),
        (glassnet.predict, {"interval": 0.9}),
        (glassnet.predict, {"quantiles": np.array([0.1, 0.9])}),
        (glassnet.predict, {"std": True}),
    ]:
        with pytest.raises(GlassnetError, match=f"^`{next(iter(option))}` goes with regression"):
            command(species_model, PENGUINS, **option)


def test_a_polynomials_intervals_are_checked_if_it_has_them(tmp_path):
    table, y = pl.DataFrame(columns_of(X)), NOISY[:, 0]
    file = written(tmp_path, columns_of(X, y=y))
    model, exact = (glassnet.PolynomialRegressor(1).fit(table[:rows], y[:rows]) for rows in (300, 4))
    low, high = model.predict_interval(table, 0.9).T
    scores = run("evaluate", saved(tmp_path, model), file, "--json").data["scores"]
    assert scores["coverage"] == pytest.approx(np.mean((low <= y) & (y <= high)))
    assert "coverage" not in run("evaluate", saved(tmp_path, exact), file, "--json").data["scores"]
