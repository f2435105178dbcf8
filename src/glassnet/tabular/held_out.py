"""What the members' held-out predictions say about the whole ensemble."""

from dataclasses import dataclass, replace

import numpy as np

from glassnet.arrays import Array
from glassnet.metrics import (
    Scores,
    Totals,
    confusion,
    is_lopsided,
    row_scores,
    search_scores,
    sought_classes,
)
from glassnet.model.adjustments import Clip
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Rescale
from glassnet.model.record import Scorecard
from glassnet.network import class_probabilities
from glassnet.tabular.member import Trained
from glassnet.tabular.targets import TargetEncoding

_MOST_PAIRS = 2000
# Of the squared error, the least that more members are taken to leave. One wild prediction could imply less than none.
LEAST_LEFT = 0.25


@dataclass(frozen=True)
class HeldOut:
    """A row for each row that some members did not train on, in the targets' own units."""

    rows: Array
    outputs: Array  # The mean of those members.
    targets: Array
    weights: Array
    scores: dict[str, Array]  # As expected of the whole ensemble.
    shrinkage: float  # The ensemble's typical error, as a share of that of `outputs`.
    # (rows, 1). With these, the outputs and targets are rates, and the weights include the exposures.
    exposures: Array | None = None
    # Row numbers in the user's table, and each one's place here. Copies share a place.
    in_table: tuple[Array, Array] | None = None

    @property
    def squared_errors(self) -> Array:
        """The mean for each target."""
        return np.average(self.scores["squared_error"], axis=0, weights=self.weights)

    @property
    def noise(self) -> float:
        """The least share of a target's variance, or of the classes', that is left as error."""
        errors, ideal = self.squared_errors, self.targets
        if "accuracy" in self.scores:
            return float(
                errors[0] / max(1 - np.sum((np.bincount(ideal[:, 0].astype(int)) / len(ideal)) ** 2), 1e-9)
            )
        return float(np.min(errors / (ideal.var(axis=0) + np.finfo(float).tiny)))

    def in_totals(self) -> "HeldOut":
        if (exposures := self.exposures) is None:
            return self
        scores = {
            name: part * exposures ** (1 + (name == "squared_error")) for name, part in self.scores.items()
        }
        outputs, targets = self.outputs * exposures, self.targets * exposures
        weights = self.weights / exposures[:, 0]
        return replace(self, outputs=outputs, targets=targets, weights=weights, scores=scores, exposures=None)

    def scorecard(self, baseline: Array, model: FittedModel, decided: Array | None = None) -> Scorecard:
        """Classes are `decided` by the model's rule, unless they are given."""
        guesses = np.broadcast_to(baseline, (len(self.rows), len(baseline)))
        scores = row_scores(guesses, self.targets, model.classes is not None)
        guessing = replace(self, outputs=guesses, scores=scores)
        return Scorecard(
            len(self.rows), self._scores(baseline, model, decided), guessing._scores(baseline, model)
        )

    def by_table_row(self, rows: int) -> Array:
        """The outputs, and NaN for each of the table's rows that was not held out."""
        numbers, places = self.in_table or (self.rows, slice(None))
        outputs = np.full((rows, self.outputs.shape[1]), np.nan)
        outputs[numbers] = self.outputs[places]
        return outputs

    def _scores(self, shares: Array, model: FittedModel, decided: Array | None = None) -> Scores:
        totals = self.in_totals()
        scores = Totals().add(totals.scores, totals.targets, totals.weights).scores()
        if model.classes is None:
            return scores
        actual = self.targets[:, 0].astype(int)
        decided = model.class_numbers(self.outputs) if decided is None else decided
        counts = confusion(actual, decided, len(shares), self.weights)
        # From the counts, so that it agrees with precision and recall.
        scores["accuracy"] = float(counts.trace() / counts.sum())
        found = search_scores(
            class_probabilities(self.outputs), actual, counts, self.weights, sought_classes(shares)
        )
        return found | scores if is_lopsided(shares) else scores | found


def pool(trained: list[Trained], model: FittedModel, encoding: TargetEncoding) -> tuple[HeldOut, Array]:
    """Also return the rows' positions among the knots."""
    parts = [(member.held_out, member.predictions) for member in trained]
    rows = np.concatenate([part.rows[part.scored] for part, _ in parts])
    outputs = np.concatenate([predictions[part.scored] for part, predictions in parts], dtype=float)
    targets = np.concatenate([part.data.targets[part.scored] for part, _ in parts], dtype=float)
    weights = np.concatenate([part.data.row_weights()[part.scored] for part, _ in parts])
    positions = np.concatenate([part.data.inputs[part.scored] for part, _ in parts])
    if encoding.scaling:
        outputs, targets = model.find(Rescale).apply(outputs), encoding.scaling.apply(targets)
    for bounds in model.all(Clip):
        outputs = bounds.apply(outputs)
    held_out = expected_of(len(trained), rows, outputs, targets, weights, encoding.scaling is None)
    return held_out, positions[np.unique(rows, return_index=True)[1]]


def expected_of(
    members: int, rows: Array, outputs: Array, targets: Array, weights: Array, is_classifier: bool
) -> HeldOut:
    """A row comes once for each of the k members that predicted it unseen, and k do worse than all M `members`.

    Averaging cuts the squared error by exactly (1 - 1/k) of the members' variance, and most scores by nearly that.
    So the gain from one member to k, which can be measured, gives the further gain from k to M.
    """
    rows, first, place, k = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)

    def by_row(values: Array) -> Array:
        return np.column_stack([np.bincount(place, column) / k for column in values.T])

    mean, others = by_row(outputs), np.maximum(1 - k / members, 0)[:, None]
    with np.errstate(all="ignore"):
        alone = row_scores(outputs, targets, is_classifier)
        together = row_scores(mean, targets[first], is_classifier)
        further = others / np.maximum(k - 1, 1)[:, None]
        gains = {name: further * (by_row(alone[name]) - now) for name, now in together.items()}
        error, gain = (weights[first] @ each["squared_error"] for each in (together, gains))
        believed = np.fmin((1 - LEAST_LEFT) * error / np.abs(gain), 1.0)
        scores = {name: now - believed * gains[name] for name, now in together.items()}
        ratio = 1 - np.sum(believed * gain) / error.sum()
    if is_classifier:
        rest = by_row(_of_other_members(class_probabilities(outputs), place))
        whole = (1 - others) * class_probabilities(mean) + others * rest
        scores["log_loss"] = row_scores(whole, targets[first], True)["log_loss"]
    shrinkage = float(np.sqrt(np.clip(ratio, LEAST_LEFT, 1.0))) if np.isfinite(ratio) else 1.0
    return HeldOut(rows, mean, targets[first], weights[first], scores, shrinkage)


def _of_other_members(probabilities: Array, place: Array) -> Array:
    """What another member would say of the same row: the same, tempered by as much as pairs of them disagree.

    The log loss needs this. Its confident mistakes are rarely shared by all, so it gains far more from many members.
    """
    order = np.argsort(place, kind="stable")
    pairs = np.flatnonzero(np.diff(place[order]) == 0)[:_MOST_PAIRS]
    if not len(pairs):
        return probabilities
    one, other = order[np.append(pairs, pairs + 1)], order[np.append(pairs + 1, pairs)]

    def tempered(rows: Array | slice, power: float) -> Array:
        raised = np.maximum(probabilities[rows], 1e-7) ** power
        return raised / raised.sum(axis=1, keepdims=True)

    powers = np.geomspace(0.1, 1.0, 16)
    costs = [-np.sum(probabilities[other] * np.log(tempered(one, power))) for power in powers]
    return tempered(slice(None), powers[np.argmin(costs)])
