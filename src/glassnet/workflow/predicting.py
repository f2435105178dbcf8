"""`predict`: from a model and a table to a table of predictions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from glassnet import checks
from glassnet.arrays import Array
from glassnet.cluster import Cluster, connected
from glassnet.errors import GlassnetError
from glassnet.forking import is_polars_stranded, require_polars
from glassnet.model.columns import with_markers
from glassnet.model.fitted import FittedModel
from glassnet.model.fitted_polynomial import FittedPolynomial
from glassnet.persistence import Location, Model, describe
from glassnet.tables.encoding import Novelty
from glassnet.tables.frames import as_frame, as_series, has_numbered_columns
from glassnet.tables.predicting import Predictor
from glassnet.tables.reading import Reading, ReadOptions, find_column
from glassnet.tables.reading.options import as_texts
from glassnet.tables.rezoning import keep_zones
from glassnet.tables.uncertainty import QUANTILES
from glassnet.tables.writing import aligned, write_table
from glassnet.workflow.outputs import check_output, naming_full_disk
from glassnet.workflow.reasons import Reasoner
from glassnet.workflow.sources import Part, Source, Whole, naming_places, placed_notes

_SMALLEST_PARTITION = 4 << 20
_VALUES_PER_BATCH = 1 << 21  # Probabilities and reasons may take far more room than their table.


@dataclass(frozen=True)
class Wanted:
    """The columns to give beside the predictions."""

    keep: Sequence[str] = ()
    keep_all: bool = False
    probabilities: bool = False
    interval: float | None = None
    explain: int | None = None
    background: Any = None  # A path or a frame.
    quantiles: Sequence[float] = ()
    std: bool = False


def predict(
    model: "Model | Location",
    source: Any,
    *,
    out: Location | None = None,
    keep: Sequence[str] = (),
    keep_all: bool = False,
    probabilities: bool = False,
    interval: float | None = None,
    quantiles: Sequence[float] = (),
    std: bool = False,
    explain: int | None = None,
    background: Any = None,
    memory: str | int | None = None,
    cluster: Any = None,
    jobs: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    missing: Sequence[str | float] = (),
    dates: str | None = None,
    sheet: str | int | None = None,
) -> pl.DataFrame | None:
    """Give one prediction for each row of a table, in order, as `glassnet predict` does.

    New levels, rows far outside the training range and damaged cells each raise a DataWarning.

    Parameters
    ----------
    model : a fitted estimator, a Network, or the path of a model file
    source : path of a file or folder, or a frame
    out : path, optional
        A .csv, .tsv, .parquet or .xlsx file to stream the predictions to.
    keep : list of str
        Input columns to copy to the result.
    keep_all : bool
        Copy them all.
    probabilities : bool
        Add each class's probability.
    interval : float, optional
        Add "lower" and "upper" ends with this coverage, such as 0.9.
    quantiles : list of float
        Add a column such as "quantile_0.1" for each.
    std : bool
        Add "std", the standard deviation of each prediction's error.
    explain : int, optional
        Add this many main reasons for each prediction, in words, as "reason_1", "reason_2", ...
    background : path or frame, optional
        The rows that the reasons compare with, as in a model's `explain`.
    memory, cluster, jobs
        As in `fit`.
    separator, decimal, encoding, header, missing, dates, sheet
        As in `read_table`. The markers that training was given hold too.

    Returns
    -------
    polars.DataFrame, or None with `out`

    Examples
    --------
    >>> import glassnet
    >>> model = glassnet.fit("examples/penguins.csv", target="species", preset="fast")
    >>> glassnet.predict(model, "examples/penguins.csv", keep=["island"]).row(0, named=True)
    {'island': 'Torgersen', 'prediction': 'Adelie'}
    """
    options = ReadOptions(separator, decimal, encoding, header, missing, sheet=sheet, dates=dates)
    background = named_for(model, background)
    wanted = Wanted(as_texts(keep), keep_all, probabilities, interval, explain, background, quantiles, std)
    table = Source(named_for(model, source), options, memory)
    return predict_table(model, table, wanted, out, cluster, jobs)[0]


def predict_table(
    model: "Model | Location",
    source: Source,
    wanted: Wanted,
    out: Location | None,
    cluster: Any,
    jobs: int | None,
) -> tuple[pl.DataFrame | None, Novelty]:
    """`predict`, with its counts. `out` may be "-" for stdout."""
    checks.check_option("jobs", jobs, checks.THREADS)
    checks.check_option("interval", wanted.interval, checks.number(0, 1, "()"))
    checks.check_option("quantiles", wanted.quantiles, QUANTILES)
    checks.check_option("explain", wanted.explain, checks.whole(0))
    if wanted.background is not None and not wanted.explain:
        raise GlassnetError("`background` is for the reasons. Ask for some, as with `explain=3`.")
    check_output("out", out, source.path, model, wanted.background)
    for name in "keep_all", "probabilities", "std":
        checks.check_option(name, getattr(wanted, name), checks.FLAG | checks.whole(0, 1))
    if source.path is not None or out is not None:
        require_polars("Reading or writing a file")
    if source.options.decimal or source.options.dates:
        require_polars("Giving `decimal` or `dates`")
    fitted = with_more_markers(describe(model), source.options)
    if wanted.probabilities and fitted.classes is None:
        raise GlassnetError("`probabilities` needs a classifier. For a regression, try `interval=0.9`.")
    require_regression(fitted, interval=wanted.interval, quantiles=np.size(wanted.quantiles), std=wanted.std)
    predictor, total = Predictor(fitted), Novelty()
    background = None if wanted.background is None else source.sibling(wanted.background)
    reasoner = Reasoner(predictor, wanted.explain, background, jobs) if wanted.explain else None
    job = _Job(predictor, source.options, replace(wanted, background=None), jobs, reasoner)

    def frames(workers: Cluster | None) -> Iterator[pl.DataFrame]:
        if workers:
            partitions = ((part,) for part in _partitions(source, job, workers))
            for frame, novelty in workers.map(_Job.at_once, replace(job, n_jobs=1), partitions):
                total.add(novelty)
                yield frame
        else:
            for part in source.parts(predictor.expected):
                yield from job.in_batches(part, total, math.inf if out is None else _VALUES_PER_BATCH)

    with connected(cluster) as workers:
        if out is not None:
            with naming_full_disk(out):
                write_table(frames(workers), out)
        result = pl.concat(aligned(frames(workers)), how="vertical_relaxed") if out is None else None
    predictor.warn(total)
    return result, total


def require_regression(model: FittedModel, **options: object) -> None:
    if model.classes is not None and (given := [name for name, value in options.items() if value]):
        raise GlassnetError(
            f"`{given[0]}` goes with regression. A classifier's probabilities say how sure it is."
        )


def named_for(model: "Model | Location", source: Any) -> Any:
    """A table whose columns are labelled 0, 1, ... gets the model's names for them."""
    if not has_numbered_columns(source):
        return source
    return as_frame(source, Predictor(describe(model)).expected.layouts[0])


def with_more_markers(model: FittedModel, options: ReadOptions) -> FittedModel:
    return replace(model, columns=with_markers(model.columns, options.missing)) if options.missing else model


@dataclass(frozen=True)
class _Job:
    predictor: Predictor
    options: ReadOptions
    wanted: Wanted
    n_jobs: int | None
    reasoner: Reasoner | None = None

    def at_once(self, part: Part) -> tuple[pl.DataFrame, Novelty]:
        [frame] = self.in_batches(part, novelty := Novelty(), math.inf)
        return frame, novelty

    def in_batches(self, part: Part, novelty: Novelty, most_values: float) -> Iterator[pl.DataFrame]:
        if is_polars_stranded() and isinstance(part, Whole) and part.frame is not None:
            reading = Reading(part.frame, part.frame.columns, written=part.frame)  # The encoder will read it.
        else:
            reading = keep_zones(part.read(self.options, self.predictor.expected), self.predictor.expected)
        novelty.notes += placed_notes(part, reading)
        with naming_places(part, reading):
            names = [find_column(name, reading.names) for name in self.wanted.keep]
            kept = reading.verbatim(reading.names if self.wanted.keep_all else list(dict.fromkeys(names)))
            batch, first, done = dict[str, pl.Series](), 0, 0
            for raw, outputs in self.predictor.chunks(reading.frame, novelty, self.n_jobs):
                run = _predictions(self.predictor.model, outputs)
                doubts = _uncertainties(self.predictor.model, raw, outputs, self.wanted)
                run |= {name: pl.Series(values) for name, values in doubts}
                if self.reasoner:
                    run |= self.reasoner.columns(
                        reading.frame[done : done + len(raw)], raw, outputs, self.n_jobs
                    )
                batch = {name: batch[name].append(run[name]) for name in batch} or run
                done += len(raw)
                if done == len(reading.frame) or (done - first) * len(batch) >= most_values:
                    yield _side_by_side([values[first:done] for values in kept], batch)
                    batch, first = {}, done


def _side_by_side(kept: list[pl.Series], added: dict[str, pl.Series]) -> pl.DataFrame:
    """An input column that has the name of an added one is renamed."""
    taken, columns = {*added, *(values.name for values in kept)}, {}
    for values in kept:
        name = values.name
        while values.name in added and name in taken:
            name += "_input"
        taken.add(name)
        columns[name] = values
    return pl.DataFrame([values.alias(name) for name, values in (columns | added).items()])


def _partitions(source: Source, job: _Job, workers: Cluster) -> Iterator[Part]:
    if (frame := source.whole.frame) is not None:
        return iter([Whole(None, frame)])
    if source.budget is None:
        raise GlassnetError("`cluster` needs CSV or Parquet files, which can be cut into pieces.")
    size = min(source.budget.piece_bytes, source.budget.table_bytes) // (2 * workers.slots())
    return source.parts(job.predictor.expected, max(size, _SMALLEST_PARTITION))


def _predictions(model: FittedModel, outputs: Array) -> dict[str, pl.Series]:
    if model.task == "classification":
        labels = as_series(model.classes)
        return {"prediction": labels.gather(model.class_numbers(outputs).clip(max=len(labels) - 1))}
    each = zip(model.suffixes(outputs.shape[1]), np.atleast_2d(model.decide(outputs).T), strict=True)
    return {f"prediction{suffix}": pl.Series(values) for suffix, values in each}


def _uncertainties(
    model: FittedModel, raw: Array, outputs: Array, wanted: Wanted
) -> Iterator[tuple[str, Array]]:
    """The columns that say how sure each prediction is."""
    suffixes = model.suffixes(outputs.shape[1])
    if wanted.probabilities:
        names = (f"probability_{label}" for label in model.class_labels)
        yield from zip(names, model.probabilities(outputs).T, strict=False)
    if wanted.interval is not None:
        ends = (FittedPolynomial(model) if model.polynomial else model).interval(
            raw, outputs, wanted.interval
        )
        for suffix, (lower, upper) in zip(suffixes, ends.transpose(1, 2, 0), strict=True):
            yield from ((f"lower{suffix}", lower), (f"upper{suffix}", upper))
    shares = np.array(wanted.quantiles, float, ndmin=1)
    deviations = model.require_intervals().deviations(outputs, raw) if wanted.std else None
    quantiles = model.quantiles(raw, outputs, shares) if len(shares) else None
    for target, suffix in enumerate(suffixes):
        if deviations is not None:
            yield f"std{suffix}", deviations[:, target]
        if quantiles is not None:
            names = (f"quantile_{share}{suffix}" for share in shares.tolist())
            yield from zip(names, quantiles[:, target].T, strict=True)
