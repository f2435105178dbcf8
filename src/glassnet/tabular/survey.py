"""A first look at a training table: what each column is, and what its user should know before trusting a score."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.errors import GlassnetError, LeakageWarning, Notes, listing, numbering_rows
from glassnet.metrics import squared_error
from glassnet.model.adjustments import Expose, require_exposures
from glassnet.model.columns import Column, with_ranges
from glassnet.model.fitted import FittedModel
from glassnet.model.record import Origin, Scorecard
from glassnet.model.reference import summarise
from glassnet.tables.encoding import Encoder, without_infinities
from glassnet.tables.frames import as_frame, nameless
from glassnet.tables.reading import Expected, Reading
from glassnet.tables.reading.in_memory import kind_of
from glassnet.tables.reading.names import are_positions
from glassnet.tables.reading.sentinels import suspected_marker
from glassnet.tables.schema import as_column, choose_columns
from glassnet.tabular.examples import Examples
from glassnet.tabular.leakage import find_leakage
from glassnet.tabular.outliers import plausible_range
from glassnet.tabular.worded_columns import judge_wordings

ModelKind = Literal["table", "mlp", "polynomial"]

_MOST_LEAKS = 5
_SAYS_NOTHING = "text that says nothing of the target"
_NOT_READ = "free text, which only the default model reads"
_USELESS = 0.99  # Of the baseline's squared error.


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]  # The inputs that are used.
    targets: tuple[Column, ...]  # If they have names.
    names: Sequence[str]  # This and the next two are as in `Origin`.
    inputs: Sequence[str]
    left_out: dict[str, str]
    notes: Notes  # Training may add to them.
    time: str | None = None  # The name of the times that the user gave.
    limits: Sequence[tuple[float, float]] = ()  # For each target: past these, it is taken for a slip.
    worded: Collection[str] = ()  # The columns whose wording is to be learned.
    exposure: str | None = None  # The column that predictions are proportional to.

    def encoder(self) -> Encoder:
        layouts = [self.names, self.inputs, [column.name for column in self.columns]]
        return Encoder(self.columns, Expected(self.columns, layouts))

    def with_wordings(self, learned: Sequence[Column]) -> "Schema":
        pairs = zip(self.columns, learned, strict=True)
        return replace(self, columns=tuple(replace(column, wording=other.wording) for column, other in pairs))

    def as_rates(self, examples: Examples) -> Examples:
        """With an exposure, learn the targets per unit of it. A row then counts as much as it was exposed."""
        if self.exposure is None:
            return examples
        [index] = (index for index, column in enumerate(self.columns) if column.name == self.exposure)
        with numbering_rows(examples.origin):
            exposures = np.concatenate([raw[:, index] for _, raw in self.encoder().chunks(examples.inputs)])
            require_exposures(exposures, self.exposure)
        if examples.targets[exposures == 0].any():
            self.notes.add(
                [f"Left out the rows whose {self.exposure!r} is 0, though some have a target that is not."]
            )
        kept = examples if exposures.all() else examples.take(np.flatnonzero(exposures))
        exposures = exposures[exposures > 0]
        weights = exposures if kept.weights is None else exposures * kept.weights
        return replace(kept, targets=kept.targets / exposures[:, None], weights=weights)

    def without_slips(self, examples: Examples, place: Callable[[int], str] | None) -> Examples:
        """Leave out the rows whose target is past its limits. `place` says where a row is, for a note."""
        is_kept = np.ones(len(examples), bool)
        for index, (low, high) in enumerate(self.limits):
            values, name = examples.targets[:, index], self.targets[index].name if self.targets else "y"
            rows = np.flatnonzero((values < low) | (values > high))
            is_kept[rows] = False
            if len(rows) and place:
                numbers = rows if examples.origin is None else examples.origin[rows]
                shown = (
                    f"{values[row]:,.10g} on {place(int(at))}"
                    for row, at in zip(rows[:3], numbers, strict=False)
                )
                found = ", ".join(shown) + f" and {len(rows) - 3:,} more" * (len(rows) > 3)
                remedy = f"If that is real, give `types={ {name: 'number'} }`."
                self.notes.add(
                    [f"Left out, as {name!r} is far beyond all its other values: {found}. {remedy}"]
                )
        return examples if is_kept.all() else examples.take(np.flatnonzero(is_kept))

    def describe(self, model: FittedModel, raw: Array, rows: int, baseline: Array) -> FittedModel:
        """Add all that a scored model should know of its table. `raw` may be a sample of its `rows`."""
        self.notes.add(_verdicts(model))
        return replace(
            model,
            columns=with_ranges(self.columns, raw),
            targets=self.targets,
            named=not are_positions(self.inputs),
            origin=Origin(tuple(self.names), tuple(self.inputs), self.left_out, rows, tuple(self.notes)),
            baseline=baseline,
            reference=summarise(self.columns, raw),
        )


def survey(
    examples: Examples,
    reading: Reading,
    targets: Sequence[Column],
    notes: Notes,
    ignored: Collection[str] = (),
    level_counts: Mapping[str, pl.DataFrame] | None = None,
    time: str | None = None,
    model: ModelKind = "table",
    exposure: str | None = None,
) -> Schema:
    """`level_counts` are those of the whole table, if the examples are a sample of it."""
    examples = examples.weighty()
    frame = examples.inputs if isinstance(examples.inputs, pl.DataFrame) else reading.frame
    offered = [values for values in frame if values.name not in ignored]
    columns, left_out = choose_columns(offered, reading, level_counts or {})
    if exposure is not None:
        if examples.classes is not None or kind_of(frame[exposure]) != "number":
            raise GlassnetError("`exposure` goes with regression, and names a column of numbers.")
        if left_out.pop(exposure, None):
            columns.append(as_column(frame[exposure], reading))
    worded = judge_wordings(columns, examples, reading.declared) if model == "table" else {}
    unread = [column.name for column in columns if column.kind == "text" and column.name not in worded]
    left_out |= dict.fromkeys(unread, _SAYS_NOTHING if model == "table" else _NOT_READ)
    # With no column, the model can still learn the average, and a network needs one input.
    used = tuple(column for column in columns if column.name not in left_out) or (
        Column(offered[0].name, "category"),
    )
    schema = Schema(
        used, tuple(targets), reading.names, frame.columns, left_out, notes, time, (), worded, exposure
    )
    by_reason = {
        reason: [name for name in left_out if left_out[name] == reason] for reason in left_out.values()
    }
    notes.add(
        f"Column{'s' * (len(names) > 1)} {listing(names)} left out ({reason})."
        for reason, names in by_reason.items()
    )
    # A polynomial is a calibration, where one input should give the target away.
    found = {} if model == "polynomial" else find_leakage(examples, schema.encoder(), worded)
    leaks = list(found.items())[:_MOST_LEAKS]
    remedy = "If it is not known beforehand, the scores mislead: drop it."
    notes.add(
        (f"{name!r} alone gives away {share:.0%} of the target. {remedy}" for name, share in leaks),
        LeakageWarning,
    )

    def raw_of(rows: Array) -> Array:
        return schema.encoder().encode(without_infinities(as_frame(examples.inputs[rows])))

    names = [target.name for target in targets] or ["y"] * examples.targets.shape[1]
    limits = [
        (-np.inf, np.inf) if name in reading.declared else plausible_range(values, raw_of)
        for name, values in zip(names, examples.targets.T, strict=True)
        if examples.classes is None
    ]
    return replace(schema, limits=limits)


def marker_doubts(columns: Sequence[pl.Series], declared: Collection[str]) -> list[str]:
    """A sentence for each value, such as -999, that seems to mean "missing" in columns of no declared kind."""
    numeric = [values for values in columns if values.dtype.is_numeric() and values.name not in declared]
    suspects = {
        values.name: marker
        for values in numeric
        if (marker := suspected_marker(nameless(values))) is not None
    }
    by_marker = {
        marker: [name for name in suspects if suspects[name] == marker] for marker in suspects.values()
    }
    return [
        f"{marker:g} looks like a marker for missing values in {listing(names)}. If it is, give "
        f"`missing=[{marker:.15g}]`. If it is a real value, give `types={ {names[0]: 'number'} }`."
        for marker, names in by_marker.items()
    ]


def _verdicts(model: FittedModel) -> Iterator[str]:
    def is_useless(card: Scorecard | None) -> bool:
        if card is not None and model.settings.get("loss") == "absolute_error":
            return card.model["mae"] > _USELESS * card.baseline["mae"] > 0
        return card is not None and squared_error(card.model) > _USELESS * squared_error(card.baseline) > 0

    baseline = "always predicting the mean" if model.classes is None else "knowing how common each class is"
    baseline += " rate times the exposure" * bool(model.all(Expose))
    if is_useless(model.held_out):
        yield f"The model is no better than the baseline, which is {baseline}."
        return
    for name, card in model.on_new.items():
        if is_useless(card):
            rows = f"later rows by {name!r}" if card.is_later else f"new values of {name!r}"
            yield f"On {rows}, the model is no better than the baseline, which is {baseline}."
