"""From probabilities to classes: thresholds and class weights. Neither changes the probabilities."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from glassnet import checks
from glassnet.arrays import Array
from glassnet.errors import GlassnetError, listing
from glassnet.metrics import Scores, sought_classes
from glassnet.model.fitted import FittedModel
from glassnet.tables.levels import Levels
from glassnet.tabular.held_out import HeldOut

Goal = Literal["f1", "balanced_accuracy", "accuracy", "mcc"]
Threshold = float | Goal
ClassWeight = Literal["balanced"] | Mapping[Any, float]

THRESHOLD = checks.number(0, 1, "[]") | checks.one_of(*get_args(Goal))
CLASS_WEIGHT = checks.one_of("balanced") | checks.Rule(
    "a dict of weights by class, none negative",
    lambda x: isinstance(x, Mapping) and checks.each(checks.number(0)).accepts(list(x.values())),
)

_PARTS = 5
_SHOWN = 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01


@dataclass(frozen=True)
class DecisionRule:
    threshold: Threshold | None = None
    class_weight: ClassWeight | None = None

    def check(self, classes: Array | None) -> None:
        """Before any time is spent on training."""
        if classes is None and self != NO_RULE:
            raise GlassnetError("`threshold` and `class_weight` go with classification.")
        if classes is not None and len(classes) > 2 and self.threshold is not None:
            raise GlassnetError(
                f"`threshold` needs two classes, not {len(classes)}. Give `class_weight` instead."
            )
        if classes is not None:
            self._weights(classes, np.ones(len(classes)))

    def applied(self, model: FittedModel, held_out: HeldOut, shares: Array) -> FittedModel:
        """The model with this rule, and with the held-out scores of its decisions."""
        if model.classes is None:
            return replace(model, held_out=held_out.scorecard(shares, model))
        weights, decided = self._weights(model.classes, shares), None
        goal = self.threshold
        if isinstance(goal, str):
            # Each part is decided by the threshold that the others chose, so the choice cannot flatter the score.
            parts, curve = np.arange(len(held_out.rows)) % _PARTS, _Curve.of(held_out, shares)
            others = np.array([curve.take(parts != part).best(goal) for part in range(_PARTS)])
            weights, decided = _as_weights(curve.best(goal)), (curve.probabilities >= others[parts]) * 1
        elif goal is not None:
            weights = _as_weights(goal)
        model = replace(model, class_weights=weights)
        card = held_out.scorecard(shares, model, decided)
        if len(shares) == 2:
            card = replace(card, by_threshold=_Curve.of(held_out, shares).table())
        return replace(model, held_out=card)

    def _weights(self, classes: Array, shares: Array) -> Array | None:
        if self.class_weight is None or isinstance(self.class_weight, str):
            return None if self.class_weight is None else 1 / shares / np.sum(1 / shares)
        weights, levels = np.ones(len(classes)), Levels.of_classes(classes)
        for label, weight in self.class_weight.items():
            if not (place := levels.places([label])[0]) >= 0:
                raise GlassnetError(
                    f"`class_weight` names {label!r}, but the classes are {listing(list(map(str, classes)))}."
                )
            weights[int(place)] = weight
        if not weights.any():
            raise GlassnetError("`class_weight` must give some class a weight above 0.")
        return weights / weights.sum()


NO_RULE = DecisionRule()


def _as_weights(threshold: float) -> Array:
    return np.array([threshold, 1.0 - threshold])


@dataclass(frozen=True)
class _Curve:
    """What each threshold on the second class's probability would give."""

    probabilities: Array
    is_second: Array
    weights: Array
    sought: int  # The class that precision and recall are of.

    @classmethod
    def of(cls, held_out: HeldOut, shares: Array) -> "_Curve":
        [sought] = sought_classes(shares)
        return cls(held_out.outputs[:, -1], held_out.targets[:, 0] == 1, held_out.weights, sought)

    def take(self, rows: Array) -> "_Curve":
        return _Curve(self.probabilities[rows], self.is_second[rows], self.weights[rows], self.sought)

    def best(self, goal: str) -> float:
        values = np.unique(np.append(self.probabilities, [0.0, 1.0]))
        between = (values[1:] + values[:-1]) / 2
        scores = np.nan_to_num(self._scores(between)[goal])
        return float(between[scores.argmax()]) if scores.max() > 0 else 0.5

    def table(self) -> dict[float, Scores]:
        thresholds = np.array(_SHOWN) if self.sought else 1 - np.array(_SHOWN)
        scores = self._scores(thresholds)
        return {
            threshold: {name: float(scores[name][row]) for name in ("flagged", "precision", "recall", "f1")}
            for row, threshold in enumerate(thresholds.round(2).tolist())
        }

    def _scores(self, thresholds: Array) -> dict[str, Array]:
        order = self.probabilities.argsort()
        by_class = self.weights[order] * (self.is_second[order] == np.array([[False], [True]]))
        running = np.pad(by_class.cumsum(axis=1), ((0, 0), (1, 0)))
        below = running[:, self.probabilities[order].searchsorted(thresholds)]
        above, turn = running[:, -1:] - below, slice(None, None, 1 if self.sought else -1)
        (passed, missed), (mistaken, found) = (part[turn] for part in (below, above)[turn])
        total = running[:, -1].sum()
        with np.errstate(invalid="ignore", divide="ignore"):
            margins = (found + mistaken) * (found + missed) * (passed + mistaken) * (passed + missed)
            return {
                "flagged": (found + mistaken) / total,
                "precision": found / (found + mistaken),
                "recall": found / (found + missed),
                "f1": 2 * found / (2 * found + mistaken + missed),
                "accuracy": (found + passed) / total,
                "balanced_accuracy": (found / (found + missed) + passed / (passed + mistaken)) / 2,
                "mcc": (found * passed - mistaken * missed) / np.sqrt(margins),
            }
