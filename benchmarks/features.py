"""Every feature through the interface that users call, beside its fastest peer. Give words to choose rows by."""

import os

for variable in "OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE":  # They would hold back the peers' BLAS.
    os.environ.pop(variable, None)

import argparse
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import onnxruntime
import peers
import polars as pl
import scipy.sparse
from accuracy import scaled, splits, tables
from sklearn import clone, neural_network

import glassnet
from glassnet.lessons import product
from glassnet.lessons.page import SEED
from glassnet.text import count as counted

PENGUINS = Path(__file__).parents[1] / "examples" / "penguins.csv"
FOLDER = tempfile.TemporaryDirectory()
RANDOM = np.random.default_rng(0)


def seconds(function):
    """The best of three timings, each long enough to trust. Peers' idle threads spin for a while, so wait first."""
    time.sleep(0.2)
    once = timeit.timeit(function, number=1)
    if once > 3 and (again := timeit.timeit(function, number=1)) > 3:
        return min(once, again)
    calls = int(0.1 / timeit.timeit(function, number=1)) + 1
    return min(timeit.repeat(function, number=calls, repeat=3)) / calls


def readable(seconds):
    factor, unit = (1e6, "µs") if seconds < 1e-3 else (1e3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds * factor:.3g} {unit}"


@cache
def numbers(rows, columns, dtype="float64"):
    X = RANDOM.standard_normal((rows, columns), dtype)
    return X, np.abs(np.tanh(X[:, 0] * X[:, 1]))


def both(kind="MLPRegressor", **settings):
    return [
        getattr(library, kind)(**{"random_state": 0, "tol": 0.0} | settings)
        for library in (glassnet, neural_network)
    ]


def against_scikit_learn(models, method, *arguments):
    ours, theirs = (partial(getattr(model, method), *arguments) for model in models)
    return ours, "scikit-learn", theirs


def fits(X, y, ours_only=None, **settings):
    ours, theirs = both(**{"max_iter": 10, "hidden_layer_sizes": (70, 30)} | settings)
    return against_scikit_learn([ours.set_params(**ours_only or {}), theirs], "fit", X, y)


def calls(method, rows, dtype="float64", form=lambda X: X):
    X, y = numbers(max(rows, 200), 20, dtype)
    labels = (3 * y).astype(int)
    models = [model.fit(form(X[:200]), labels[:200]) for model in both("MLPClassifier", max_iter=2)]
    arguments = (form(X[:rows]), labels[:rows]) if method == "partial_fit" else (form(X[:rows]),)
    return against_scikit_learn(models, method, *arguments)


def against_onnxruntime(hidden, columns, rows):
    """A graph of bare Gemm and Relu nodes, which is the least that onnxruntime could be asked to do."""
    from onnx import TensorProto, helper, numpy_helper

    X, y = numbers(rows, columns, "float32")
    model = glassnet.MLPRegressor(hidden_layer_sizes=hidden, max_iter=1).fit(X[:200], y[:200])
    nodes, constants = [], []
    for n, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        constants += [numpy_helper.from_array(weights, f"w{n}"), numpy_helper.from_array(biases, f"b{n}")]
        nodes += [
            helper.make_node("Gemm", [f"a{n}", f"w{n}", f"b{n}"], [f"z{n}"]),
            helper.make_node("Relu", [f"z{n}"], [f"a{n + 1}"]),
        ]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None])] for name in ("a0", f"z{n}")
    ]
    graph = helper.make_model(
        helper.make_graph(nodes[:-1], "mlp", *ends, constants),
        ir_version=9,
        opset_imports=[helper.make_opsetid("", 17)],
    )
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    return partial(model.predict, X), "onnxruntime", partial(session.run, None, {"a0": X})


def sparse(method):
    X = scipy.sparse.random_array((4000, 30_000), density=2e-3, format="csr", rng=0)
    y = RANDOM.integers(10, size=4000)
    models = [model.fit(X[:400], y[:400]) for model in both("MLPClassifier", max_iter=1)]
    arguments = (X, y) if method == "fit" else (X,)
    return against_scikit_learn(models, method, *arguments)


@cache
def table(rows, has_text):
    """20 columns: 14 of numbers and 6 of categories, or 5 and one of twelve-word texts."""
    X, y = numbers(rows, 14)
    levels = np.array([f"level {number}" for number in range(12)])
    frame = pl.DataFrame(X).with_columns(
        **{f"kind {n}": levels[RANDOM.integers(12, size=rows)] for n in range(6 - has_text)}
    )
    if not has_text:
        return frame, y
    letters = np.random.default_rng(0).choice(list("abcdefghilmnoprstu"), (500, 5))
    words, chosen = np.array(list(map("".join, letters))), RANDOM.integers(500, size=(rows, 12))
    texts = pl.Series(map(" ".join, words[chosen].tolist()))
    return frame.with_columns(text=texts), y + (chosen < 25).sum(axis=1)


@cache
def table_models(has_text):
    """Ours is one distilled network. A kept ensemble costs about as much again for each member."""
    import catboost

    X, y = table(3000, has_text)
    boosted = catboost.CatBoostRegressor(
        verbose=0,
        cat_features=X.columns[14 : 20 - has_text],
        text_features=["text"] if has_text else None,
        allow_writing_files=False,
    )
    return glassnet.TableRegressor(distill=True, random_state=0).fit(X, y), boosted.fit(X.to_pandas(), y)


def table_predicts(rows, form, has_text=False):
    """CatBoost takes no dict, so it gets one row as a list of values, and more rows from pandas."""
    X, (ours, theirs) = table(max(rows, 3000), has_text)[0][:rows], table_models(has_text)
    as_dict = X.row(0, named=True) if rows == 1 else {values.name: values.to_numpy() for values in X}
    given = {"dict": as_dict, "Polars": X, "pandas": X.to_pandas()}[form]
    peers_form = list(X.row(0)) if (rows, form) == (1, "dict") else X.to_pandas()
    return partial(ours.predict, given), "CatBoost", partial(theirs.predict, peers_form)


def table_file(action, has_text=False):
    (ours, theirs), path = table_models(has_text), Path(FOLDER.name, "model")
    save = partial(glassnet.save, ours, path), "CatBoost", partial(theirs.save_model, f"{path}.cbm")
    save[0](), save[2]()
    if action == "load":
        return partial(glassnet.load, path), "CatBoost", lambda: type(theirs)().load_model(f"{path}.cbm")
    return save if action == "save" else (partial(glassnet.export, ours, f"{path}.{action}"),)


def product_lesson():
    X, y = (np.tile(part, (10, 1)[: part.ndim]) for part in product.rows(SEED)[:2])
    by_jax = peers.jax(peers.Case("product", (2, 8, 8, 1), 1, "tanh", "sgd"), X, y)
    ours = partial(
        glassnet.train,
        glassnet.Network((2, 8, 8, 1), "tanh", dtype="float64", **product.start((2, 8, 8, 1), SEED)),
        X[:352],
        y[:352],
        glassnet.SGD(0.01),
        2000,
        1,
        shuffle=False,
    )
    return ours, "JAX", partial(by_jax, 200)


def default_fits(folder):
    """A whole default fit on each table, scaled, in float64."""
    ratios, gaps = [], []
    for _, X, y, is_classifier in tables(folder):
        X, y = scaled(X).fit_transform(X), y if is_classifier else (y - y.mean()) / y.std()
        train, test = next(splits(len(X), inner=False))
        models = both("MLPClassifier" if is_classifier else "MLPRegressor", tol=1e-4)
        clone(models[0]).set_params(max_iter=1).fit(X[train], y[train])
        ours, theirs = (timeit.timeit(partial(model.fit, X[train], y[train]), number=1) for model in models)
        ratios.append(theirs / ours)
        gaps.append(abs(models[0].score(X[test], y[test]) - models[1].score(X[test], y[test])))
        time.sleep(0.2)
    print(
        f"Default fits are {geometric_mean(ratios):.1f}x scikit-learn's speed, and at least {min(ratios):.1f}x."
    )
    print(f"Test scores differ by {np.median(gaps):.1g} at the median, and by {max(gaps):.1g} at most.")


def polynomial(method, rows):
    X, y = numbers(rows, 2)
    X, x = X[:, :1], X[:, 0]
    ours, fit = glassnet.PolynomialRegressor(9), partial(np.polynomial.Polynomial.fit, x, y, 9)
    if method == "fit":
        return partial(ours.fit, X, y), "NumPy", fit
    theirs = fit() if method == "predict" else fit().deriv()
    return partial(getattr(ours.fit(X, y), method), X), "NumPy", partial(theirs, x)


def command(*words):
    model = Path(FOLDER.name, "penguins.glassnet")
    words = [
        sys.executable,
        "-m",
        "glassnet",
        *(word.format(csv=PENGUINS, model=model, folder=FOLDER.name) for word in words),
    ]
    return (partial(subprocess.run, words, check=True, capture_output=True),)


def rows():
    medium, as_pandas = numbers(10_000, 30), lambda X: pl.DataFrame(X).to_pandas()
    yield "fit 150 rows, 200 epochs", lambda: fits(*numbers(150, 4), max_iter=200, hidden_layer_sizes=100)
    for settings in (
        {},
        {"solver": "sgd"},
        {"solver": "lbfgs"},
        {"activation": "tanh"},
        {"activation": "logistic"},
        {"loss": "poisson"},
        {"early_stopping": True},
    ):
        yield (
            f"fit 10,000 rows{''.join(f', {key}={value}' for key, value in settings.items())}",
            partial(fits, *medium, **settings),
        )
    for ours in (
        {"activation": "gelu"},
        {"dropout": 0.2},
        {"loss": "huber"},
        {"scale": True},
        {"clip_norm": 1.0},
    ):
        yield (
            "fit 10,000 rows, {}={} (peer without it)".format(*next(iter(ours.items()))),
            partial(fits, *medium, ours),
        )
    yield "fit 10,000 rows, float32", lambda: fits(*numbers(10_000, 30, "float32"))
    yield "fit 10,000 rows, pandas", lambda: fits(as_pandas(medium[0]), medium[1])
    yield "fit 10,000 rows, Polars", lambda: fits(pl.DataFrame(medium[0]), medium[1])
    yield "fit sparse, 30,000 columns", partial(sparse, "fit")
    for count in 1, 32:
        yield f"partial_fit {counted(count, 'row')}", partial(calls, "partial_fit", count)
    for count in 1, 1000, 1_000_000:
        yield f"predict {counted(count, 'row')}", partial(calls, "predict", count)
    yield "predict 1,000,000 rows, float32", partial(calls, "predict", 1_000_000, "float32")
    yield "predict 1 row, pandas", partial(calls, "predict", 1, form=as_pandas)
    yield "predict sparse, 30,000 columns", partial(sparse, "predict")
    yield "predict 1,000,000 rows, 20-100-1, float32", partial(against_onnxruntime, (100,), 20, 1_000_000)
    yield "predict 100,000 rows, 54-256-256-1, float32", partial(against_onnxruntime, (256, 256), 54, 100_000)
    for has_text in False, True:
        name = "text table" if has_text else "table"
        for count in 1, 100, 300_000:
            for form in "dict", "Polars", "pandas":
                yield (
                    f"{name} predict {counted(count, 'row')}, {form}",
                    partial(table_predicts, count, form, has_text),
                )
        for action in "save", "load", *["onnx"] * (not has_text), "c":
            yield (
                f"{name} {'export to ' * (action in ('onnx', 'c'))}{action}",
                partial(table_file, action, has_text),
            )
    yield "the product lesson's 704,000 updates", product_lesson
    for method in "fit", "predict", "jacobian":
        for count in 100, 1_000_000:
            yield f"polynomial of degree 9, {method} {count:,} rows", partial(polynomial, method, count)
    yield "`glassnet --help`", partial(command, "--help")
    yield (
        "`glassnet fit`, penguins",
        partial(command, "fit", "{csv}", "--target", "species", "--out", "{model}"),
    )
    yield "`glassnet predict`, penguins", partial(command, "predict", "{model}", "{csv}")
    yield (
        "`glassnet evaluate --report`, penguins",
        partial(command, "evaluate", "{model}", "{csv}", "--report", "{folder}/report.html"),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument(
        "--tables", type=Path, help="instead, time default fits on a folder as for accuracy.py"
    )
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    if given.tables:
        default_fits(given.tables)
        return
    print("| Task | glassnet | Peer | Its time | Ratio |\n|---|---|---|---|---|")
    for name, prepare in rows():
        if not given.words or any(word in name for word in given.words):
            ours, *peer = prepare()
            mine, theirs = seconds(ours), seconds(peer[1]) if peer else None
            comparison = f"{peer[0]} | {readable(theirs)} | {theirs / mine:.1f}x" if peer else "| |"
            print(f"| {name} | {readable(mine)} | {comparison} |", flush=True)


if __name__ == "__main__":
    main()
