"""The usual scores of each task, beside the baseline's. A score that the rows leave undefined is NaN."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from glassnet.arrays import Array
from glassnet.evaluation.outcomes import ClassOutcomes, Outcomes
from glassnet.metrics import Scores, row_scores, summarise


@dataclass(frozen=True)
class Evaluation:
    outcomes: Sequence[Outcomes]
    scores: dict[str, Scores]  # Of the "model" and of the "baseline".
    per_target: dict[str, dict[str, Scores]]  # If there are several.
    per_class: dict[str, Scores]  # For classification: the classes that occur or are predicted.
    confusion: Array  # How many rows of each of those classes were predicted as each.

    @property
    def rows(self) -> int:
        return len(self.outcomes[0].actual)


def evaluate(outcomes: Sequence[Outcomes]) -> Evaluation:
    first, per_class, confusion = outcomes[0], dict[str, Scores](), np.zeros((0, 0), int)
    each = [
        _class_scores(part) if isinstance(part, ClassOutcomes) else _number_scores([part])
        for part in outcomes
    ]
    if len(outcomes) > 1:
        scores = (
            _label_scores(outcomes, each) if isinstance(first, ClassOutcomes) else _number_scores(outcomes)
        )
        per_target = {part.name: own for part, own in zip(outcomes, each, strict=True)}
        return Evaluation(outcomes, scores, per_target, per_class, confusion)
    if isinstance(first, ClassOutcomes):
        per_class, confusion = _class_by_class(first)
    return Evaluation(outcomes, each[0], {}, per_class, confusion)


def squared_error(scores: Scores) -> float:
    """The one measure that every task has: the Brier score is the squared error of probabilities."""
    return scores["brier"] if "brier" in scores else scores["rmse"] * scores["rmse"]


def _number_scores(outcomes: Sequence[Outcomes]) -> dict[str, Scores]:
    actual, predicted = (
        np.column_stack([getattr(part, name) for part in outcomes]) for name in ("actual", "predicted")
    )
    trivial = np.concatenate([part.trivial for part in outcomes])
    with np.errstate(over="ignore", invalid="ignore"):
        summary = summarise(row_scores(predicted, actual, False), actual, outcomes[0].weights, trivial)
    undefined = {} if (actual != actual[0]).any() else {"r2": math.nan}
    return {who: scores | undefined for who, scores in summary.items()}


def _class_scores(part: ClassOutcomes) -> dict[str, Scores]:
    # The baseline's scores depend on the class alone, so one weighted row can stand for each.
    totals = np.bincount(part.actual, part.weights)
    present = np.flatnonzero(totals)
    means = {
        key: np.bincount(part.actual, part.weights * values)[present] / totals[present]
        for key, values in part.by_row.items()
    }
    summary = summarise(means, present[:, None], totals[present], part.trivial)
    roc_auc = _roc_auc(part)
    more = {
        "model": (float(means["accuracy"].mean()), roc_auc),
        "baseline": (float(np.mean(present == part.trivial.argmax())), roc_auc * 0 + 0.5),
    }
    return {
        who: {"accuracy": summary[who]["accuracy"], "balanced_accuracy": balanced, "roc_auc": area}
        | summary[who]
        for who, (balanced, area) in more.items()
    }


def _roc_auc(part: ClassOutcomes) -> float:
    """The mean over the classes of each against the rest."""
    actual, weights = part.actual[part.sampled], part.weights[part.sampled]
    present = np.flatnonzero(np.bincount(actual, weights))
    if len(present) < 2:
        return math.nan
    areas = [
        roc_auc_score(actual == index, part.probabilities[:, index], sample_weight=weights)
        for index in ([1] if part.is_binary and present[-1] == 1 else present)
    ]
    return float(np.mean(areas))


def _label_scores(outcomes: Sequence[Outcomes], each: list[dict[str, Scores]]) -> dict[str, Scores]:
    """The means over the labels, and the share of rows with every label right."""
    is_right = {
        "model": [part.actual == part.predicted for part in outcomes],
        "baseline": [part.actual == part.trivial.argmax() for part in outcomes],
    }
    return {
        who: {key: _mean_of_defined([own[who][key] for own in each]) for key in each[0][who]}
        | {"subset_accuracy": float(np.average(np.all(right, axis=0), weights=outcomes[0].weights))}
        for who, right in is_right.items()
    }


def _mean_of_defined(values: list[float]) -> float:
    defined = [value for value in values if not math.isnan(value)]
    return sum(defined) / len(defined) if defined else math.nan


def _class_by_class(part: ClassOutcomes) -> tuple[dict[str, Scores], Array]:
    count = len(part.labels)
    cells = part.actual * count + part.predicted
    confusion = np.bincount(cells, minlength=count**2).reshape(count, count)
    met, filled = np.flatnonzero(confusion.any(axis=0) | confusion.any(axis=1)), np.flatnonzero(confusion)
    # Each cell of the table stands for its rows. Twice over, or scikit-learn takes few rows for a regression.
    *scores, _ = precision_recall_fscore_support(
        *np.divmod(np.tile(filled, 2), count),
        labels=met,
        sample_weight=np.tile(np.bincount(cells, part.weights)[filled], 2),
        zero_division=np.nan,
    )
    per_class = {
        part.labels[index]: {
            "rows": int(confusion[index].sum()),
            "precision": precision,
            "recall": recall,
            "f1": f1,
        }
        for index, precision, recall, f1 in zip(met, *scores, strict=True)
    }
    return per_class, confusion[np.ix_(met, met)]
