"""Results as tables of text, for the terminal and the report alike."""

import math
from collections.abc import Sequence

import numpy as np

from glassnet import metrics
from glassnet.evaluation.display import TextTable
from glassnet.evaluation.scoring import Results, sought_labels
from glassnet.model.fitted import FittedModel
from glassnet.model.record import Scorecard
from glassnet.text import count, printable, width

NAMES = {
    "accuracy": "accuracy",
    "log_loss": "log loss",
    "brier": "Brier score",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "balanced_accuracy": "balanced accuracy",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "poisson_deviance": "Poisson deviance",
    "tweedie_deviance": "Tweedie deviance",
    "total_bias": "bias of the total",
    "coverage": "inside the intervals",
    "subset_accuracy": "all labels right",
}
MOST_IN_CONFUSION = 12

_OF_SOUGHT = "average_precision", "precision", "recall", "f1"
_MOST_LINES = 20
_WIDEST_HEADER, _LONGEST_CLASS = 60, 24


def shown_score(key: str, value: float) -> str:
    if math.isnan(value):
        return "-"
    if key == "total_bias":
        return f"{value:+z.1%}"
    if "accuracy" in key or key in ("precision", "recall", "f1", "flagged", "coverage"):
        return f"{value:.1%}"
    if key in ("rmse", "mae") or "deviance" in key:
        return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.4g}"
    return f"{round(value, 4) + 0.0:.4f}"


def shown_keys(card: Scorecard, targets: int = 1) -> list[str]:
    """A mean of several targets' errors would add grams to millimetres."""
    return [key for key in card.model if targets <= 1 or not (key in ("rmse", "mae") or "deviance" in key)]


def overall(card: Scorecard, noun: str = "row", targets: int = 1, sought: Sequence[str] = ()) -> TextTable:
    """`sought` are the classes that precision and recall are of."""
    whose = f" of '{printable(sought[0], _LONGEST_CLASS)}'" if len(sought) == 1 else " of rare classes"
    names = NAMES | {key: NAMES[key] + whose for key in _OF_SOUGHT if sought}
    guess = "commonest class" if "accuracy" in card.model else "the mean"
    if card.baseline.get("recall") == 1 and card.baseline["accuracy"] < 0.5:  # A threshold can make it so.
        guess = "flags every row"
    rows = (
        [names[key], shown_score(key, card.model[key]), shown_score(key, card.baseline[key])]
        for key in shown_keys(card, targets)
    )
    title = f"Scores on {count(card.rows, noun)}" + f", averaged over {targets:,} targets" * (targets > 1)
    return TextTable(title, [["", "model", f"baseline ({guess})"], *rows])


def from_training(model: FittedModel) -> TextTable:
    """The held-out scores, and beside them a linear model's, and those on rows unlike the training rows."""
    card = model.held_out
    assert card is not None and model.baseline is not None
    noun = "later row" if card.is_later else "unseen row"
    table = overall(card, noun, len(model.targets), sought_labels(model, model.baseline))
    keys = shown_keys(card, len(model.targets))
    columns = {"linear model": card.linear} if card.linear else {}
    columns |= {_new_rows(name, new): new.model for name, new in model.on_new.items() if new != card}
    more = [[title, *(shown_score(key, scores[key]) for key in keys)] for title, scores in columns.items()]
    return table._replace(rows=[[*row, *cells] for row, *cells in zip(table.rows, *more, strict=True)])


def by_threshold(model: FittedModel) -> list[TextTable]:
    """Worth showing if a class is rare, or a threshold was set."""
    assert model.held_out is not None and model.baseline is not None
    each = model.held_out.by_threshold
    if not each or not (metrics.is_lopsided(model.baseline) or model.class_weights is not None):
        return []
    [sought], labels = metrics.sought_classes(model.baseline), list(map(printable, model.class_labels))
    rows = [[f"{at:g}", *(shown_score(*pair) for pair in scores.items())] for at, scores in each.items()]
    now = f"'{labels[1]}' is now predicted from a probability of {model.threshold:.3g}"
    title = f"Finding '{labels[sought]}' at other thresholds ({now})"
    return [TextTable(title, [["threshold", "rows flagged", "precision", "recall", "F1"], *rows])]


def meanings(model: FittedModel) -> list[str]:
    """A sentence on each score for new rows: when to expect it, and how it was found."""
    sentences = []
    for name, card in model.on_new.items():
        key, rows = shown_keys(card, len(model.targets))[0], count(card.rows, "row")
        own, baseline = (shown_score(key, scores[key]) for scores in (card.model, card.baseline))
        how = (
            f"The latest {rows} were predicted from earlier ones"
            if card.is_later
            else f"Its values were held out whole, in {rows}"
        )
        sentences.append(
            f"Expect {NAMES[key]} {own} {_new_rows(name, card)}, where the baseline has {baseline}. {how}."
        )
    return sentences


def _new_rows(name: str, card: Scorecard) -> str:
    return f"on later rows by '{printable(name)}'" if card.is_later else f"on a new '{printable(name)}'"


def by_target(results: Results) -> TextTable:
    each = results.per_target
    keys = list(next(iter(each.values())).model)
    rows = []
    for name, card in list(each.items())[:_MOST_LINES]:
        baseline = shown_score(keys[0], card.baseline[keys[0]])
        rows.append([printable(name), *(shown_score(key, card.model[key]) for key in keys), baseline])
    title = "By target" if len(rows) == len(each) else f"The first {len(rows)} of {len(each):,} targets"
    return TextTable(title, [["", *(NAMES[key] for key in keys), f"baseline {NAMES[keys[0]]}"], *rows])


def by_class(results: Results) -> TextTable:
    title, classes = "By class", list(results.per_class.items())
    if len(classes) > _MOST_LINES:
        title = f"The {_MOST_LINES} of {len(classes):,} classes with the lowest F1"
        classes = sorted(classes, key=lambda item: (item[1]["f1"], -item[1]["rows"]))[:_MOST_LINES]
    keys = "precision", "recall", "f1"
    rows = [
        [printable(label), f"{scores['rows']:,}", *(shown_score(key, scores[key]) for key in keys)]
        for label, scores in classes
    ]
    return TextTable(title, [["", "rows", "precision", "recall", "F1"], *rows])


def confusion(results: Results) -> TextTable:
    """The whole table or, if that is too large to read, its largest mistakes."""
    labels, counts = list(map(printable, results.per_class)), results.confusion
    if len(labels) <= MOST_IN_CONFUSION:
        header = labels
        if sum(map(width, labels)) > _WIDEST_HEADER:  # Long names would push the counts out of sight.
            header = [f"({place})" for place in range(1, len(labels) + 1)]
            labels = [f"{mark} {label}" for mark, label in zip(header, labels, strict=True)]
        rows = [[label, *(f"{cell:,}" for cell in row)] for label, row in zip(labels, counts, strict=True)]
        return TextTable("Confusion", [["actual ↓  predicted →", *header], *rows])
    mistakes = counts - np.diag(counts.diagonal())
    worst = np.argsort(-mistakes, axis=None, kind="stable")[: min(np.count_nonzero(mistakes), _MOST_LINES)]
    rows = [
        [labels[actual], labels[predicted], f"{counts[actual, predicted]:,}"]
        for actual, predicted in zip(*np.divmod(worst, len(labels)), strict=True)
    ]
    kinds = np.count_nonzero(mistakes)
    return TextTable(
        "Commonest mistakes" + f" ({len(rows)} of {kinds:,} kinds)" * bool(kinds > len(rows)),
        [["actual", "predicted", "rows"], *(rows or [["none", "", ""]])],
        2,
    )


def details(results: Results) -> list[TextTable]:
    if results.per_class:
        return [by_class(results), confusion(results)]
    return [by_target(results)] if results.per_target else []
