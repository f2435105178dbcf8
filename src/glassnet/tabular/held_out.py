"""What the members' held-out predictions say about the whole ensemble."""

from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array
from glassnet.metrics import Totals, row_scores, score
from glassnet.model.record import Scorecard
from glassnet.tabular.member import Trained
from glassnet.tabular.targets import TargetEncoding


@dataclass(frozen=True)
class HeldOut:
    """A row for each row that some members did not train on, in the targets' own units."""

    rows: Array
    outputs: Array  # The mean of those members.
    targets: Array
    weights: Array
    scores: dict[str, Array]  # As expected of the whole ensemble.
    shrinkage: float  # The ensemble's typical error, as a share of that of `outputs`.

    def scorecard(self, baseline: Array) -> Scorecard:
        guesses = np.broadcast_to(baseline, (len(self.rows), len(baseline)))
        own = Totals().add(self.scores, self.targets, self.weights).scores()
        return Scorecard(len(self.rows), own, score(guesses, self.targets, "accuracy" in own, self.weights))


def pool(trained: list[Trained], encoding: TargetEncoding) -> HeldOut:
    """A row is unseen by only k of the M members, and k do worse than M.

    Averaging cuts the squared error by exactly (1 - 1/k) of the members' variance, and most scores by nearly that.
    So the gain from one member to k, which can be measured, gives the further gain from k to M. The log loss gains
    most from the second member, so it is left as measured, on the cautious side.
    """
    parts = [(member.held_out, member.predictions) for member in trained]
    rows = np.concatenate([part.rows[part.scored] for part, _ in parts])
    outputs = np.concatenate([predictions[part.scored] for part, predictions in parts], dtype=float)
    targets = np.concatenate([part.data.targets[part.scored] for part, _ in parts], dtype=float)
    weights = np.concatenate([part.data.row_weights()[part.scored] for part, _ in parts])
    if encoding.scaling:
        outputs, targets = encoding.scaling.apply(outputs), encoding.scaling.apply(targets)
    rows, first, place, k = np.unique(rows, return_index=True, return_inverse=True, return_counts=True)

    def by_row(values: Array) -> Array:
        return np.column_stack([np.bincount(place, column) / k for column in values.T])

    mean = by_row(outputs)
    with np.errstate(over="ignore", invalid="ignore"):
        alone = row_scores(outputs, targets, is_classifier=encoding.scaling is None)
        together = row_scores(mean, targets[first], is_classifier=encoding.scaling is None)
        further = ((1 - k / len(trained)) / np.maximum(k - 1, 1))[:, None]
        scores = {name: now + further * (now - by_row(alone[name])) for name, now in together.items()}
        scores |= {"log_loss": together["log_loss"]} if "log_loss" in scores else {}
        ratio = (weights[first] @ scores["squared_error"]).sum() / (
            weights[first] @ together["squared_error"]
        ).sum()
    shrinkage = float(np.sqrt(np.clip(ratio, 0.25, 1.0))) if np.isfinite(ratio) else 1.0
    return HeldOut(rows, mean, targets[first], weights[first], scores, shrinkage)
