"""Members of other kinds, for wide, tiny and smooth tables, and their weights beside the ensemble's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.metrics import row_scores
from glassnet.model.adjustments import UNBOUNDED, Blend, Clip
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Call, Dense, OneHot, Rescale, Standardise
from glassnet.network import Network
from glassnet.tabular.design import Design, Sample
from glassnet.tabular.folds import Folds
from glassnet.tabular.held_out import LEAST_LEFT, HeldOut, expected_of
from glassnet.tabular.linear import fit_linear
from glassnet.tabular.outliers import usual_range
from glassnet.tabular.plain import one_hot
from glassnet.tabular.smooth import fit_smooth

_MOST_ROWS, _MOST_RANK, _MOST_VALUES = 5000, 1000, 10_000_000
# These members go on past a column's range by this share of it. A trend takes over from there.
_MARGIN = 0.5
_STEPS, _PARTS, _LEAST_GAIN = 10, 5, 0.01
# One far row can make the standard error as large as any gain, so this much needs no more proof.
_CLEAR_GAIN = 0.5


class _Kind(NamedTuple):
    networks: Sequence[Network]
    held_out: HeldOut


class Blended(NamedTuple):
    model: FittedModel
    held_out: HeldOut
    linear: HeldOut  # What a linear model alone does on the same rows.
    linear_share: float = 0.0
    is_smooth: bool = False  # Whether smooth members have a share.


@dataclass(frozen=True)
class Blender:
    design: Design
    # If the design's sample is the whole table, and the held-out rows are among its rows.
    folds: Folds | None
    are_examples: bool  # Whether the held-out rows are numbered as the sample's are.
    is_grouped: bool
    tries_smooth: bool
    seed: int
    n_jobs: int | None

    def blend(self, model: FittedModel, held_out: HeldOut, raw: Array) -> Blended:
        """Blend other members in where that lowers the error on the held-out rows, whose values are `raw`."""
        design = self.design
        sample, inputs, steps = _sample_and_inputs(design)
        weights, is_classifier = sample.row_weights(), sample.classes is not None
        folds = self.folds if len(sample) == len(design.sample) else None
        targets, units = _targets_and_units(sample)

        def scored(members: int, rows: Array, outputs: Array) -> HeldOut:
            outputs = design.bounds.apply(units.apply(outputs)) if units else outputs
            is_wanted = np.isin(rows, held_out.rows) if folds else slice(None)
            rows, outputs = rows[is_wanted], outputs[is_wanted]
            found = expected_of(members, rows, outputs, sample.targets[rows], weights[rows], is_classifier)
            return replace(found, exposures=design.exposures(sample.inputs[found.rows]))

        blocks = folds.of_row if folds and self.is_grouped else None
        shares = design.baseline if is_classifier else None
        network, outputs = fit_linear(inputs, targets, weights, blocks, shares)
        linear = scored(1, np.arange(len(sample)), outputs)
        kinds = [_Kind((), held_out), _Kind([network], linear)]
        # The backtests on later rows know the ensemble alone, and the other kinds aim at the mean.
        may_blend = folds and not design.clock and not design.targets.is_median
        if folds and may_blend and units and self.tries_smooth and len(held_out.rows) == len(sample):
            by_kind = [
                np.mean(kind.held_out.scores["squared_error"] / units.scale**2, axis=1) for kind in kinds
            ]
            errors = min(by_kind, key=weights.dot)
            if smooth := fit_smooth(inputs, targets, weights, folds, errors, self.seed, self.n_jobs):
                networks, rows, parts = zip(*smooth, strict=True)
                kinds.append(
                    _Kind(networks, scored(len(smooth), np.concatenate(rows), np.concatenate(parts)))
                )
        if may_blend and (found := _weigh([kind.held_out for kind in kinds], units)):
            mix, held_out = found
            members = [
                (Dense(net), share / len(kind.networks))
                for kind, share in zip(kinds, mix, strict=True)
                if share
                for net in kind.networks
            ]
            dense, each = zip(*members, strict=True)
            model = model.with_before_bounds(Blend(steps, dense, np.array(each), units))
            return Blended(model, held_out, linear, mix[1], bool(mix[2:].any()))
        if folds:
            return Blended(model, held_out, linear)
        outputs = _in_runs(Blend(steps, (Dense(network),), np.ones(1), units), raw)
        if self.are_examples:  # Those that it was fitted to were also predicted without themselves.
            _, held, fitted = np.intersect1d(held_out.rows, sample.rows, return_indices=True)
            outputs[held] = linear.outputs[fitted]
        outputs = outputs if is_classifier else design.bounds.apply(outputs)
        scores = row_scores(outputs, held_out.targets, is_classifier)
        return Blended(model, held_out, replace(held_out, outputs=outputs, scores=scores))


def with_linear_member(model: FittedModel, design: Design, share: float) -> FittedModel:
    """For a stand-in, which takes the `share` that was chosen for the model."""
    sample, inputs, steps = _sample_and_inputs(design)
    targets, units = _targets_and_units(sample)
    network, _ = fit_linear(inputs, targets, sample.row_weights(), None, None if units else design.baseline)
    return model.with_before_bounds(Blend(steps, (Dense(network),), np.array([share]), units))


def _in_runs(blend: Blend, raw: Array) -> Array:
    """The members' outputs alone. All the rows' one-hot inputs at once could fill the memory."""
    runs = np.array_split(raw, -(-len(raw) // _MOST_RANK))
    width = blend.members[0].network.sizes[-1]
    return np.concatenate([blend.apply(np.zeros((len(run), width)), Call(run, 1)) for run in runs])


def _sample_and_inputs(design: Design) -> tuple[Sample, Array, tuple[Clip, OneHot, Standardise]]:
    """Rows that are few enough for a linear fit to be quick, its inputs, and the steps from raw values to those."""
    sample = design.sample.take(sample_rows(len(design.sample), _MOST_ROWS))
    encoding = one_hot(design.columns, sample.inputs, design.exposure)
    if (width := len(encoding.columns)) > _MOST_RANK:
        sample = sample.take(sample_rows(len(sample), min(_MOST_RANK, max(_MOST_VALUES // width, 100))))
    low, high = np.nan_to_num([usual_range(values) for values in sample.inputs.T]).T.clip(-1e100, 1e100)
    is_category = np.isin(
        np.arange(len(low)), [at for at, c in enumerate(design.columns) if c.kind == "category"]
    )
    margin = _MARGIN * (high - low)
    bounds = Clip(
        np.where(is_category, -UNBOUNDED, low - margin), np.where(is_category, UNBOUNDED, high + margin)
    )
    inputs = encoding.apply(bounds.apply(sample.inputs))
    # Standardising a rare flag would let its few rows escape the penalty.
    is_flag = ((inputs == inputs.min(axis=0)) | (inputs == inputs.max(axis=0))).all(axis=0)
    scale = np.where(is_flag, np.ptp(inputs, axis=0) / 2, inputs.std(axis=0))
    standardise = Standardise(inputs.mean(axis=0), np.where(scale > 0, scale, 1.0))
    return sample, standardise.apply(inputs), (bounds, encoding, standardise)


def _targets_and_units(sample: Sample) -> tuple[Array, Rescale | None]:
    """Standardised values, or one-hot classes, which have no units."""
    if sample.classes is not None:
        return sample.as_examples().ideal * 1.0, None
    deviations = sample.targets.std(axis=0)
    units = Rescale(sample.targets.mean(axis=0), np.where(deviations > 0, deviations, 1.0))
    return units.inverse().apply(sample.targets), units


def _weigh(kinds: list[HeldOut], units: Rescale | None) -> tuple[Array, HeldOut] | None:
    """The best mix of the kinds, of which the first is the ensemble; or None if no mix is clearly better than that.

    Each part of the rows is scored with the mix that the other parts chose, so the choice cannot flatter the score.
    """
    first, is_classifier = kinds[0], units is None
    mixes = (
        np.array([mix for mix in product(range(_STEPS, -1, -1), repeat=len(kinds)) if sum(mix) == _STEPS])
        / _STEPS
    )
    outputs = np.stack([kind.outputs for kind in kinds], axis=-1)
    # What each kind's unheld members add, beyond those that predicted the row.
    gains = {
        name: np.stack(
            [
                kind.scores[name] - row_scores(kind.outputs, first.targets, is_classifier)[name]
                for kind in kinds
            ],
            axis=-1,
        )
        for name in first.scores
        if name != "log_loss"
    }
    # The kinds mend the same confident mistakes, so those gains do not add up. Their chances of the truth are mixed.
    losses = [kind.scores["log_loss"] for kind in kinds if is_classifier]
    chances = np.exp(-np.stack(losses, axis=-1)) if losses else None

    def measured(mix: Array) -> dict[str, Array]:
        return row_scores(np.sum(outputs * mix, axis=-1), first.targets, is_classifier)

    def scores(mix: Array) -> dict[str, Array]:
        mixed = measured(mix)
        whole = {
            name: mixed[name] + np.sum(gains[name] * mix ** (2 if name == "squared_error" else 1), axis=-1)
            for name in gains
        }
        if chances is not None:
            whole["log_loss"] = -np.log(np.sum(chances * mix, axis=-1))
        return whole

    def errors(by_row: dict[str, Array]) -> Array:
        return first.weights * np.sum(by_row["squared_error"] / (units.scale**2 if units else 1.0), axis=1)

    by_mix, parts = np.array([errors(scores(mix)) for mix in mixes]), np.arange(len(first.rows)) % _PARTS
    floors = LEAST_LEFT * np.array([errors(measured(mix)) for mix in mixes])

    def chosen_by(rows: Array) -> Array:
        expected, least = by_mix[:, rows], floors[:, rows]
        is_credible = expected.sum(axis=1) >= least.sum(axis=1)
        return mixes[_cautious_best(np.where(is_credible[:, None], expected, least))]

    mix_of_row = np.array([chosen_by(parts != part) for part in range(_PARTS)])[parts, None]
    best, honest = chosen_by(parts >= 0), scores(mix_of_row)
    saved = by_mix[0] - errors(honest)
    needed = np.clip(_standard_error(saved), _LEAST_GAIN * by_mix[0].sum(), _CLEAR_GAIN * by_mix[0].sum())
    if best[0] == 1 or not saved.sum() > needed:
        return None
    shrinkage = float(best @ [kind.shrinkage for kind in kinds])
    return best, replace(
        first, outputs=np.sum(outputs * mix_of_row, axis=-1), scores=honest, shrinkage=shrinkage
    )


def _cautious_best(errors: Array) -> int:
    """Of (mixes, rows) errors, the first mix within a standard error of the best, which few rows choose by luck."""
    totals = errors.sum(axis=1)
    excess = errors - errors[totals.argmin()]
    return int(np.argmax(excess.sum(axis=1) <= np.minimum(_standard_error(excess), _CLEAR_GAIN * totals)))


def _standard_error(by_row: Array) -> Array:
    """Of the sum over rows."""
    return np.sqrt(by_row.var(axis=-1) * by_row.shape[-1])
