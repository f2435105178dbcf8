"""What `explain` returns, and its main reasons in words."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from glassnet.arrays import Array
from glassnet.model.fitted import FittedModel
from glassnet.text import cell, count, number, printable

_LONGEST_VALUE = 120  # A review may run to pages.
_NEGLIGIBLE = 1e-4  # Of a row's largest contribution. Rounding alone leaves less.


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Each column's contribution to each prediction, under the names that SHAP uses.

    Attributes
    ----------
    values : ndarray of shape (rows, columns) or (rows, columns, outputs)
    base_values : ndarray of shape (rows,) or (rows, outputs)
        The mean prediction over the background. With a row's values, it adds up to the row's prediction.
    data : ndarray of shape (rows, columns)
        The rows' own values: floats if all are numbers, and otherwise objects.
    feature_names : list of str
    output_names : list of str
        What each output is: a target, or the probability of a class.
    """

    values: Array
    base_values: Array
    data: Array
    feature_names: list[str]
    output_names: list[str]
    is_probability: bool = False

    def __repr__(self) -> str:
        rows, columns = self.data.shape
        return f"<Explanation of {count(rows, 'row')} by {count(columns, 'column')}: {self.output_names}>"


def explanation_of(model: FittedModel, contributions: Array, base: Array, data: Array) -> Explanation:
    """From (rows, used columns, outputs) contributions. `data` has the columns that `offered_names` gives."""
    names, outputs = offered_names(model), output_names(model, len(base))
    values, bases = as_offered(model, contributions), np.tile(base, (len(data), 1))
    if len(base) == 1 or (model.task == "classification" and len(base) == 2):  # One class mirrors the other.
        values, bases, outputs = values[..., -1], bases[:, -1], outputs[-1:]
    return Explanation(values, bases, data, names, outputs, model.classes is not None)


def offered_names(model: FittedModel) -> list[str]:
    """The columns that training was given, with those that it left out."""
    return list(model.origin.inputs) if model.origin else [column.name for column in model.columns]


def as_offered(model: FittedModel, values: Array) -> Array:
    """Spread (rows, used columns, ...) values over the offered columns. One that is left out gets 0."""
    places = {name: place for place, name in enumerate(offered_names(model))}
    offered = np.zeros((len(values), len(places), *values.shape[2:]))
    offered[:, [places[column.name] for column in model.columns]] = values
    return offered


def output_names(model: FittedModel, outputs: int) -> list[str]:
    if model.task == "classification":
        return model.class_labels[-outputs:]
    noun = "prediction" if model.classes is None else "label"
    numbered = [noun] if outputs == 1 else [f"{noun} {place + 1}" for place in range(outputs)]
    return model.target_names or numbered


def towards_decisions(model: FittedModel, contributions: Array, outputs: Array) -> tuple[Array, list[str]]:
    """A classifier's (rows, columns) contributions to the probability of each row's predicted class, and those."""
    chosen = model.class_numbers(outputs).clip(max=len(model.class_labels) - 1)
    if outputs.shape[1] == 1:
        contributions = np.concatenate([-contributions, contributions], axis=2)
    labels = [event_name(model, label) for label in model.class_labels]
    return contributions[np.arange(len(chosen)), :, chosen], [labels[place] for place in chosen]


def event_name(model: FittedModel, label: str) -> str:
    """A class such as 1 or "yes" says nothing without its target."""
    if label[:1].isalpha() and label.lower() not in ("yes", "no", "y", "n", "true", "false"):
        return label
    return f"{model.target_names[0]} = {label}" if model.target_names else f"class {label}"


def reasons(
    contributions: Array, names: Sequence[str], values: Array, most: int, label: str | None = None
) -> list[str]:
    """One row's largest contributions as sentences. With a `label`, they are to that class's probability."""
    sizes = np.abs(contributions)
    return [
        f"{fact(names[place], values[place])}, which {_effect(contributions[place], label)}"
        for place in np.argsort(-sizes, kind="stable")[:most].tolist()
        if sizes[place] > _NEGLIGIBLE * sizes.max()
    ]


def fact(name: str, value: object) -> str:
    shown = printable(" ".join(cell(value).split()), _LONGEST_VALUE)
    if isinstance(value, date):
        shown += f" (a {value:%A})"
    elif isinstance(value, str) and " " in value:
        shown = f'"{shown}"'
    return f"{printable(name)} is {shown}"


def _effect(change: float, label: str | None) -> str:
    verb = "raises" if change > 0 else "lowers"
    if label is None:
        return f"{verb} the prediction by {number(abs(change), 3)}"
    points = number(100 * abs(change), 2)
    return f"{verb} the chance of {printable(label)} by {points} point{'s' * (points != '1')}"
