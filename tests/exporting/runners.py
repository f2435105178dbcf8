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
from glassnet.exporting.interface import is_worded
from glassnet.persistence import describe

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]


def finished(name, *arguments, cwd=None):
    if not shutil.which(name) and not os.environ.get("CI"):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *arguments], capture_output=True, text=True, cwd=cwd, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


def tool(name, *arguments, cwd=None):
    return finished(name, *arguments, cwd=cwd).stdout


def cc(*arguments, cwd=None):
    return tool("cc", "-std=c99", *STRICT, *arguments, cwd=cwd)


def plain(values, dtype="float64"):
    """A column in the form that the manual asks for."""
    if values.dtype == pl.String:
        return values.to_numpy()
    if values.dtype in (pl.Date, pl.Datetime):
        values = values.dt.epoch("ms") / 1e3
    elif values.dtype == pl.Time:
        values = values.cast(pl.Int64) / 1e9
    return values.cast(pl.Float64).to_numpy().astype(dtype)


def onnx_session(model, folder, **options):
    [path] = glassnet.export(model, folder / "model.onnx", **options)["files"]
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path)


def run_onnx(model, X, folder, dtype="float64", interval=None):
    """Return the predictions and, for a classifier, the probabilities; or with `interval`, its ends."""
    session = onnx_session(model, folder, dtype=dtype, interval=interval)
    if isinstance(X, np.ndarray):
        return session.run(None, {"X": X.astype(dtype)})
    X = X.with_columns(pl.col(pl.String).fill_null(""))
    return session.run(None, {given.name: plain(X[given.name], dtype) for given in session.get_inputs()})


def c_results(model, X, folder, dtype="float64", interval=None):
    """Return each row's status, its outputs, and the library."""
    glassnet.export(model, folder / "model.c", dtype=dtype, interval=interval)
    cc("-O2", "-Wdouble-promotion", "-shared", "-fPIC", "model.c", "-o", "model.so", "-lm", cwd=folder)
    library, description = ctypes.CDLL(str(folder / "model.so")), describe(model)
    inputs = _c_inputs(library, description, X, dtype)
    width = len(description.class_labels) or description.check()
    outputs = np.zeros((3 if interval else 1, len(inputs), width), dtype)
    function = library.model_predict_interval if interval else library.model_predict
    calls = zip(inputs, *outputs, strict=True)
    statuses = [function(*given, *(part.ctypes for part in parts)) for given, *parts in calls]
    return np.array(statuses), outputs if interval else outputs[0], library


def _c_inputs(library, description, X, dtype):
    """Each row's arguments: its numbers, its texts, or both."""
    if isinstance(X, np.ndarray):
        return [[row.ctypes] for row in np.ascontiguousarray(X, dtype)]
    worded, parts = [column.name for column in description.columns if is_worded(column)], []
    if count := len(description.columns) - len(worded):
        names = strings(library, "model_columns", count)
        rows = np.column_stack([_c_column(library, at, X[name], dtype) for at, name in enumerate(names)])
        parts.append([row.ctypes for row in np.ascontiguousarray(rows, dtype)])
    if worded:
        texts = zip(*(X[name].cast(pl.Binary) for name in worded), strict=True)
        parts.append([(ctypes.c_char_p * len(worded))(*row) for row in texts])
    return list(zip(*parts, strict=True))


def run_c(model, X, folder, dtype="float64", interval=None):
    """As `run_onnx`."""
    (statuses, outputs, library), description = c_results(model, X, folder, dtype, interval), describe(model)
    if description.task == "classification":
        labels = dict(zip(map(str, description.classes), description.classes, strict=True))
        names = strings(library, "model_labels", outputs.shape[1])
        return [np.array([labels[names[status]] for status in statuses]), outputs]
    assert not statuses.any()
    if interval:
        return list(map(description.decide, outputs))
    return [description.decide(outputs), *[outputs] * (description.task == "multilabel")]


def strings(library, name, count):
    return [text.decode() for text in (ctypes.c_char_p * count).in_dll(library, name)]


def _c_column(library, place, values, dtype):
    if values.dtype != pl.String:
        return plain(values)
    library.model_category.restype = np.ctypeslib.as_ctypes_type(dtype)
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
