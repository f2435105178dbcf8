"""`inspect`: what a model says of itself."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import Any

from glassnet import checks
from glassnet.errors import GlassnetError, listing
from glassnet.evaluation import score_tables
from glassnet.evaluation.description import count_weights, curve_unit, known_values, network_lines, task_line
from glassnet.evaluation.display import Displayed, TextTable
from glassnet.model.adjustments import Blend, Clip, Expose, Shrink, Trend
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Dense, Ensemble, OneHot, Rescale, Standardise
from glassnet.model.polynomials import Chebyshev
from glassnet.persistence import Location, Model, describe
from glassnet.text import count, number, printable
from glassnet.workflow.summaries import polynomial_blocks, polynomial_facts, training_facts

_MOST_COLUMNS, _WIDEST_CELL = 60, 80
_SHAPE = "sizes", "activations", "loss", "dtype"
_SCORING = "score the wording of texts"
_STEPS: dict[type, str] = {
    OneHot: "one-hot encode categories and fill gaps",
    Standardise: "scale the inputs",
    Chebyshev: "expand into Chebyshev polynomials",
    Dense: "run the network",
    Ensemble: "embed each column and average the networks",
    Rescale: "scale back to the target's units",
    Blend: "mix in linear or smooth networks",
    Trend: "continue trends past the training range",
    Shrink: "move towards the baseline for rows unlike those of training",
    Clip: "keep within the bounds",
    Expose: "multiply by the exposure",
}


def inspect(model: "Model | Location", *, neurons: bool = False, member: int = 0) -> "Inspection":
    """Describe a model's columns, layers, settings and training, as `glassnet inspect` does.

    Parameters
    ----------
    model : a fitted estimator, a Network, or the path of a model file
    neurons : bool
        Also give each neuron's weights and bias.
    member : int
        Whose neurons, in an ensemble, from 0.

    Returns
    -------
    Inspection
        It prints as the command does, and `as_dict` gives what `--json` would.

    Examples
    --------
    >>> import glassnet
    >>> glassnet.inspect(glassnet.Network([2, 3, 1])).as_dict()["parameters"]
    13
    """
    checks.check_option("member", member, checks.whole(0))
    fitted = describe(model)
    if member >= (members := len(fitted.networks())):
        raise GlassnetError(
            f"There is no member {member}: the model has {count(members, 'network')}, numbered from 0."
        )
    return Inspection(fitted, member if neurons else None)


@dataclass(frozen=True, repr=False)
class Inspection(Displayed):
    """What `inspect` found. Print it, or call `as_dict`."""

    _model: FittedModel
    _member: int | None  # Whose neurons to show.

    def as_dict(self) -> dict[str, Any]:
        """All of it as plain data, with the whole learning curves and every level."""
        model, networks, training = self._model, self._model.networks(), training_facts(self._model)
        if (curves := model.curves).training:
            training |= {"loss_curve": curves.training, "validation_loss_curve": curves.validation}
            training["per"] = curve_unit(model)
        if curves.kept:
            training["best_checkpoints"] = curves.kept
        embeddings = [member.tables for ensemble in model.all(Ensemble) for member in ensemble.members]
        embeddings += [column.wording.weights for column in model.columns if column.wording]
        data = {
            "estimator": model.class_name,
            "task": model.task,
            "targets": model.target_names,
            "classes": None if model.classes is None else model.classes.tolist(),
            "columns": list(map(_column_facts, model.columns)),
            "left_out": model.left_out,
            "steps": [_SCORING] * any(column.wording for column in model.columns)
            + [_STEPS[type(operation)] for operation in model.operations],
            "networks": [{name: getattr(net.architecture, name) for name in _SHAPE} for net in networks],
            "parameters": sum(map(count_weights, networks)) + sum(tables.size for tables in embeddings),
            "settings": model.settings,
            "training": training,
        }
        if model.polynomial:
            data |= polynomial_facts(model)
        if self._member is not None:
            layers = zip(networks[self._member].weights, networks[self._member].biases, strict=True)
            data["neurons"] = [
                {"weights": weights.T.tolist(), "biases": biases.tolist()} for weights, biases in layers
            ]
        return data

    def _blocks(self) -> Iterator[TextTable | str]:
        model, data = self._model, self.as_dict()
        yield f"{model.class_name}: {task_line(model.target_names, model.classes, model.task)}"
        if model.task == "classification":
            yield f"Classes: {listing(model.class_labels)}"
        if model.polynomial:
            yield from polynomial_blocks(model)
        yield _columns(model)
        first = data["networks"][0]
        architecture = [
            *(("" if index else "steps", step) for index, step in enumerate(data["steps"])),
            *(("" if index else "layers", line) for index, line in enumerate(network_lines(model))),
            ("loss", first["loss"]),
            ("parameters", f"{data['parameters']:,} ({first['dtype']})"),
        ]
        yield TextTable("Architecture", architecture, 2, has_header=False)
        if settings := model.settings.get("network") or model.settings:
            rows = [(name, printable(settings[name], _WIDEST_CELL)) for name in sorted(settings)]
            yield TextTable("Settings", rows, 2, has_header=False)
        yield _training(model)
        if model.held_out:
            yield score_tables.from_training(model)
        if self._member is not None:
            whose = f" of member {self._member}" * (len(model.networks()) > 1)
            inputs = (
                "" if isinstance(model.operations[0], Dense) else " (its inputs are those of the steps above)"
            )
            yield f"Neurons{whose}{inputs}:\n{model.networks()[self._member].neurons()}"


def _column_facts(column: Column) -> dict[str, Any]:
    """A wording's weights mean nothing to a reader, so only their number is given."""
    facts = asdict(replace(column, wording=None))
    if column.wording:
        facts["wording"] = dict(zip(("scores", "buckets"), column.wording.weights.shape, strict=True))
    return facts


def _how_read(column: Column) -> str:
    wording = "read for its wording" * bool(column.wording)
    values = _first_levels(column.levels, _WIDEST_CELL - len(wording)) or known_values(column)
    return "; ".join(filter(None, [wording, values]))


def _first_levels(levels: Sequence[str], room: int) -> str:
    """As many as fit, and a count of the rest. A cut through the list would join two levels into one."""
    names = [printable(listing([level]), _WIDEST_CELL // 2) for level in levels[:room]]
    if len(whole := ", ".join(names)) <= room:
        return whole
    room -= len(f"; and {len(levels):,} more")
    shown = max(sum(end <= room for end in accumulate(len(name) + 2 for name in names)), 1)
    return f"{', '.join(names[:shown])} and {len(levels) - shown:,} more"


def _columns(model: FittedModel) -> TextTable:
    rows: list[tuple[str, str, str]] = [
        (column.name, column.kind, _how_read(column))
        for column in model.columns
        if column.name not in model.left_out
    ]
    rows += [(name, "left out", printable(reason, _WIDEST_CELL)) for name, reason in model.left_out.items()]
    shown = [[printable(name), *rest] for name, *rest in rows[:_MOST_COLUMNS]]
    if len(rows) > _MOST_COLUMNS:
        shown.append([f"and {len(rows) - _MOST_COLUMNS:,} more", "", ""])
    return TextTable("Columns" if model.named else "Columns, by position", shown, 3, has_header=False)


def _training(model: FittedModel) -> TextTable | str:
    curves, rows = model.curves, [("rows", f"{model.origin.rows:,}")] if model.origin else []
    if curves.training:
        rows.append((f"{curve_unit(model)}s", f"{len(curves.training):,}"))
    for name, curve in ("training loss", curves.training), ("validation loss", curves.validation):
        if curve:
            first, best, last = map(number, (curve[0], min(curve), curve[-1]))
            rows.append((name, f"{first} at first, {best} at best, {last} at last"))
    if curves.kept:
        rows.append(("checkpoints kept", ", ".join(map(str, curves.kept))))
    return TextTable("Training", rows, 2, has_header=False) if rows else "Training: not recorded"
