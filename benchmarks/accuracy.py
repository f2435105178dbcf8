"""Error and fit time on a folder of tables, beside CatBoost, LightGBM, skrub and scikit-learn's MLP, with defaults.

Each table is a CSV file with its target last. index.csv gives each one's `name` and `task`. A fifth of the
rows are held out for testing, five times over for tables under 2,500 rows. The error is the RMSE or, for
classes, the root of the Brier score.

If index.csv also gives each table's `kind`, they are field tables, with splits of their own: see `field.py`.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from statistics import geometric_mean, mean

import field
import numpy as np
import pandas as pd

import glassnet
from glassnet.tabular.sizing import PRESETS

OURS = {preset: {"preset": preset} for preset in PRESETS} | {"ensemble": {"distill": False}}


def new_model(name, X, is_classifier):
    categories = list(X.select_dtypes(exclude="number"))
    if name in OURS:
        kind = glassnet.TableClassifier if is_classifier else glassnet.TableRegressor
        return kind(random_state=0, **OURS[name]), X
    if name == "skrub":
        import skrub

        return skrub.tabular_pipeline("classifier" if is_classifier else "regressor"), X
    if name == "catboost":
        import catboost

        kind = catboost.CatBoostClassifier if is_classifier else catboost.CatBoostRegressor
        as_text = X.assign(
            **{column: X[column].astype(object).fillna("").astype(str) for column in categories}
        )
        return kind(verbose=0, cat_features=categories, allow_writing_files=False), as_text
    if name == "lightgbm":
        import lightgbm

        kind = lightgbm.LGBMClassifier if is_classifier else lightgbm.LGBMRegressor
        return kind(verbose=-1), X.astype(dict.fromkeys(categories, "category")).set_axis(
            range(X.shape[1]), axis=1
        )

    from sklearn import compose, neural_network, pipeline

    if is_classifier:
        return pipeline.make_pipeline(scaled(X), neural_network.MLPClassifier(random_state=0)), X
    from sklearn.preprocessing import StandardScaler

    mlp = compose.TransformedTargetRegressor(
        neural_network.MLPRegressor(random_state=0), transformer=StandardScaler()
    )
    return pipeline.make_pipeline(scaled(X), mlp), X


def scaled(X):
    """Imputing, standardising and one-hot encoding."""
    from sklearn import compose, impute, pipeline, preprocessing

    numbers = pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    one_hot = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return compose.make_column_transformer((numbers, list(X.select_dtypes("number"))), remainder=one_hot)


def tables(folder, only=()):
    for name, task in pd.read_csv(folder / "index.csv").sort_values("name")[["name", "task"]].to_numpy():
        if not only or name in only:
            frame = pd.read_csv(next(folder.glob(f"{name}.csv*")), keep_default_na=False, na_values=[""])
            y, is_classifier = frame.iloc[:, -1].to_numpy(), task == "classification"
            yield (
                name,
                frame.iloc[:, :-1],
                np.unique(y, return_inverse=True)[1] if is_classifier else y,
                is_classifier,
            )


def splits(rows, inner):
    """With `inner`, the first split's test rows are set aside, and its training rows are split again."""
    for seed in range((2 if inner else 5) if rows < 2500 else 1):
        order = np.random.RandomState(0 if inner else seed).permutation(rows)
        if inner:
            order = np.roll(order[rows // 5 :], seed * (rows - rows // 5) // 5)
        yield order[len(order) // 5 :], order[: len(order) // 5]


def measure(name, X, y, is_classifier, train, test):
    model, X = new_model(name, X, is_classifier)
    started = time.perf_counter()
    model.fit(X.iloc[train], y[train])
    result = {"seconds": time.perf_counter() - started}
    if is_classifier:
        probabilities = np.zeros((len(test), y.max() + 1))
        probabilities[:, model.classes_.astype(int)] = model.predict_proba(X.iloc[test])
        result["error"] = np.sqrt(
            np.mean(np.sum((probabilities - np.eye(y.max() + 1)[y[test]]) ** 2, axis=1))
        )
        result["overconfidence"] = np.mean(
            probabilities.max(axis=1) - (probabilities.argmax(axis=1) == y[test])
        )
    else:
        result["error"] = np.sqrt(np.mean((model.predict(X.iloc[test]) - y[test]) ** 2))
    if name in OURS:
        scores, result["networks"] = model.held_out_scores_, model.n_members_
        result["estimate"] = np.sqrt(scores["brier"]) if is_classifier else scores["rmse"]
        if not is_classifier:
            low, high = model.predict_interval(X.iloc[test], 0.9).T
            result["coverage"] = np.mean((low <= y[test]) & (y[test] <= high))
    return result


def report(results, models):
    first, ours = models[0], next((name for name in models if name == "default"), None)
    header = ["Table", f"{first} error", *models[1:]] + [
        "Estimate ÷ test",
        "90% covers",
        "Overconfidence",
    ] * bool(ours)
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for table, by_model in results.items():
        base = by_model[first]["error"]
        cells = [
            f"{base:.4g}" if base < 1e4 else f"{base:,.0f}",
            *(f"{by_model[name]['error'] / base:.3f}" for name in models[1:]),
        ]
        if ours:
            own = by_model[ours]
            cells += [
                f"{own['estimate'] / own['error']:.2f}",
                f"{own['coverage']:.1%}" if "coverage" in own else "",
            ]
            cells += [f"{own['overconfidence']:+.1%}" if "overconfidence" in own else ""]
        print(f"| {table} | {' | '.join(cells)} |")
    print(
        f"\n| Model | Error ÷ {first} | Tables won | Worst | Fit time ÷ {first} | Typical fit "
        f"|\n{'|---' * 6}|"
    )
    for name in models:
        errors, times = (
            [by[name][key] / by[first][key] for by in results.values()] for key in ("error", "seconds")
        )
        typical = geometric_mean(by[name]["seconds"] for by in results.values())
        won = f"{sum(error < 1 for error in errors)} of {len(errors)}"
        print(
            f"| {name} | {geometric_mean(errors):.3f} | {won} | {max(errors):.2f} | "
            f"{geometric_mean(times):.2f} | {typical:.2f} s |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    everything = ["catboost", "lightgbm", "skrub", "sklearn", *OURS]
    parser.add_argument(
        "--models", nargs="+", default=everything, choices=everything, help="the first is the yardstick"
    )
    parser.add_argument("--tables", nargs="*", default=())
    parser.add_argument(
        "--inner", action="store_true", help="never touch the first test rows; for choosing a recipe"
    )
    parser.add_argument("--keep", type=Path, help="a JSON file of results, to add to and to go on from")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    glassnet.TableRegressor("fast").fit(np.eye(9), np.arange(9.0))  # Compiling is not timed.
    if "kind" in pd.read_csv(given.folder / "index.csv"):
        for name in given.models:
            if name in OURS:
                field.report(given.folder, given.tables, OURS[name])
            elif name in field.MORE_PEERS:
                field.report_peer(given.folder, given.tables, name)
        return
    kept = json.loads(given.keep.read_text()) if given.keep and given.keep.exists() else {}
    results = {}
    for table, X, y, is_classifier in tables(given.folder, given.tables):
        results[table] = by_model = kept.setdefault(table, {})
        for name in (name for name in given.models if name not in by_model):
            runs = [measure(name, X, y, is_classifier, *split) for split in splits(len(X), given.inner)]
            by_model[name] = {key: mean(float(run[key]) for run in runs) for key in runs[0]}
            if given.keep:
                given.keep.write_text(json.dumps(kept, indent=1))
    report(results, given.models)


if __name__ == "__main__":
    main()
