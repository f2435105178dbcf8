"""The usual scores of each task, beside the baseline's, for a table of any length."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from glassnet import metrics
from glassnet.arrays import Array, Reservoir
from glassnet.evaluation.amounts import AmountScorer
from glassnet.metrics import Scores, Totals, row_scores
from glassnet.model.fitted import FittedModel
from glassnet.model.record import Scorecard
from glassnet.network import class_probabilities

UNSEEN = "(not in training)"

_MOST_PROBABILITIES, _MOST_POINTS, _WORST_POINTS = 4_000_000, 1980, 20


@dataclass(frozen=True)
class Outcomes:
    """A sample of one target's rows, with a regression's worst. A multilabel model's labels are targets too."""

    name: str
    actual: Array  # Values, or class numbers.
    predicted: Array  # Values, or (rows, classes) probabilities.
    labels: Sequence[str] = ()


@dataclass(frozen=True)
class Results:
    overall: Scorecard
    per_target: dict[str, Scorecard]  # If there are several.
    per_class: dict[str, Scores]  # For classification: the classes that occur or are predicted.
    confusion: Array  # How many rows of each of those classes were predicted as each.
    outcomes: list[Outcomes]
    sought: Sequence[str] = ()  # The classes that the overall precision and recall are of.


def target_names(model: FittedModel, count: int) -> list[str]:
    return model.target_names or (["the target"] if count == 1 else [f"target {n + 1}" for n in range(count)])


def sought_labels(model: FittedModel, shares: Array) -> list[str]:
    sought = metrics.sought_classes(shares) if model.task == "classification" else []
    return [model.class_labels[index] for index in sought]


class Scorer:
    """Call `add` for one run of rows after another. Only sums are kept, and a sample for ROC AUC and plots."""

    def __init__(self, model: FittedModel, baseline: Array, coverage: float | None = None) -> None:
        self._model, self._baseline, self._rows = model, baseline, 0
        self._amounts = AmountScorer(model, coverage)
        self._totals = Totals(), Totals()  # For regression: the model's, and the baseline's.
        self._all_right = np.zeros(2)  # For multilabel: the same two's rows without a wrong label.
        self._classifications = [_Classification(baseline, model)] if model.task == "classification" else []
        if model.task == "multilabel":
            self._classifications = [
                _Classification(np.array([1 - share, share]), model) for share in baseline
            ]
        size = _MOST_PROBABILITIES // len(baseline) if self._classifications else _MOST_POINTS
        self._sample, self._worst = Reservoir(size), _WorstRows(len(baseline))

    def add(
        self, outputs: Array, actual: Array, weights: Array | None = None, raw: Array | None = None
    ) -> Self:
        """`actual` is (rows, targets). A label that is none of the model's classes has the next number.

        Exposures and intervals need the rows' `raw` values.
        """
        weights = np.ones(len(actual)) if weights is None else weights
        guesses = np.broadcast_to(self._baseline, (len(actual), len(self._baseline)))
        numbers, self._rows = self._rows + np.arange(len(actual)), self._rows + len(actual)
        self._sample.add(outputs, actual, weights, numbers)
        if self._model.task == "regression":
            with np.errstate(over="ignore", invalid="ignore"):
                self._worst.add(numbers, actual, outputs)
                if raw is not None:
                    exposures = self._model.exposures(raw)
                    guesses = guesses if exposures is None else guesses * exposures
                    self._amounts.add(outputs, guesses, actual, weights, raw)
                for totals, answers in zip(self._totals, (outputs, guesses), strict=True):
                    totals.add(row_scores(answers, actual, False), actual, weights)
            return self
        parts = zip(self._classifications, self._by_target(outputs), actual.T, strict=True)
        for part, chances, classes in parts:
            part.add(chances, classes.astype(int), weights)
        if self._model.task == "multilabel":
            self._all_right += [
                len(actual) * metrics.accuracy(each > 0.5, actual) for each in (outputs, guesses)
            ]
        return self

    def results(self) -> Results:
        model, (outputs, actual, weights, numbers) = self._model, self._sample.arrays()
        names, predicted = target_names(model, actual.shape[1]), self._by_target(outputs)
        labels = ["0", "1"] if model.task == "multilabel" else model.class_labels
        outcomes = [Outcomes(*parts, labels) for parts in zip(names, actual.T, predicted, strict=True)]
        if model.task == "regression":
            outcomes = self._worst.added_to(outcomes, numbers)
            overall = self._regression_card(slice(None))
            each = [self._regression_card(slice(n, n + 1)) for n in range(len(names))]
        else:
            pairs = zip(self._classifications, outcomes, strict=True)
            each = [part.scorecard(sample, weights) for part, sample in pairs]
            overall = each[0] if len(each) == 1 else self._over_labels(each)
        if model.task == "classification":
            by_class = self._classifications[0].by_class([*labels, UNSEEN])
            return Results(overall, {}, *by_class, outcomes, sought_labels(model, self._baseline))
        per_target = dict(zip(names, each, strict=True)) if len(each) > 1 else {}
        return Results(overall, per_target, {}, np.zeros((0, 0)), outcomes)

    def _regression_card(self, targets: slice) -> Scorecard:
        with np.errstate(over="ignore", invalid="ignore"):
            sides = zip(self._totals, self._amounts.scores(targets), strict=True)
            return Scorecard(self._rows, *(totals.scores(targets) | more for totals, more in sides))

    def _by_target(self, outputs: Array) -> list[Array]:
        if self._model.task == "classification":
            return [self._model.probabilities(outputs)]
        return [class_probabilities(own[:, None]) if self._classifications else own for own in outputs.T]

    def _over_labels(self, each: list[Scorecard]) -> Scorecard:
        """The means over the labels that define them, and the share of rows with every label right."""
        sides = [card.model for card in each], [card.baseline for card in each]
        model, baseline = (
            {key: metrics.mean_of_defined([scores[key] for scores in side]) for key in side[0]}
            | {"subset_accuracy": share}
            for side, share in zip(sides, (self._all_right / self._rows).tolist(), strict=True)
        )
        return Scorecard(self._rows, model, baseline)


class _WorstRows:
    """Each target's largest misses, which a sample would mostly lose."""

    def __init__(self, targets: int) -> None:
        self._kept = np.zeros((3, 0, targets))  # Row numbers, true values and predictions.

    def add(self, numbers: Array, actual: Array, outputs: Array) -> None:
        rows = np.concatenate([self._kept, np.broadcast_arrays(numbers[:, None], actual, outputs)], axis=1)
        count = min(_WORST_POINTS, rows.shape[1])
        worst = np.argpartition(-np.abs(rows[1] - rows[2]), count - 1, axis=0)[:count]
        self._kept = np.take_along_axis(rows, worst[None], axis=1)

    def added_to(self, samples: list[Outcomes], sampled: Array) -> list[Outcomes]:
        lost = (rows[1:, ~np.isin(rows[0], sampled)] for rows in np.moveaxis(self._kept, 2, 0))
        return [
            replace(
                part, actual=np.append(part.actual, actual), predicted=np.append(part.predicted, predicted)
            )
            for part, (actual, predicted) in zip(samples, lost, strict=True)
        ]


class _Classification:
    def __init__(self, shares: Array, model: FittedModel) -> None:
        self._decide, self._is_one_of_several = model.class_numbers, model.task == "multilabel"
        self._shares, self._totals = np.append(shares, 0), Totals()  # The last class stands for UNSEEN.
        self._counts, self._weights = np.zeros((2, len(self._shares), len(self._shares)))

    def add(self, probabilities: Array, actual: Array, weights: Array) -> None:
        truth, predicted = actual[:, None], self._decide(probabilities)
        self._totals.add(row_scores(np.pad(probabilities, ((0, 0), (0, 1))), truth, True), truth, weights)
        self._counts += metrics.confusion(actual, predicted, len(self._shares))
        self._weights += metrics.confusion(actual, predicted, len(self._shares), weights)

    def scorecard(self, sample: Outcomes, sample_weights: Array) -> Scorecard:
        # The baseline's scores depend on the class alone, so one weighted row can stand for each.
        present, shares = np.flatnonzero(weights := self._weights.sum(axis=1)), self._shares[:-1]
        guesses, actual = np.broadcast_to(self._shares, (len(present), len(self._shares))), present[:, None]
        guessed = metrics.confusion(
            present, self._decide(guesses[:, :-1]), len(self._shares), weights[present]
        )
        sought = [] if self._is_one_of_several else metrics.sought_classes(shares)

        def scores(own: Scores, rows: Outcomes, row_weights: Array, counts: Array) -> Scores:
            recall = float(metrics.by_class(counts)["recall"][present].mean())
            found = metrics.search_scores(rows.predicted, rows.actual, counts, row_weights, sought)
            auc = (
                found["roc_auc"] if found else metrics.mean_roc_auc(rows.predicted, rows.actual, row_weights)
            )
            usual = {"accuracy": 0.0, "balanced_accuracy": recall, "roc_auc": auc} | own
            usual["accuracy"] = float(counts.trace() / counts.sum())
            return found | usual | found if metrics.is_lopsided(shares) else usual | found

        model = scores(self._totals.scores(), sample, sample_weights, self._weights)
        guessing = replace(sample, actual=present, predicted=guesses)
        baseline = scores(
            metrics.score(guesses, actual, True, weights[present]), guessing, weights[present], guessed
        )
        return Scorecard(int(self._counts.sum()), model, baseline)

    def by_class(self, labels: list[str]) -> tuple[dict[str, Scores], Array]:
        counts, scores = self._counts.astype(int), metrics.by_class(self._weights)
        met = np.flatnonzero(counts.any(axis=0) | counts.any(axis=1))
        per_class = {
            labels[index]: {"rows": int(counts[index].sum())}
            | {key: float(scores[key][index]) for key in scores}
            for index in met
        }
        return per_class, counts[np.ix_(met, met)]
