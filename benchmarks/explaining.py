"""How near `explain` comes to exact Shapley values, and its time beside CatBoost's own SHAP values.

    python benchmarks/explaining.py FOLDER [--only NAME ...] [--rows 5000]

The folder is as for `accuracy.py`. Each table gets one more column, of noise. On tables of up to ten columns of
their own, the exact values come from every coalition, against real training rows. "Own" is the correlation with
them under the model's reference, and "given" with those rows as the background. "Noise" is that column's share of
the importance. The times are for 1,000 rows, and the best of three turns each.
"""

import argparse
import time
import warnings
from math import comb
from pathlib import Path

import catboost
import numpy as np
import pandas as pd
from accuracy import new_model

MOST_COLUMNS, EXACT_ROWS, BACKGROUND_ROWS, TIMED_ROWS = 10, 30, 200, 1000


def exact_values(model, rows, background):
    """(rows, columns, outputs), by Shapley's formula."""
    fitted, (rows, background) = model._model, map(model._predictor.encoder.encode, (rows, background))
    width = len(fitted.columns)
    worth = []
    for coalition in range(1 << width):
        mixed = np.tile(background, (len(rows), 1, 1))
        slots = [slot for column in range(width) if coalition >> column & 1 for slot in fitted.slots[column]]
        mixed[..., slots] = rows[:, None, slots]
        outputs = fitted.outputs(mixed.reshape(-1, mixed.shape[2]))
        worth.append(outputs.reshape(*mixed.shape[:2], -1).mean(axis=1))
    values = np.zeros((len(rows), width, worth[0].shape[1]))
    for column in range(width):
        for others in (coalition for coalition in range(1 << width) if not coalition >> column & 1):
            weight = 1 / (width * comb(width - 1, others.bit_count()))
            values[:, column] += weight * (worth[others | 1 << column] - worth[others])
    return values


def correlations(model, X, test):
    rows, background = test[:EXACT_ROWS], X[:BACKGROUND_ROWS]
    exact, used = exact_values(model, rows, background), ~X.columns.isin(model.left_out_)
    for given in None, background:
        values = np.atleast_3d(model.explain(rows, given).values[:, used])
        yield np.corrcoef(values.ravel(), exact[..., -values.shape[2] :].ravel())[0, 1]


def seconds(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def measure(table, is_classifier, most_rows):
    table = table.sample(frac=1, random_state=0)[:most_rows]
    y, X = (
        table.iloc[:, -1],
        table.iloc[:, :-1].assign(noise=np.random.default_rng(0).normal(size=len(table))),
    )
    cut = len(X) * 4 // 5
    timed = np.resize(np.arange(cut, len(X)), TIMED_ROWS)
    model = new_model("default", X, is_classifier)[0].fit(X[:cut], y[:cut])
    peer, for_peer = new_model("catboost", X, is_classifier)
    peer.fit(for_peer[:cut], y[:cut])
    pool = catboost.Pool(for_peer.iloc[timed], cat_features=peer.get_cat_feature_indices())
    works = lambda: model.explain(X.iloc[timed]), lambda: peer.get_feature_importance(pool, type="ShapValues")
    ours, theirs = np.min([list(map(seconds, works)) for _ in range(3)], axis=0)
    own, given = correlations(model, X[:cut], X[cut:]) if X.shape[1] <= MOST_COLUMNS + 1 else (np.nan, np.nan)
    return (
        f"{X.shape[1]:7} {model.n_members_:8} {own:7.4f} {given:7.4f} {model.feature_importances_[-1]:7.2%} "
        f"{ours:8.2f} s {theirs:7.2f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", help="the names of some tables")
    parser.add_argument("--rows", type=int, default=5000, help="the most rows to take of a table")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'':20} columns networks     own   given   noise   glassnet  CatBoost")
    for name, task in pd.read_csv(options.folder / "index.csv")[["name", "task"]].to_numpy():
        if not options.only or name in options.only:
            table = pd.read_csv(next(options.folder.glob(f"{name}.csv*")))
            print(f"{name:20}", measure(table, task == "classification", options.rows), flush=True)


if __name__ == "__main__":
    main()
