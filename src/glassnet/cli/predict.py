"""glassnet predict"""

from argparse import Namespace
from collections import Counter

import numpy as np
import polars as pl

from glassnet.cli.arguments import check_output
from glassnet.cli.console import answer, count, tell
from glassnet.cli.files import ModelInput, naming_places, read_for_model
from glassnet.engine.layout import Array
from glassnet.errors import GlassnetError, listing
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Trend
from glassnet.storage.model_file import read_model
from glassnet.tables.writing import write_table


def run(given: Namespace) -> None:
    check_output(given.out, given.file, given.model)
    model = read_model(given.model)
    if given.probabilities and model.classes is None:
        raise GlassnetError("--probabilities needs a classifier. For a regression, try --interval 0.9.")
    table, surprises = read_for_model(model, given.file, given), Surprises()
    frame = predictions(table, given, surprises)
    surprises.report(model)
    summary = {"rows": len(frame), "far_outside": surprises.far_rows}
    if given.out or not given.as_json:
        write_table(frame, given.out)
    if given.as_json:
        answer(
            "", summary | ({"out": given.out} if given.out else frame.to_dict(as_series=False)), as_json=True
        )
    if given.out:
        tell(f"Wrote {count(len(frame), 'prediction')} to {given.out}.")


class Surprises:
    """Counts what the model has not met in training."""

    def __init__(self) -> None:
        self.far_rows, self._far, self._unknown = 0, Counter[str](), Counter[str]()

    def notice(self, model: FittedModel, frame: pl.DataFrame, raw: Array) -> None:
        far = model.far_outside(raw)
        self.far_rows += int(far.any(axis=1).sum())
        for column, values, far_count, missing in zip(
            model.columns, frame, far.sum(axis=0), np.isnan(raw).sum(axis=0), strict=True
        ):
            self._far[column.name] += far_count
            self._unknown[column.name] += missing - values.null_count() if column.levels else 0

    def report(self, model: FittedModel) -> None:
        if self.far_rows:
            has_edges = model.allows_missing and not model.all(Trend)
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


def predictions(table: ModelInput, given: Namespace, surprises: Surprises) -> pl.DataFrame:
    model, parts = table.model, []
    with naming_places(given.file, table.reading):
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
    return pl.DataFrame([*kept, *(pl.Series(name, values) for name, values in columns.items())])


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
