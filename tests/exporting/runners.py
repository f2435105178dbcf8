"""Running exported models as their users would: in onnxruntime, and through the C compiler."""

import ctypes
import os
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest

import glassnet
from glassnet.persistence import describe

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def tool(name, *arguments, cwd=None):
    if not shutil.which(name) and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *arguments], capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cc(*arguments, cwd=None):
    return tool("cc", "-std=c99", *STRICT, *arguments, cwd=cwd)


def plain(values):
    """A column in the form that the manual asks for."""
    if values.dtype == pl.String:
        return values.to_numpy()
    if values.dtype in (pl.Date, pl.Datetime):
        values = values.dt.epoch("ms") / 1e3
    elif values.dtype == pl.Time:
        values = values.cast(pl.Int64) / 1e9
    return values.cast(pl.Float64).to_numpy()


def onnx_session(model, folder):
    [path] = glassnet.export(model, folder / "model.onnx")["files"]
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path)


def run_onnx(model, X, folder):
    """Return the predictions and, for a classifier, the probabilities."""
    session = onnx_session(model, folder)
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X.astype(float)})
    X = X.with_columns(pl.col(pl.String).fill_null(""))
    return session.run(None, {given.name: plain(X[given.name]) for given in session.get_inputs()})


def c_results(model, X, folder):
    """Return each row's status, its outputs, and the library."""
    glassnet.export(model, folder / "model.c")
    cc("-O2", "-shared", "-fPIC", "model.c", "-o", "model.so", "-lm", cwd=folder)
    library, description = ctypes.CDLL(str(folder / "model.so")), describe(model)
    if not isinstance(X, np.ndarray):
        names = strings(library, "model_columns", len(description.columns))
        X = np.column_stack([_c_column(library, place, X[name]) for place, name in enumerate(names)])
    width = len(description.class_labels) or description.check()
    X, outputs = np.ascontiguousarray(X, float), np.zeros((len(X), width))
    statuses = [library.model_predict(row.ctypes, out.ctypes) for row, out in zip(X, outputs, strict=True)]
    return np.array(statuses), outputs, library


def run_c(model, X, folder):
    """As `run_onnx`."""
    (statuses, outputs, library), description = c_results(model, X, folder), describe(model)
    if description.task == "classification":
        labels = dict(zip(map(str, description.classes), description.classes, strict=True))
        names = strings(library, "model_labels", outputs.shape[1])
        return [np.array([labels[names[status]] for status in statuses]), outputs]
    assert not statuses.any()
    return [description.decide(outputs), *[outputs] * (description.task == "multilabel")]


def strings(library, name, count):
    return [text.decode() for text in (ctypes.c_char_p * count).in_dll(library, name)]


def _c_column(library, place, values):
    if values.dtype != pl.String:
        return plain(values)
    library.model_category.restype = ctypes.c_double
    return [library.model_category(place, None if text is None else text.encode()) for text in values]


def disagreement(model, X, results):
    """The largest difference from glassnet's own answers, over their spread. Labels must match, ties aside."""
    expected, actual = model.predict(X), results[0]
    assert actual.shape == expected.shape
    if len(results) == 2:
        is_wrong = (actual != expected).reshape(len(actual), -1).any(axis=1)
        expected, actual = model.predict_proba(X), results[1]
        assert actual.shape == expected.shape
        assert np.all(np.diff(np.sort(expected[is_wrong]))[:, -1] < 1e-6)
    assert np.all(expected.std(axis=0) > 0)
    return np.max(np.abs(actual - expected) / expected.std(axis=0, dtype=float))
