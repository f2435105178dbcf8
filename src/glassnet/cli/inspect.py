"""glassnet inspect"""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import glassnet
from glassnet.cli.console import answer, count, table
from glassnet.cli.summaries import scores_text, task_line
from glassnet.errors import GlassnetError, listing
from glassnet.evaluation.description import count_weights, known_values, learning_curves, network_lines
from glassnet.evaluation.outcomes import class_labels
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Chebyshev, Dense, Ensemble, OneHot, Rescale, Standardise, Trend
from glassnet.storage.model_file import read_model
from glassnet.text import number, printable

_MOST_COLUMNS = 60
_STEPS: dict[type, str] = {
    OneHot: "one-hot encode categories and fill gaps",
    Standardise: "scale the inputs",
    Chebyshev: "expand into Chebyshev polynomials",
    Dense: "run the network",
    Ensemble: "embed each column and average the networks",
    Rescale: "scale back to the target's units",
    Trend: "continue trends past the training range",
}


def run(given: Namespace) -> None:
    model = read_model(given.model)
    networks = model.networks()
    if given.member >= len(networks):
        raise GlassnetError(
            f"There is no member {given.member}: the model has {count(len(networks), 'network')}, numbered from 0."
        )
    data = _as_data(model)
    blocks = [
        f"{model.estimator}: {task_line(model.targets, model.classes, model.task)}",
        *_as_text(model, data),
    ]
    if given.neurons:
        network = networks[given.member]
        data["neurons"] = [
            {"weights": weights.T, "biases": biases}
            for weights, biases in zip(network.weights, network.biases, strict=True)
        ]
        whose = f" of member {given.member}" * (len(networks) > 1)
        inputs = (
            "" if isinstance(model.operations[0], Dense) else " (its inputs are those of the steps above)"
        )
        blocks += [] if given.as_json else [f"Neurons{whose}{inputs}:\n{network.neurons()}"]
    answer("\n\n".join(blocks), data, given.as_json)


def _as_data(model: FittedModel) -> dict[str, Any]:
    record, curves, networks = model.record, learning_curves(model), model.networks()
    embeddings = sum(member.tables.size for ensemble in model.all(Ensemble) for member in ensemble.members)
    training: dict[str, Any] = {
        name: record[name] for name in ("rows", "scored_rows", "best_checkpoints") if name in record
    }
    if "scores" in record:
        training |= {"scores": record["scores"]["model"], "baseline": record["scores"]["baseline"]}
    if curves.training:
        training |= {
            "loss_curve": curves.training,
            "validation_loss_curve": curves.validation,
            "per": curves.unit,
        }
    data = {name: getattr(model, name) for name in ("estimator", "task", "targets", "classes")} | {
        "columns": [asdict(column) for column in model.columns],
        "left_out": record.get("left_out", {}),
        "steps": [_STEPS.get(type(operation), type(operation).__name__) for operation in model.operations],
        "networks": [
            {name: getattr(network.architecture, name) for name in ("sizes", "activations", "loss", "dtype")}
            for network in networks
        ],
        "parameters": sum(map(count_weights, networks)) + embeddings,
        "settings": model.settings,
        "training": training,
    }
    if model.all(Chebyshev):
        data["equation"] = glassnet.PolynomialRegressor._from_description(model).equation()
    return data


def _as_text(model: FittedModel, data: dict[str, Any]) -> Iterator[str]:
    if model.task == "classification":
        yield f"Classes: {listing(class_labels(model))}"
    if "equation" in data:
        yield data["equation"]
    yield _columns(model, data["left_out"])
    first = data["networks"][0]
    architecture = [
        *(("" if index else "steps", step) for index, step in enumerate(data["steps"])),
        *(("" if index else "layers", line) for index, line in enumerate(network_lines(model))),
        ("loss", first["loss"]),
        ("parameters", f"{data['parameters']:,} ({first['dtype']})"),
    ]
    yield f"Architecture:\n{table(architecture, left=2)}"
    if model.settings:
        yield f"Settings:\n{table([(name, printable(value, 80)) for name, value in model.settings.items()], left=2)}"
    yield _training(model)
    if "scores" in model.record:
        yield scores_text(model.record)


def _columns(model: FittedModel, left_out: dict[str, str]) -> str:
    rows: list[tuple[str, str, str]] = [
        (column.name, column.kind, known_values(column))
        for column in model.columns
        if column.name not in left_out
    ]
    rows += [(name, "left out", reason) for name, reason in left_out.items()]
    shown = table([[printable(cell, 80) for cell in row] for row in rows[:_MOST_COLUMNS]], left=3)
    more = f"\n  and {len(rows) - _MOST_COLUMNS:,} more, which --json lists" * (len(rows) > _MOST_COLUMNS)
    return f"Columns{'' if model.named else ', by position'}:\n{shown}{more}"


def _training(model: FittedModel) -> str:
    curves, rows = (
        learning_curves(model),
        [("rows", f"{model.record['rows']:,}")] if "rows" in model.record else [],
    )
    if curves.training:
        rows.append((f"{curves.unit}s", f"{len(curves.training):,}"))
    for name, curve in ("training loss", curves.training), ("validation loss", curves.validation):
        if curve:
            rows.append(
                (
                    name,
                    f"{number(curve[0])} at first, {number(min(curve))} at best, {number(curve[-1])} at last",
                )
            )
    if curves.kept:
        rows.append(("checkpoints kept", ", ".join(map(str, curves.kept))))
    return f"Training:\n{table(rows, left=2)}" if rows else "Training: not recorded"
