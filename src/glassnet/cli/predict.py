"""glassnet predict"""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from glassnet.arrays import Array
from glassnet.cli.arguments import check_output
from glassnet.cli.console import answer, count, tell, tell_notes
from glassnet.cli.files import as_model_input, expectations, naming_places
from glassnet.cli.memory import Budget, budget_for
from glassnet.cluster import Cluster, connected
from glassnet.errors import GlassnetError, listing
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Ensemble, Trend
from glassnet.storage.model_file import read_model
from glassnet.tables.reading import Reading, read
from glassnet.tables.reading.pieces import Piece, pieces
from glassnet.tables.writing import write_table

Outcome = tuple[pl.DataFrame, "Surprises"]

_SMALLEST_PARTITION = 4 << 20


def run(given: Namespace) -> None:
    check_output(given.out, given.file, given.model)
    model = read_model(given.model)
    if given.probabilities and model.classes is None:
        raise GlassnetError("--probabilities needs a classifier. For a regression, try --interval 0.9.")
    surprises, budget = Surprises(), budget_for(given.file, given.memory)
    with connected(given.cluster) as cluster:
        frames = _noted(_predict(model, given, budget, cluster), surprises)
        if given.as_json and not given.out:
            listed = pl.concat(frames).to_dict(as_series=False)
        else:
            write_table(frames, given.out)
            listed = {"out": given.out}
    surprises.report(model)
    if given.as_json:
        answer("", {"rows": surprises.rows, "far_outside": surprises.far_rows} | listed, as_json=True)
    if given.out:
        tell(f"Wrote {count(surprises.rows, 'prediction')} to {given.out}.")


def _predict(
    model: FittedModel, given: Namespace, budget: Budget | None, cluster: Cluster | None
) -> Iterator[Outcome]:
    path, (options, expected) = Path(given.file), expectations(model, given)
    if not budget or (budget.fits and not cluster and not path.is_dir()):
        if cluster:
            raise GlassnetError("--cluster needs CSV or Parquet files, which can be cut into pieces.")
        return iter([_predict_reading(model, given, given.file, read(given.file, options, expected))])
    if not cluster:
        return (
            _predict_piece((model, given), piece)
            for piece in pieces(path, options, expected, budget.piece_bytes)
        )
    size = max(min(budget.piece_bytes, budget.table_bytes) // (2 * cluster.slots()), _SMALLEST_PARTITION)
    partitions = ((piece,) for piece in pieces(path, options, expected, size))
    return cluster.map(_predict_piece, (model, Namespace(**vars(given) | {"jobs": 1})), partitions)


def _predict_piece(job: tuple[FittedModel, Namespace], piece: Piece) -> Outcome:
    return _predict_reading(*job, str(piece.path), piece.read(*expectations(*job)))


def _noted(outcomes: Iterator[Outcome], total: "Surprises") -> Iterator[pl.DataFrame]:
    for frame, surprises in outcomes:
        total.add(surprises)
        yield frame


@dataclass
class Surprises:
    """Counts what the model has not met in training."""

    rows: int = 0
    far_rows: int = 0
    notes: list[str] = field(default_factory=list)
    _far: Counter[str] = field(default_factory=Counter)
    _unknown: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Surprises") -> None:
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)

    def notice(self, model: FittedModel, frame: pl.DataFrame, raw: Array) -> None:
        far = model.far_outside(raw)
        self.far_rows += int(far.any(axis=1).sum())
        for column, values, far_count, missing in zip(
            model.columns, frame, far.sum(axis=0), np.isnan(raw).sum(axis=0), strict=True
        ):
            self._far[column.name] += far_count
            self._unknown[column.name] += missing - values.null_count() if column.levels else 0

    def report(self, model: FittedModel) -> None:
        tell_notes(self.notes)
        if self.far_rows:
            has_edges = model.all(Ensemble) and not model.all(Trend)
            outcome = (
                "They are predicted as if at its edge."
                if has_edges
                else "Their predictions are extrapolated."
            )
            tell(
                f"Note: {count(self.far_rows, 'row')} far outside the training range, "
                f"in {listing(list(+self._far))}. {outcome}"
            )
        if unknown := +self._unknown:
            tell(
                f"Note: {count(unknown.total(), 'value')} new or rare in training, and taken as missing, "
                f"in {listing(list(unknown))}."
            )


def _predict_reading(model: FittedModel, given: Namespace, path: str, reading: Reading) -> Outcome:
    table, parts = as_model_input(model, path, reading, expectations(model, given)[1]), []
    surprises = Surprises(len(reading.frame), notes=[f"{path}: {note}" for note in reading.notes])
    with naming_places(path, reading):
        kept = table.reading.verbatim(table.reading.frame.columns if given.keep_all else given.keep or [])
        for start, raw in table.raw_chunks():
            parts.append(model.outputs(raw, given.jobs, start))
            surprises.notice(model, table.frame.slice(start, len(raw)), raw)
    columns = _columns(model, np.concatenate(parts), given.probabilities, given.interval)
    for name in columns.keys() & kept.columns:
        spare = name
        while spare in columns or spare in kept.columns:
            spare += "_input"
        kept = kept.rename({name: spare})
    return pl.DataFrame([*kept, *(pl.Series(name, values) for name, values in columns.items())]), surprises


def _columns(
    model: FittedModel, outputs: Array, probabilities: bool, coverage: float | None
) -> dict[str, Array]:
    decided = model.decide(outputs)
    names = model.targets or range(1, outputs.shape[1] + 1)
    suffixes = [""] if decided.ndim == 1 else [f"_{name}" for name in names]
    columns = {
        f"prediction{suffix}": values
        for suffix, values in zip(suffixes, np.atleast_2d(decided.T), strict=True)
    }
    if probabilities and model.classes is not None:
        columns |= {
            f"probability_{label}": values
            for label, values in zip(model.classes, model.probabilities(outputs).T, strict=False)
        }
    if coverage is not None:
        for suffix, (lower, upper) in zip(
            suffixes, model.interval(outputs, coverage).transpose(1, 2, 0), strict=True
        ):
            columns |= {f"lower{suffix}": lower, f"upper{suffix}": upper}
    return columns
