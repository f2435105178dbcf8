"""The columns that `predict` adds for `explain`."""

import numpy as np
import polars as pl

from glassnet.arrays import Array, Reservoir
from glassnet.model.explanation import output_names, reasons, towards_decisions
from glassnet.model.shapley import MOST_BACKGROUND_ROWS, Explainer
from glassnet.tables.explaining import own_values, side_by_side
from glassnet.tables.predicting import Predictor
from glassnet.tables.rezoning import keep_zones
from glassnet.workflow.sources import Source, naming_places


class Reasoner:
    def __init__(
        self, predictor: Predictor, most: int, background: Source | None, n_jobs: int | None
    ) -> None:
        self._predictor, self._most = predictor, min(most, len(predictor.model.columns))
        rows = _sample(predictor, background) if background else None
        self._explainer = Explainer(predictor.model, rows, n_jobs=n_jobs)

    def columns(
        self, frame: pl.DataFrame, raw: Array, outputs: Array, n_jobs: int | None
    ) -> dict[str, pl.Series]:
        """A row that has fewer reasons than were asked for ends in gaps."""
        return {
            f"reason_{place + 1}{suffix}": pl.Series(
                [row[place] if place < len(row) else None for row in rows], dtype=pl.String
            )
            for suffix, rows in self._worded(frame, raw, outputs, n_jobs).items()
            for place in range(self._most)
        }

    def _worded(
        self, frame: pl.DataFrame, raw: Array, outputs: Array, n_jobs: int | None
    ) -> dict[str, list[list[str]]]:
        """Each row's reasons, by the suffix of the prediction's column."""
        model, values = self._predictor.model, own_values(self._predictor, frame, raw)
        names, data = list(values), side_by_side(values)
        contributions = self._explainer.contributions(raw, outputs, n_jobs)

        def worded(changes: Array, labels: list[str] | list[None]) -> list[list[str]]:
            rows = zip(changes, data, labels, strict=True)
            return [reasons(change, names, row, self._most, label) for change, row, label in rows]

        if model.task == "classification":
            return {"": worded(*towards_decisions(model, contributions, outputs))}
        count = outputs.shape[1]
        return {
            suffix: worded(changes, [None] * len(raw) if model.classes is None else [label] * len(raw))
            for suffix, label, changes in zip(
                model.suffixes(count),
                output_names(model, count),
                np.moveaxis(contributions, 2, 0),
                strict=True,
            )
        }


def _sample(predictor: Predictor, source: Source) -> Array:
    sample = Reservoir(MOST_BACKGROUND_ROWS)
    for part, reading in source.readings(predictor.expected):
        with naming_places(part, keep_zones(reading, predictor.expected)):
            for _, raw in predictor.encoder.chunks(reading.frame):
                sample.add(raw)
    return sample.arrays()[0]
