"""All that is decided before a table model trains. A sample of the rows is enough for it."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.errors import GlassnetError
from glassnet.model.adjustments import Clip
from glassnet.model.columns import Column, raw_slots
from glassnet.tables.encoding import Encoder, texts_by_row
from glassnet.tabular.clock import Clock, find_clock
from glassnet.tabular.copies import by_name, with_copies_grouped
from glassnet.tabular.examples import Examples, sample_table
from glassnet.tabular.features import Features, choose_features
from glassnet.tabular.folds import deal_examples
from glassnet.tabular.level_effects import Levels, choose_levels
from glassnet.tabular.survey import Schema
from glassnet.tabular.targets import Aim, Loss, TargetEncoding, check_loss, choose_bounds, choose_encoding
from glassnet.tabular.unseen_scores import UnseenScores
from glassnet.tabular.wording import FOLDS, learn_wording


@dataclass(frozen=True)
class Sample:
    """Examples whose inputs are raw values."""

    inputs: Array
    targets: Array
    weights: Array | None
    time: Array | None
    classes: Array | None
    rows: Array  # Their numbers among all the examples.
    texts: Array | None  # (rows, columns with a wording)
    text_folds: Array | None  # Likewise. A text is scored by a fit without its fold.

    def __len__(self) -> int:
        return len(self.targets)

    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: Array) -> "Sample":
        parts = {
            name: part[rows] for name, part in vars(self).items() if part is not None and name != "classes"
        }
        return replace(self, **parts)

    def as_examples(self) -> Examples:
        return Examples(self.inputs, self.targets, self.classes, self.weights)


@dataclass(frozen=True)
class _Brief:
    """What the designs for a table and for its parts have in common."""

    columns: tuple[Column, ...]
    worded: tuple[int, ...]  # The columns that have a wording.
    exposure: int | None  # Its column, which no network reads. The targets are then rates.
    bounds: Clip
    loss: Loss

    @property
    def predictors(self) -> dict[int, Column]:
        """The columns that the networks read, by their numbers, in an order that does not depend on the table's."""
        return {index: self.columns[index] for index in by_name(self.columns) if index != self.exposure}


@dataclass(frozen=True)
class Design(_Brief):
    sample: Sample
    clock: Clock | None
    levels: Levels
    features: Features
    targets: TargetEncoding
    baseline: Array
    mean_weight: float

    def exposures(self, raw: Array) -> Array | None:
        return None if self.exposure is None else raw[:, self.exposure, None]

    def as_data(self, positions: Array, targets: Array, weights: Array | None) -> Data:
        weights = None if weights is None else weights / self.mean_weight
        return as_data("float32", positions, self.targets.encode(targets), weights)

    def encode(self, examples: Examples, encoder: Encoder, unseen: UnseenScores | None = None) -> Data:
        positions = np.empty((len(examples), len(self.features.records)), np.float32)
        for start, raw in encoder.chunks(examples.inputs):
            if unseen:
                unseen.restore(raw, examples.take(slice(start, start + len(raw)), inputs=False))
            positions[start : start + len(raw)] = self.features.locate(raw)
        return self.as_data(positions, examples.targets, examples.weights)

    def unseen_scores(self) -> UnseenScores | None:
        """For one pass over the table that the sample came from."""
        return (
            UnseenScores(self.columns, self.sample.as_examples(), self.sample.inputs) if self.worded else None
        )

    def encode_sample(self) -> Data:
        return self.as_data(
            self.features.locate(self.sample.inputs), self.sample.targets, self.sample.weights
        )

    def within(self, sample: Sample) -> "Design":
        """The design that a part of the sample would have got."""
        clock = self.clock and self.clock.until(sample.inputs[:, self.clock.column])
        return _design(self, sample, sample.as_examples(), clock, len(sample))

    def raw_of(self, others: Sample) -> Array:
        """The raw values that this design gives to rows that were not in its sample."""
        raw, slots = others.inputs.copy(), raw_slots(self.columns)
        for place, index in enumerate(self.worded):
            wording = self.columns[index].wording
            assert wording is not None and others.texts is not None
            raw[:, slots[index][1:]] = wording.scores(others.texts[:, place].tolist())
        for values, met, column in zip(raw.T, self.sample.inputs.T, self.columns, strict=False):
            if column.kind == "category":
                values[~np.isin(values, met) & ~np.isnan(values)] = column.unknown
        return raw


def design_model(examples: Examples, schema: Schema, aim: Aim, seed: int, rows: int) -> Design:
    """The `examples` may be a sample of so many `rows`."""
    if len(examples) < 2:
        raise GlassnetError(f"A table model needs at least 2 rows, but there is {len(examples)} sample.")
    chosen, frame = sample_table(examples.inputs, seed)
    drawn, columns, raw = examples.take(chosen, inputs=False), schema.columns, schema.encoder().encode(frame)
    check_loss(examples, aim.loss)
    exposure = next((index for index, column in enumerate(columns) if column.name == schema.exposure), None)
    worded = tuple(index for index, column in enumerate(columns) if column.name in schema.worded)
    texts = folds = None
    if worded:
        texts = np.column_stack([texts_by_row(frame[columns[at].name], columns[at]) for at in worded])
        folds = np.column_stack([_text_folds(drawn, raw, columns, index, seed) for index in worded])
    sample = Sample(raw, drawn.targets, drawn.weights, drawn.time, examples.classes, chosen, texts, folds)
    loss = (
        "poisson" if aim.loss == "auto" and exposure is not None and examples.targets.min() >= 0 else aim.loss
    )
    brief = _Brief(columns, worded, exposure, choose_bounds(examples, aim.bounds, exposure is not None), loss)
    in_order = np.arange(len(raw)) if drawn.origin is None else drawn.origin.argsort()
    clock = find_clock(brief.predictors, raw[in_order], None if drawn.time is None else drawn.time[in_order])
    return _design(brief, sample, examples, clock, rows)


def _text_folds(drawn: Examples, raw: Array, columns: tuple[Column, ...], index: int, seed: int) -> Array:
    """A level is expected to come again. A text that did so by accident would make all its scores look too good."""
    if columns[index].kind == "text" and drawn.groups is None:
        return (np.nan_to_num(raw[:, index]) % FOLDS).astype(int)
    return deal_examples(with_copies_grouped(replace(drawn, time=None), raw, columns), FOLDS, seed).of_row


def _design(brief: _Brief, sample: Sample, examples: Examples, clock: Clock | None, rows: int) -> Design:
    columns, worded, exposure, baseline = brief.columns, brief.worded, brief.exposure, examples.baseline()
    targets, ideal = choose_encoding(examples, brief.loss), sample.as_examples().ideal_in_brief
    if sample.texts is not None and sample.text_folds is not None:
        learned = [
            learn_wording(texts, ideal, sample.row_weights(), folds)
            for texts, folds in zip(sample.texts.T, sample.text_folds.T, strict=True)
        ]
        wordings = dict(zip(worded, (wording for wording, _ in learned), strict=True))
        columns = tuple(replace(column, wording=wordings.get(index)) for index, column in enumerate(columns))
        parts = sample.inputs[:, : len(columns)], *(scores for _, scores in learned)
        sample = replace(sample, inputs=np.hstack(parts))
    if exposure is not None:  # A rate over a short exposure is mostly noise.
        ideal = (ideal - baseline) * sample.inputs[:, exposure, None]
    levels = choose_levels(brief.predictors, sample.inputs, ideal, rows, clock.columns if clock else ())
    features = choose_features(columns, sample.inputs, clock, levels, exposure)
    mean_weight = 1.0 if examples.weights is None else float(examples.weights.mean())
    shared = columns, worded, exposure, brief.bounds, brief.loss
    return Design(*shared, sample, clock, levels, features, targets, baseline, mean_weight)
