"""Whether predictions, scores and intervals hold on awkward tables, with no hints. `accuracy.py` runs this.

Each table has a column `fold` first, and its target last. Each fold from 0 up is tested in turn, and the errors are
pooled. peers.csv has the errors of predicting the mean and of three peers on the same splits.
"""

import time
from statistics import geometric_mean, mean

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

import glassnet

PEERS = "catboost", "skrub_trees", "skrub_linear"
MORE_PEERS = "lightgbm", "sklearn"  # These are run here, on skrub's features.


def score_that_applies(model, X_train, X_test, time_column):
    """That on later rows, or on new values of a column if most test rows have those, or else the usual one."""
    for name, scores in model.scores_on_new_.items():
        is_date = name == time_column or "date" in name.lower()
        if name == time_column or (not is_date and X_test[name].isin(X_train[name]).mean() < 0.5):
            return scores
    return model.held_out_scores_


def measure(frame, is_classifier, time_column, settings):
    X, y, folds = frame.iloc[:, 1:-1], frame.iloc[:, -1], frame["fold"]
    squares, printed, inside, impossible, totals, seconds = [], [], [], 0, np.zeros(2), 0.0
    for fold in sorted(set(folds) - {-1}):
        train, test = folds != fold, folds == fold
        started = time.perf_counter()
        kind = glassnet.TableClassifier if is_classifier else glassnet.TableRegressor
        model = kind(random_state=0, **settings).fit(X[train], y[train])
        seconds += time.perf_counter() - started
        scores, truth = score_that_applies(model, X[train], X[test], time_column), y[test].to_numpy()
        printed += [scores["brier"] if is_classifier else scores["rmse"] ** 2] * len(truth)
        if is_classifier:
            squares += list(
                ((model.predict_proba(X[test]) - (truth[:, None] == model.classes_)) ** 2).sum(axis=1)
            )
            continue
        predicted, (low, high) = model.predict(X[test]), model.predict_interval(X[test], 0.9).T
        squares += list((predicted - truth) ** 2)
        inside += list((low <= truth) & (truth <= high))
        impossible += int(np.sum(np.minimum(low, predicted) < 0)) * (y[train].min() >= 0)
        totals += predicted.sum(), truth.sum()
    return {
        "error": np.sqrt(np.mean(squares)),
        "printed": np.sqrt(np.mean(printed)),
        "coverage": np.mean(inside) if inside else None,
        "impossible": impossible,
        "total": totals[0] / totals[1] if inside and y.min() >= 0 else None,
        "seconds": seconds,
        "networks": model.n_members_,
    }


def new_peer(name, is_classifier):
    import lightgbm
    import skrub
    from sklearn import compose, neural_network, preprocessing

    if name == "lightgbm":
        trees = (lightgbm.LGBMClassifier if is_classifier else lightgbm.LGBMRegressor)(verbose=-1)
        as_array = preprocessing.FunctionTransformer(np.asarray)  # LightGBM refuses many column names.
        return make_pipeline(skrub.TableVectorizer(), as_array, trees)
    if is_classifier:
        return skrub.tabular_pipeline(neural_network.MLPClassifier(random_state=0))
    mlp = skrub.tabular_pipeline(neural_network.MLPRegressor(random_state=0))
    return compose.TransformedTargetRegressor(mlp, transformer=preprocessing.StandardScaler())


def report_peer(folder, only, name):
    peers, ratios = (
        pd.read_csv(folder / "peers.csv").pivot(index="table", columns="model", values="error"),
        [],
    )
    for table in pd.read_csv(folder / "index.csv").itertuples():
        if only and table.name not in only:
            continue
        frame, squares = pd.read_csv(folder / f"{table.name}.csv.gz"), []
        X, y, folds = frame.iloc[:, 1:-1], frame.iloc[:, -1].to_numpy(), frame["fold"].to_numpy()
        for test in (folds == fold for fold in sorted(set(folds) - {-1})):
            model = new_peer(name, table.task == "classification").fit(X[~test], y[~test])
            if table.task == "classification":
                squares += list(
                    ((model.predict_proba(X[test]) - (y[test, None] == model.classes_)) ** 2).sum(axis=1)
                )
            else:
                squares += list((model.predict(X[test]) - y[test]) ** 2)
        ratios.append(np.sqrt(np.mean(squares)) / peers.loc[table.name, list(PEERS)].min())
        print(f"| {name} | {table.name} | {table.kind} | {ratios[-1]:.3f} |", flush=True)
    print(f"\n{name}'s error ÷ the best peer's: {geometric_mean(ratios):.3f}.")


def report(folder, only, settings):
    peers = pd.read_csv(folder / "peers.csv").pivot(index="table", columns="model", values="error")
    header = (
        "Table",
        "Kind",
        "Error",
        "÷ best peer",
        "÷ the mean",
        "Printed ÷ test",
        "90% covers",
        "Total ÷ actual",
    )
    print(f"| {' | '.join(header)} | Networks | Impossible | Fit |\n{'|---' * (len(header) + 3)}|")
    ratios, coverages = {}, []
    for table in pd.read_csv(folder / "index.csv").itertuples():
        if only and table.name not in only:
            continue
        frame = pd.read_csv(folder / f"{table.name}.csv.gz")
        own, theirs = (
            measure(frame, table.task == "classification", table.time_column, settings),
            peers.loc[table.name],
        )
        ratios.setdefault(table.kind, []).append(ratio := own["error"] / theirs[list(PEERS)].min())
        coverages += [] if own["coverage"] is None else [own["coverage"]]
        cells = [
            f"{own['error']:.4g}" if own["error"] < 1e4 else f"{own['error']:,.0f}",
            f"{ratio:.3f}",
            f"{own['error'] / theirs['mean']:.3f}",
            f"{own['printed'] / own['error']:.2f}",
            "" if own["coverage"] is None else f"{own['coverage']:.1%}",
            "" if own["total"] is None else f"{own['total']:.2f}",
        ]
        cells += [str(own["networks"]), str(own["impossible"]), f"{own['seconds']:.1f} s"]
        print(f"| {table.name} | {table.kind} | {' | '.join(cells)} |", flush=True)
    by_kind = ", ".join(f"{kind} {geometric_mean(values):.3f}" for kind, values in ratios.items())
    overall = geometric_mean(ratio for values in ratios.values() for ratio in values)
    print(
        f"\nError ÷ the best peer's: {overall:.3f} ({by_kind}). Mean coverage: {mean(coverages or [0]):.1%}."
    )
