"""What a model predicted for some rows, beside what was true."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.metrics import baseline_outputs, row_scores
from glassnet.model.fitted import FittedModel
from glassnet.network import class_probabilities

UNSEEN = "(not in training)"

_MOST_PROBABILITIES = 4_000_000


@dataclass(frozen=True)
class Outcomes:
    """Of one target. A multilabel model has a target of two classes for each label."""

    name: str
    actual: Array  # Values, or class numbers.
    predicted: Array
    weights: Array
    trivial: Array  # What the baseline says for every row.


@dataclass(frozen=True)
class ClassOutcomes(Outcomes):
    labels: list[str]  # The last is UNSEEN: any label that the model does not know, and so never predicts.
    by_row: dict[str, Array]
    sampled: Array  # The rows whose probabilities are kept.
    probabilities: Array

    @property
    def is_binary(self) -> bool:
        return len(self.labels) == 3


def target_names(model: FittedModel, count: int) -> list[str]:
    return list(model.targets) or (
        ["the target"] if count == 1 else [f"target {n + 1}" for n in range(count)]
    )


def compare(
    model: FittedModel, chunks: Iterable[Array], actual: Array, weights: Array | None = None
) -> list[Outcomes]:
    """`chunks` has the model's outputs for one run of rows after another. `actual` is (rows, targets)."""
    weights = np.ones(len(actual)) if weights is None else weights
    names, recorded = target_names(model, actual.shape[1]), model.record.get("trivial")
    if model.task == "classification":
        return [_classify(names[0], class_labels(model), chunks, actual[:, 0], weights, recorded)]
    outputs = np.concatenate(list(chunks))
    trivial = baseline_outputs(actual, weights, 0) if recorded is None else recorded
    return [
        _classify(name, ["0", "1"], [predicted[:, None]], values, weights, np.array([1 - mean, mean]))
        if model.task == "multilabel"
        else Outcomes(name, values, predicted, weights, np.array([mean]))
        for name, values, predicted, mean in zip(names, actual.T, outputs.T, trivial, strict=True)
    ]


def class_labels(model: FittedModel) -> list[str]:
    return [] if model.classes is None else list(map(str, model.classes.tolist()))


def _classify(
    name: str, labels: list[str], chunks: Iterable[Array], actual: Array, weights: Array, shares: Array | None
) -> ClassOutcomes:
    """A probability for every row and class could outgrow the memory, so only a sample of them is kept."""
    actual, sampled = actual.astype(int), sample_rows(len(actual), _MOST_PROBABILITIES // len(labels))
    start, predicted, scores, kept = 0, [], [], []
    for outputs in chunks:
        stop = start + len(outputs)
        probabilities = np.pad(class_probabilities(outputs)[:, : len(labels)], ((0, 0), (0, 1)))
        predicted.append(probabilities.argmax(axis=1))
        scores.append(row_scores(probabilities, actual[start:stop, None], is_classifier=True))
        kept.append(probabilities[sampled[(sampled >= start) & (sampled < stop)] - start])
        start = stop
    return ClassOutcomes(
        name,
        actual,
        np.concatenate(predicted),
        weights,
        baseline_outputs(actual[:, None], weights, len(labels) + 1)
        if shares is None
        else np.append(shares, 0),
        [*labels, UNSEEN],
        {key: np.concatenate([part[key] for part in scores]) for key in scores[0]},
        sampled,
        np.concatenate(kept),
    )
