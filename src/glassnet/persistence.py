"""`save` and `load`: between users' model objects and the model file."""

import os
from typing import Any

import numpy as np

import glassnet
from glassnet.errors import GlassnetError
from glassnet.model.fitted import FittedModel, Task, numbered_columns
from glassnet.model.operations import Dense
from glassnet.network import Network
from glassnet.storage.model_file import MALFORMED, damaged, read_model, write_model


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator or a Network to one file. An earlier file there stays whole if this fails."""
    write_model(describe(model), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the estimator or Network that was saved. Raise ModelFileError for any other file."""
    model = read_model(path)
    try:
        if model.estimator == "Network":
            return model.find(Dense).network
        return getattr(glassnet, model.estimator)._from_description(model)
    except MALFORMED as error:
        raise damaged(path, error) from None


def export(model: Any, path: str | os.PathLike[str]) -> dict[str, Any]:
    """Write a model as ONNX or as C, by the suffix of `path`. Return the files written and the memory needed."""
    from glassnet.exporting import export_model

    return export_model(describe(model), path)


def describe(model: Any) -> FittedModel:
    if isinstance(model, Network):
        outputs = model.sizes[-1]
        task: Task = "classification" if model.is_classifier else "regression"
        if model.output_activation == "logistic" and outputs > 1:
            task = "multilabel"
        classes = np.arange(max(outputs, 2)) if model.is_classifier else None
        return FittedModel(
            "Network", task, numbered_columns(model.sizes[0]), (Dense(model),), classes=classes
        )
    if not hasattr(model, "_describe"):
        raise GlassnetError(f"Expected a glassnet estimator or Network, but got {type(model).__name__}.")
    return model._describe()
