"""From trained members to a model."""

from dataclasses import replace

import numpy as np

from glassnet.arrays import sample_rows
from glassnet.model.adjustments import Blend, Trend
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Ensemble, Rescale
from glassnet.model.record import Curves
from glassnet.tabular.design import Design
from glassnet.tabular.member import Trained
from glassnet.tabular.trends import fit_trend, with_recent_level

_ROWS_FOR_THE_TOTAL = 20_000


def assemble(design: Design, trained: list[Trained], n_jobs: int | None) -> FittedModel:
    features, losses = design.features, np.mean([member.losses for member in trained], axis=0)
    curves = Curves(
        losses[:, 0].tolist(), losses[:, 1].tolist(), [member.best_checkpoint for member in trained]
    )
    ensemble = Ensemble(
        features.records, features.knots, features.lookups, tuple(member.member for member in trained)
    )
    ensemble = with_recent_level(ensemble, design)
    _make_blank_texts_neutral(ensemble, design)
    model = FittedModel(
        "table", "classification", design.columns, (ensemble,), allows_missing=True, curves=curves
    )
    if not (scaling := design.targets.scaling):
        return replace(model, classes=design.sample.classes)
    if design.targets.is_multiplicative:
        scaling = _unbiased(ensemble, scaling, design, n_jobs)
    return replace(
        model, task="regression", operations=(ensemble, scaling, *filter(None, [design.bounds.if_any()]))
    )


def with_trend(model: FittedModel, design: Design, n_jobs: int | None) -> FittedModel:
    if model.task != "regression":
        return model
    if not (trend := fit_trend(model.find(Ensemble), model.find(Rescale), design, n_jobs)):
        return model
    for blend in model.all(Blend):
        trend = _handing_over(trend, blend)
    return model.with_before_bounds(trend)


def _make_blank_texts_neutral(ensemble: Ensemble, design: Design) -> None:
    """If training met none, a blank text gets the embedding of a score of 0, as one of unknown words does."""
    raw = design.sample.inputs
    [at_zero] = ensemble.locate(np.zeros((1, raw.shape[1])))
    for slot in range(len(design.columns), raw.shape[1]):
        if not np.isnan(raw[:, slot]).any():
            feature = design.features.of_column[slot]
            [lookup] = ensemble.lookups[ensemble.lookups["column"] == feature]
            below, blend = divmod(at_zero[feature], 1)
            for member in ensemble.members:
                rows = member.tables[lookup["first_row"] :][: lookup["rows"]]
                rows[-1] = (1 - blend) * rows[int(below)] + blend * rows[int(below) + 1]


def _handing_over(trend: Trend, blend: Blend) -> Trend:
    """Within the margin, a trend continues the ensemble's share alone, as the other members go on by themselves."""
    bounds, (low, high) = blend.steps[0], trend.limits
    edges = np.where(trend.ends > trend.starts, bounds.high[trend.columns], bounds.low[trend.columns])
    handover = edges.clip(low, high)
    starts, ends = np.append(trend.starts, handover), np.append(handover, trend.ends)
    slopes, rates = (np.concatenate([blend.own_share * part, part]) for part in (trend.slopes, trend.rates))
    return Trend(np.tile(trend.columns, 2), starts, ends, slopes, rates)


def _unbiased(ensemble: Ensemble, scaling: Rescale, design: Design, n_jobs: int | None) -> Rescale:
    """Where noise dominates, as with claims, early stopping favours low predictions. Scale them to the true total."""
    sample = design.sample.take(sample_rows(len(design.sample), _ROWS_FOR_THE_TOTAL))
    predicted = scaling.apply(ensemble.at(design.features.locate(sample.inputs), n_jobs))
    is_noisy = (sample.targets - predicted).var(axis=0) > predicted.var(axis=0) / 2
    factor = design.baseline / np.average(predicted, axis=0, weights=sample.weights)
    return Rescale(scaling.shift, scaling.scale * np.where(is_noisy, factor.clip(0.1, 10), 1.0))
