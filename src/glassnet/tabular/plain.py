"""One plain network, or a polynomial, on a table: scored on held-out rows, and then fitted to all."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, RowError, listing, numbering_rows
from glassnet.metrics import row_scores
from glassnet.model.columns import Column
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import OneHot
from glassnet.progress import Show
from glassnet.tabular.copies import with_copies_grouped
from glassnet.tabular.decisions import NO_RULE, DecisionRule
from glassnet.tabular.examples import Examples
from glassnet.tabular.folds import deal_examples
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.survey import Schema
from glassnet.tabular.targets import Bounds, choose_bounds

# Fits a model to a matrix of numbers with no gaps, its targets or class numbers, and the rows' weights.
Learner = Callable[[Any, Array, Array | None], FittedModel]

_FOLDS = 5
_ROWS_FOR_ONE_FOLD = 2000  # From here on, a fifth of the rows gives a steady score.
_MOST_ONE_HOT_LEVELS = 100
_UNFINISHED = "The loss was still falling at the last epoch. More epochs may help."


def one_hot(columns: Sequence[Column], raw: Array, exposure: int | None = None) -> OneHot:
    """An input for each common level, and for each number, whose gaps get its median. Gaps also get a flag."""
    outputs = []
    # The scores of wordings come last.
    for index, (column, values) in enumerate(zip_longest(columns, raw.T)):
        present = values[~np.isnan(values)]
        if index == exposure or (column and column.kind == "text"):
            continue
        if column and column.kind == "category":
            commonest = np.argsort(-np.bincount(present.astype(int)), kind="stable")[:_MOST_ONE_HOT_LEVELS]
            outputs += [(index, level, 0.0) for level in sorted(commonest) if level < len(column.levels)]
        else:
            outputs.append((index, OneHot.VALUE, np.median(present) if column and len(present) else 0.0))
        if len(present) < len(values):
            outputs.append((index, OneHot.MISSING, 0.0))
    return OneHot(*map(np.array, zip(*outputs or [(0, OneHot.MISSING, 0.0)], strict=True)))


def on_table(network: FittedModel, encoding: OneHot, columns: tuple[Column, ...]) -> FittedModel:
    """Make a table model of an MLP that takes the outputs of `encoding`."""
    return replace(
        network,
        family="table",
        columns=columns,
        operations=(encoding, *network.operations),
        allows_missing=True,
        settings={"network": network.settings, "random_state": network.settings["random_state"]},
    )


def fit_plain(
    learn: Learner,
    examples: Examples,
    schema: Schema,
    seed: int,
    validation: Examples | None,
    show: Show,
    bounds: Bounds = "auto",
    is_polynomial: bool = False,
    rule: DecisionRule = NO_RULE,
) -> tuple[FittedModel, HeldOut]:
    encoder, examples = schema.encoder(), examples.weighty()
    rule.check(examples.classes)
    with numbering_rows(examples.origin):
        raw = encoder.encode(examples.inputs)
        if is_polynomial:
            _require_plain_numbers(examples, schema.columns, raw)

    clip = choose_bounds(examples, bounds).if_any() if examples.classes is None else None

    def fit(rows: Array) -> FittedModel:
        y = examples.targets[rows, 0] if examples.targets.shape[1] == 1 else examples.targets[rows]
        weights = None if examples.weights is None else examples.weights[rows]
        if is_polynomial:
            names = [column.name for column in schema.columns]  # Its notes name columns.
            return learn(pl.DataFrame(raw[rows], names, orient="row"), y, weights)
        encoding = one_hot(schema.columns, raw[rows])
        model = on_table(learn(encoding.apply(raw[rows]), y, weights), encoding, schema.columns)
        return replace(model, operations=(*model.operations, clip)) if clip else model

    def outputs(model: FittedModel, raw: Array) -> Array:
        if model.classes is None or examples.classes is None:
            return model.outputs(raw)
        probabilities = np.zeros((len(raw), len(examples.classes)))  # A fold may have lacked a rare class.
        probabilities[:, model.classes] = model.probabilities(model.outputs(raw))
        return probabilities

    with warnings.catch_warnings(record=True, action="always") as complaints:
        model = fit(np.arange(len(raw)))
    schema.notes.add(
        _UNFINISHED if each.category.__name__ == "ConvergenceWarning" else str(each.message)
        for each in complaints or ()
    )
    if validation:
        held_out = score_rows(
            validation, np.arange(len(validation)), outputs(model, encoder.encode(validation.inputs))
        )
    else:
        held_out = _cross_validate(
            with_copies_grouped(examples, raw, schema.columns),
            lambda kept, held: outputs(fit(kept), raw[held]),
            seed,
            show,
        )
        if examples.origin is not None:
            held_out = replace(
                held_out, in_table=(examples.origin[held_out.rows], np.arange(len(held_out.rows)))
            )
    return with_scores(model, examples, schema, raw, held_out, rule), held_out


def score_rows(examples: Examples, rows: Array, predicted: Array) -> HeldOut:
    targets = examples.targets[rows]
    weights = np.ones(len(rows)) if examples.weights is None else examples.weights[rows]
    return HeldOut(
        rows, predicted, targets, weights, row_scores(predicted, targets, examples.classes is not None), 1.0
    )


def with_scores(
    model: FittedModel,
    examples: Examples,
    schema: Schema,
    raw: Array,
    held_out: HeldOut,
    rule: DecisionRule = NO_RULE,
) -> FittedModel:
    baseline = examples.baseline()
    scored = rule.applied(replace(model, classes=examples.classes), held_out, baseline)
    return schema.describe(scored, raw, len(examples), baseline)


def _cross_validate(
    examples: Examples, predict: Callable[[Array, Array], Array], seed: int, show: Show
) -> HeldOut:
    count = len(examples) if len(examples) <= 20 else _FOLDS  # A polynomial may need nearly every row.
    folds = deal_examples(examples, count, seed)
    scored, rows, parts = folds.scored[-1:] if len(examples) >= _ROWS_FOR_ONE_FOLD else folds.scored, [], []
    for done, fold in enumerate(scored, 1):
        show(done / (len(scored) + 1))
        rows.append(np.flatnonzero(folds.of_row == fold))
        try:
            with warnings.catch_warnings(action="ignore"):
                parts.append(predict(np.flatnonzero(folds.of_row != fold), rows[-1]))
        except GlassnetError as error:
            raise GlassnetError(f"With some rows held out for scoring, the fit fails. {error}") from None
    return score_rows(examples, np.concatenate(rows), np.concatenate(parts))


def _require_plain_numbers(examples: Examples, columns: tuple[Column, ...], raw: Array) -> None:
    if examples.classes is not None:
        raise GlassnetError("A polynomial predicts numbers, not classes.")
    gaps = np.isnan(raw[:, : len(columns)])
    gappy = [column.name for column, is_gap in zip(columns, gaps.T, strict=True) if is_gap.any()]
    if others := [column.name for column in columns if column.kind != "number"]:
        gappy = [name for name in gappy if name not in others]
        also = f", and there are gaps in {listing(gappy)}" * bool(gappy)
        raise GlassnetError(
            f"A polynomial needs numbers that vary, unlike {listing(others)}{also}. Give `drop={others + gappy}`."
        )
    if gappy:
        also = f", and there are gaps in {listing(gappy[1:])}" * (len(gappy) > 1)
        fault = f"has no value in column {gappy[0]!r}{also}. Fill in the gaps, or give `drop={gappy}`."
        raise RowError(fault, gaps[:, gaps.any(axis=0).argmax()].argmax())
