"""`save` and `load`: between users' model objects and the model file."""

import os
from typing import Any, TypeAlias

import numpy as np

import glassnet
from glassnet.errors import GlassnetError
from glassnet.model.columns import Column, numbered_names
from glassnet.model.fitted import FittedModel, Task
from glassnet.model.operations import Dense
from glassnet.network import Network
from glassnet.storage.model_file import MALFORMED, damaged, read_model, write_model

Location = str | os.PathLike[str]
Model: TypeAlias = """(
    Network | glassnet.MLPClassifier | glassnet.MLPRegressor | glassnet.PolynomialRegressor
    | glassnet.TableClassifier | glassnet.TableRegressor
)"""


def save(model: Model, path: Location) -> None:
    """Write a model to one file. An earlier file there stays whole if this fails.

    Parameters
    ----------
    model : a fitted estimator, or a Network
    path : str or path

    Examples
    --------
    >>> import glassnet
    >>> glassnet.save(glassnet.Network([2, 3, 1]), "net.glassnet")
    """
    write_model(describe(model), path)


def load(path: Location) -> Model:
    """Read a model file. It runs no code. Any other file raises ModelFileError.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    The kind of estimator, or the Network, that was saved.

    Examples
    --------
    >>> import glassnet
    >>> glassnet.save(glassnet.Network([2, 3, 1]), "net.glassnet")
    >>> glassnet.load("net.glassnet").sizes
    (2, 3, 1)
    """
    model = read_model(path)
    try:
        return as_object(model)
    except MALFORMED as error:
        raise damaged(path, error) from None


def export(
    model: "Model | Location", path: Location, *, dtype: Any = "float64", interval: float | None = None
) -> dict[str, Any]:
    """Write a model, with its preprocessing, as ONNX or as C.

    Parameters
    ----------
    model : a fitted estimator, a Network, or the path of a model file
    path : str or path
        It ends in .onnx, or in .c, which gets a .h beside it.
    dtype : {"float64", "float32"}
        That of the inputs and outputs. "float32" uses nothing wider anywhere, and refuses a model that
        needs more digits.
    interval : float, optional
        For a table regressor or a polynomial: also export its prediction intervals, with this coverage.

    Returns
    -------
    dict
        The "files" written. For C, also the "prefix" of its names, the "flash_bytes" and "ram_bytes"
        that hold on any of the "devices", and each one's own. For float32, also the "rounding_error": the
        largest change in a prediction that it was seen to make, as a share of the predictions' range.

    Examples
    --------
    >>> import glassnet
    >>> glassnet.export(glassnet.Network([2, 3, 1]), "net.c")["files"]
    ['net.c', 'net.h']
    """
    from glassnet.exporting import export_model

    return export_model(describe(model), path, dtype, interval)


def as_object(model: FittedModel) -> Model:
    """The estimator or Network that a description stands for."""
    if model.family == "network":
        return model.find(Dense).network
    return getattr(glassnet, model.class_name)._from_description(model)


def describe(model: Any) -> FittedModel:
    """Take a fitted estimator, a Network, or the path of a model file."""
    if isinstance(model, str | os.PathLike):
        return read_model(model)
    if isinstance(model, Network):
        outputs = model.sizes[-1]
        task: Task = "classification" if model.is_classifier else "regression"
        if model.is_classifier and model.output_activation == "logistic" and outputs > 1:
            task = "multilabel"
        classes = np.arange(max(outputs, 2)) if model.is_classifier else None
        columns = tuple(map(Column, numbered_names(model.sizes[0])))
        return FittedModel("network", task, columns, (Dense(model),), classes=classes)
    if not hasattr(model, "_describe"):
        raise GlassnetError(f"Expected a glassnet estimator or Network, but got {type(model).__name__}.")
    return model._describe()
