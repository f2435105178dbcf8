"""`fit --model mlp` and `--model polynomial`: one of the estimators, scored on held-out rows and then fitted to all."""

import warnings
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

import glassnet
from glassnet.arrays import Array
from glassnet.cli.arguments import layer_sizes
from glassnet.cli.console import tell
from glassnet.errors import GlassnetError, RowError
from glassnet.metrics import baseline_outputs, row_scores
from glassnet.model.fitted import Column, FittedModel, with_ranges
from glassnet.model.operations import OneHot
from glassnet.persistence import describe
from glassnet.tables.encoding import Encoder
from glassnet.tables.reading.names import are_positions
from glassnet.tables.schema import Schema
from glassnet.tabular.examples import Examples
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.table_model import deal_examples, training_record

_FOLDS = 5
_ROWS_FOR_ONE_FOLD = 2000  # From here on, a fifth of the rows gives a steady score.
_MOST_ONE_HOT_LEVELS = 100


def fit_plain(
    examples: Examples,
    validation: Examples | None,
    schema: Schema,
    given: Namespace,
    show: Callable[[float], None],
) -> tuple[FittedModel, HeldOut]:
    encoder = Encoder(schema.columns)
    raw = encoder.encode(encoder.select(examples.frame))
    is_plain = all(column.kind == "number" for column in schema.columns) and not np.isnan(raw).any()
    if given.model == "polynomial":
        _require_plain_numbers(examples, schema.columns, raw)

    def fit(rows: Array) -> FittedModel:
        expand = () if is_plain else (one_hot(schema.columns, raw[rows]),)
        X, weights = (
            expand[0].apply(raw[rows]) if expand else raw[rows],
            None if examples.weights is None else examples.weights[rows],
        )
        y = examples.targets[rows, 0] if examples.targets.shape[1] == 1 else examples.targets[rows]
        model = describe(_estimator(given, examples.classes is not None).fit(X, y, weights))
        return replace(model, columns=schema.columns, operations=(*expand, *model.operations))

    def outputs(model: FittedModel, raw: Array) -> Array:
        if model.classes is None or examples.classes is None:
            return model.outputs(raw)
        probabilities = np.zeros((len(raw), len(examples.classes)))  # A fold may have lacked a rare class.
        probabilities[:, model.classes] = model.probabilities(model.outputs(raw))[:, : len(model.classes)]
        return probabilities

    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        model = fit(np.arange(len(raw)))
    for complaint in complaints:
        advice = "The loss was still falling at the last epoch. More --epochs may help."
        tell(f"Note: {advice if complaint.category is ConvergenceWarning else complaint.message}")

    if validation:
        scored, rows = validation, np.arange(len(validation))
        predicted = outputs(model, encoder.encode(encoder.select(validation.frame)))
    else:
        scored, (rows, predicted) = (
            examples,
            _cross_validate(examples, lambda kept, held: outputs(fit(kept), raw[held]), given.seed, show),
        )
    held_out = score_rows(scored, rows, predicted)
    if not is_plain:  # Only a table estimator takes categories and gaps.
        model = replace(model, estimator=model.estimator.replace("MLP", "Table"), allows_missing=True)
    return with_table(model, examples, schema, raw, held_out), held_out


def score_rows(examples: Examples, rows: Array, predicted: Array) -> HeldOut:
    targets = examples.targets[rows]
    weights = np.ones(len(rows)) if examples.weights is None else examples.weights[rows]
    scores = row_scores(predicted, targets, examples.classes is not None)
    return HeldOut(rows, predicted, targets, weights, scores, 1.0)


def with_table(
    model: FittedModel, examples: Examples, schema: Schema, raw: Array, held_out: HeldOut
) -> FittedModel:
    """Add what a model should know of the table that it was trained on: names, ranges, classes and scores."""
    trivial = baseline_outputs(
        examples.targets, examples.weights, 0 if examples.classes is None else len(examples.classes)
    )
    record = training_record(examples, schema, held_out, trivial, len(examples))
    record |= {
        "loss_curve": model.record.get("history", {}).get("loss_curve_", []),
        "validation_loss_curve": [],
    } | model.record
    return replace(
        model,
        columns=with_ranges(schema.columns, raw),
        targets=examples.target_names,
        classes=examples.classes,
        named=not are_positions(examples.frame.columns),
        record=record,
    )


def _cross_validate(
    examples: Examples, predict: Callable[[Array, Array], Array], seed: int, show: Callable[[float], None]
) -> tuple[Array, Array]:
    """Return the rows that were held out, and their predictions."""
    count = len(examples) if len(examples) <= 20 else _FOLDS  # A polynomial may need nearly every row.
    folds = deal_examples(examples, count, seed)
    held, rows, parts = folds.scored[-1:] if len(examples) >= _ROWS_FOR_ONE_FOLD else folds.scored, [], []
    for done, fold in enumerate(held, 1):
        show(done / (len(held) + 1))
        rows.append(np.flatnonzero(folds.of_row == fold))
        try:
            with warnings.catch_warnings(action="ignore"):
                parts.append(predict(np.flatnonzero(folds.of_row != fold), rows[-1]))
        except GlassnetError as error:
            raise GlassnetError(f"With some rows held out for scoring, the fit fails. {error}") from None
    return np.concatenate(rows), np.concatenate(parts)


def _estimator(given: Namespace, is_classifier: bool) -> Any:
    settings = {"solver": given.solver, "batch_size": given.batch_size, "random_state": given.seed}
    if given.model == "polynomial":
        kind: Any = glassnet.PolynomialRegressor
        settings |= {"degree": given.degree, "epochs": given.epochs, "learning_rate": given.learning_rate}
    else:
        kind = glassnet.MLPClassifier if is_classifier else glassnet.MLPRegressor
        settings |= {
            "hidden_layer_sizes": given.layers and layer_sizes(given.layers),
            "activation": given.activation,
        }
        settings |= {
            "max_iter": given.epochs,
            "learning_rate_init": given.learning_rate,
            "n_jobs": given.jobs,
        }
    return kind(**{name: value for name, value in settings.items() if value is not None})


def _require_plain_numbers(examples: Examples, columns: tuple[Column, ...], raw: Array) -> None:
    if examples.classes is not None:
        raise GlassnetError("A polynomial predicts numbers, not classes.")
    for column, values in zip(columns, raw.T, strict=True):
        if column.kind != "number":
            raise GlassnetError(
                f"A polynomial needs numbers that vary, and {column.name!r} is not such a column. --drop it."
            )
        if np.isnan(values).any():
            raise RowError(
                f"has no value in column {column.name!r}. Fill it in, or --drop the column.",
                np.isnan(values).argmax(),
            )


def one_hot(columns: tuple[Column, ...], raw: Array) -> OneHot:
    outputs = []
    for index, (column, values) in enumerate(zip(columns, raw.T, strict=True)):
        present = values[~np.isnan(values)]
        if column.kind == "category":
            commonest = np.argsort(-np.bincount(present.astype(int)), kind="stable")[:_MOST_ONE_HOT_LEVELS]
            outputs += [(index, level, 0.0) for level in sorted(commonest)]
        else:
            outputs.append((index, OneHot.VALUE, np.median(present) if len(present) else 0.0))
        if len(present) < len(values):
            outputs.append((index, OneHot.MISSING, 0.0))
    return OneHot(*map(np.array, zip(*outputs, strict=True)))
