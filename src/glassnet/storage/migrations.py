"""Reading the descriptions that earlier releases wrote."""

from dataclasses import replace
from typing import Any

import numpy as np

from glassnet.arrays import Array
from glassnet.model import operations, polynomials
from glassnet.model.adjustments import UNBOUNDED, Trend
from glassnet.model.columns import Column, with_markers
from glassnet.model.fitted import Family, FittedModel
from glassnet.model.intervals import Intervals
from glassnet.model.record import Curves, Origin, PolynomialTerms, SavedSolver, Scorecard
from glassnet.storage.codec import BUILDERS, Builders

_FAMILIES: dict[str, Family] = {
    "Network": "network",
    "PolynomialRegressor": "polynomial",
    **dict.fromkeys(("MLPClassifier", "MLPRegressor"), "mlp"),
    **dict.fromkeys(("TableClassifier", "TableRegressor"), "table"),
}


def _model_1(estimator: str, record: dict[str, Any], **fields: Any) -> FittedModel:
    """Version 1 kept all but the operations in one untyped `record`, and its targets were names."""
    markers, spellings = tuple(map(str, record.get("missing", ()))), record.get("target_spellings", {})
    history, classes = record.get("history", {}), fields["classes"]
    targets = [Column(name, spelling=spellings.get(name)) for name in fields.pop("targets")]
    # Only dates had a spelling as well as labels.
    if classes is not None and classes.dtype.kind not in "iuf":
        targets = [replace(column, kind="date" if column.spelling else "category") for column in targets]
    fields |= {"columns": with_markers(fields["columns"], markers), "targets": with_markers(targets, markers)}
    training, validation = (
        list(record.get(name) or history.get(f"{name}_") or ())
        for name in ("loss_curve", "validation_loss_curve")
    )
    fields["curves"] = Curves(training, validation, list(record.get("best_checkpoints", ())))
    if "scores" in record:
        inputs = tuple(record["given_columns"])
        columns, notes = tuple(record.get("file_columns", inputs)), tuple(record.get("notes", ()))
        fields["origin"] = Origin(columns, inputs, record["left_out"], record["rows"], notes)
        fields["held_out"] = Scorecard(record["scored_rows"], **record["scores"])
        fields["baseline"] = record["trivial"]
    if "progress" in record:
        fields["solver"] = _solver_1(history, **record["progress"])
    if "coefficients" in record:
        fields["polynomial"] = PolynomialTerms(record["coefficients"], record["is_flat"])
    model = FittedModel(_FAMILIES[estimator], **fields)
    if model.family != "table":
        return model
    settings = model.settings
    if model.all(operations.Dense):  # Its settings were those of its one network.
        net = model.networks()[0].architecture
        network = {"hidden_layer_sizes": net.sizes[1:-1], "activation": net.activations} | settings
        settings = {"network": network, "random_state": network["random_state"]}
    return replace(model, settings=settings | ({"missing": list(markers)} if markers else {}))


def _solver_1(
    history: dict[str, Any], solver: str, memory: Any, pairs: Any, trust: dict[str, Any], **same: Any
) -> SavedSolver:
    return SavedSolver(
        solver,
        iterations=history["n_iter_"],
        rows_seen=history["t_"],
        loss=history.get("loss_"),
        best_loss=history["best_loss_"],
        validation_scores=history["validation_scores_"],
        best_validation_score=history["best_validation_score_"],
        descent=memory,
        curvature=pairs,
        damping=(trust["damping"], trust["penalties"], trust["expected_error"]),
        **same,
    )


def _trend_1(columns: Array, low: Array, high: Array, slopes_below: Array, slopes_above: Array) -> Trend:
    """Its lines went on for ever."""
    slopes = np.concatenate([slopes_below, slopes_above])
    ends = np.repeat([-UNBOUNDED, UNBOUNDED], len(columns))
    return Trend(np.tile(columns, 2), np.concatenate([low, high]), ends, slopes, np.zeros_like(slopes))


# For each earlier format version, what builds today's parts from its tags.
EARLIER_BUILDERS: dict[int, Builders] = {
    1: {
        "records": BUILDERS["records"],
        "labels": BUILDERS["labels"],
        "Network": BUILDERS["network"],
        "FittedModel": _model_1,
        "Column": Column,
        "Intervals": Intervals,
        "Standardise": operations.Standardise,
        "Restore": operations.Rescale,
        "Chebyshev": polynomials.Chebyshev,
        "Expand": operations.OneHot,
        "Dense": operations.Dense,
        "Member": operations.Member,
        "Ensemble": operations.Ensemble,
        "Trend": _trend_1,
    }
}
