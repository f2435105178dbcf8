"""All that is decided before a table model trains. A sample of the rows is enough for it."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.arrays import Array
from glassnet.engine.batches import Data, as_data
from glassnet.errors import GlassnetError
from glassnet.model.adjustments import Clip
from glassnet.model.columns import Column
from glassnet.tables.encoding import Encoder
from glassnet.tabular.clock import Clock, find_clock
from glassnet.tabular.examples import Examples, sample_table
from glassnet.tabular.features import Features, choose_features
from glassnet.tabular.targets import Bounds, TargetEncoding, choose_bounds, choose_encoding


@dataclass(frozen=True)
class Sample:
    """Examples whose inputs are raw values."""

    inputs: Array
    targets: Array
    weights: Array | None
    time: Array | None
    classes: Array | None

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
class Design:
    columns: tuple[Column, ...]
    sample: Sample
    clock: Clock | None
    features: Features
    targets: TargetEncoding
    bounds: Clip
    baseline: Array
    mean_weight: float

    def as_data(self, positions: Array, targets: Array, weights: Array | None) -> Data:
        weights = None if weights is None else weights / self.mean_weight
        return as_data("float32", positions, self.targets.encode(targets), weights)

    def encode(self, examples: Examples, encoder: Encoder) -> Data:
        positions = np.empty((len(examples), len(self.features.records)), np.float32)
        for start, raw in encoder.chunks(examples.inputs):
            positions[start : start + len(raw)] = self.features.locate(raw)
        return self.as_data(positions, examples.targets, examples.weights)

    def within(self, sample: Sample) -> "Design":
        """The design that a part of the sample would have got."""
        clock = self.clock and self.clock.until(sample.inputs[:, self.clock.column])
        return _design(self.columns, sample, sample.as_examples(), clock, self.bounds)


def design_model(examples: Examples, encoder: Encoder, bounds: Bounds, seed: int) -> Design:
    if len(examples) < 2:
        raise GlassnetError(f"A table model needs at least 2 rows, but there is {len(examples)} sample.")
    rows, frame = sample_table(examples.inputs, seed)
    drawn, columns = examples.take(rows, inputs=False), tuple(encoder.columns)
    sample = Sample(encoder.encode(frame), drawn.targets, drawn.weights, drawn.time, examples.classes)
    in_order = np.arange(len(rows)) if drawn.origin is None else drawn.origin.argsort()
    clock = find_clock(columns, sample.inputs[in_order], None if drawn.time is None else drawn.time[in_order])
    return _design(columns, sample, examples, clock, choose_bounds(examples, bounds))


def _design(
    columns: tuple[Column, ...], sample: Sample, examples: Examples, clock: Clock | None, bounds: Clip
) -> Design:
    features, baseline = choose_features(columns, sample.inputs, clock), examples.baseline()
    mean_weight = 1.0 if examples.weights is None else float(examples.weights.mean())
    return Design(columns, sample, clock, features, choose_encoding(examples), bounds, baseline, mean_weight)
