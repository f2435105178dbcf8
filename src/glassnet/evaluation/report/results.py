"""The report's scores, and its pictures of where the predictions go wrong."""

import numpy as np

from glassnet import plot
from glassnet.evaluation import score_tables
from glassnet.evaluation.findings import error_share
from glassnet.evaluation.markup import Html, join, paragraph, section, table, tag
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.report.figures import figure, new_axes, side_by_side
from glassnet.evaluation.score_tables import shown_score
from glassnet.evaluation.scoring import Outcomes, Results
from glassnet.model.adjustments import Expose
from glassnet.model.explanation import event_name
from glassnet.plot.canvas import BLUE, ORANGE
from glassnet.text import count, quoted

_MOST_TARGETS = 6
_RARE = 0.2  # Of the rows.
_MEANINGS = {
    "accuracy": "The share of answers that are right.",
    "balanced_accuracy": "The same, with rare classes counting as much as common ones.",
    "subset_accuracy": "The share of rows without one wrong label.",
    "roc_auc": "How well the probabilities rank the rows: 1 is perfect, 0.5 is chance.",
    "average_precision": "The precision, averaged over every threshold. Chance gives the class's share.",
    "precision": "Of the rows predicted as the class, the share that really are.",
    "recall": "Of the rows that really are, the share found.",
    "f1": "High only if precision and recall both are.",
    "poisson_deviance": "An error for counts and amounts, which allows larger ones larger misses. Lower is better.",
    "tweedie_deviance": "An error for amounts that are often zero. Lower is better.",
    "total_bias": "How far the sum of the predictions is above the true sum.",
    "coverage": "The share of true values that lie inside their prediction intervals.",
    "log_loss": "The error of the probabilities, harsh on confident mistakes. Lower is better.",
    "brier": "The squared error of the probabilities. Lower is better.",
    "rmse": "Root mean squared error: large misses count most. Lower is better.",
    "mae": "Mean absolute error: the average miss. Lower is better.",
    "r2": "The share of the target's variation that is explained: 1 is perfect.",
}


def headline(results: Results, probe: Probe) -> Html:
    card = results.overall
    if "accuracy" not in card.model:
        return _by_how_much(results, "the mean rate" if probe.model.all(Expose) else "the mean")
    own, baseline = (shown_score("accuracy", scores["accuracy"]) for scores in (card.model, card.baseline))
    if probe.model.class_weights is not None:  # The baseline then follows the model's rule, to a rarer class.
        baseline = shown_score("accuracy", results.confusion.sum(axis=1).max() / results.confusion.sum())
    subject = "Label by label, the model" if results.per_target else "The model"
    rival = f" of the time. Always guessing the commonest class is right {baseline} of the time."
    return join([*_rare_class(results, probe), f"{subject} is right ", tag("b", own), rival])


def _rare_class(results: Results, probe: Probe) -> list[str]:
    """Accuracy says little of it."""
    if probe.model.task != "classification" or len(probe.output_names) != 2:
        return []
    if (label := probe.output_names[probe.rarer_class]) not in results.per_class:
        return []
    counts, place = results.confusion, list(results.per_class).index(label)
    found, rows, named = counts[place, place], counts[place].sum(), counts[:, place].sum()
    if not 0 < rows < _RARE * counts.sum():
        return []
    rest = f" rows of {quoted(label)}, with {count(named - found, 'false alarm')}. "
    return ["The model finds ", tag("b", f"{found:,} of the {rows:,}"), rest]


def _by_how_much(results: Results, guess: str) -> Html:
    """Each target has its own units, so each has its own sentence."""
    cards = {f"Predictions of {quoted(name)}": card for name, card in results.per_target.items()}
    sentences: list[str] = []
    for subject, card in list(cards.items())[:_MOST_TARGETS] or [
        ("The model's predictions", results.overall)
    ]:
        own, baseline = (shown_score("mae", scores["mae"]) for scores in (card.model, card.baseline))
        rival = f" on average. Always guessing {guess} is off by {baseline}."
        sentences.append(tag("span", f"{subject} are off by ", tag("b", own), rival))
    if len(cards) > _MOST_TARGETS:
        sentences.append(f"The other {count(len(cards) - _MOST_TARGETS, 'target')} are below.")
    return join(sentences)


def scores(results: Results, probe: Probe) -> Html:
    card, targets = results.overall, len(results.per_target)
    header, *rows = score_tables.overall(card, targets=targets, sought=results.sought).rows
    explained = [
        [join([name, tag("small", _MEANINGS.get(key, ""))]), *values]
        for key, (name, *values) in zip(score_tables.shown_keys(card, targets), rows, strict=True)
    ]
    parts = [table([header, *explained], style="scores")]
    if probe.is_training:
        parts += [paragraph(tag("b", sentence)) for sentence in score_tables.meanings(probe.model)]
        parts += [each.as_html() for each in score_tables.by_threshold(probe.model)]
    if results.per_target:
        parts += [paragraph("Those are means over the targets."), score_tables.by_target(results).as_html()]
    if results.per_class:
        meaning = (
            "Precision: of the rows predicted as this class, the share that really are. "
            "Recall: of the rows that really are, the share found. F1 is high only if both are."
        )
        parts += [score_tables.by_class(results).as_html(), paragraph(tag("small", meaning))]
    return section("Scores", *parts)


def predictions(results: Results, probe: Probe) -> Html:
    outcomes, cards = results.outcomes, results.per_target
    if len(outcomes) > _MOST_TARGETS:
        outcomes = sorted(outcomes, key=lambda part: -np.nan_to_num(error_share(cards[part.name])))
    parts = [_confusion(results)] if results.per_class else []
    for part in outcomes[:_MOST_TARGETS]:
        title = part.name if cards else ""
        parts += (
            [_calibration(part, probe, title)] if part.labels else _errors(part, results.overall.rows, title)
        )
    more = f"These are the {_MOST_TARGETS} of {len(outcomes):,} targets that are predicted worst."
    is_wide = len(results.per_class) > 5
    content = [parts[0], side_by_side(*parts[1:])] if is_wide else [side_by_side(*parts)]
    return section("Where it goes wrong", paragraph(more) if len(outcomes) > _MOST_TARGETS else "", *content)


def _confusion(results: Results) -> Html:
    text, counts = score_tables.confusion(results), results.confusion
    if len(counts) > score_tables.MOST_IN_CONFUSION:
        return tag("div", text.as_html())
    rows = [list(row) for row in text.rows]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for (actual, predicted), share in np.ndenumerate(shares):
        row, opacity = rows[actual + 1], round(20 + 120 * share) if share else 0
        tint = f"background:{BLUE if actual == predicted else ORANGE}{opacity:02x}"
        row[predicted + 1] = tag("span", row[predicted + 1], style=tint)
    meaning = (
        "Each line counts the rows of one class by what was predicted. Blue is right, and orange is wrong."
    )
    return tag("div", text._replace(rows=rows).as_html("confusion"), paragraph(tag("small", meaning)))


def _calibration(part: Outcomes, probe: Probe, title: str) -> Html:
    actual, ax = part.actual, new_axes()
    if len(part.labels) == 2:
        event = 1 if probe.model.task == "multilabel" else probe.rarer_class
        plot.calibration(part.predicted[:, event], actual == event, ax)
        title = f"The probability of {title or event_name(probe.model, part.labels[event])}"
    else:
        plot.calibration(part.predicted.max(axis=1), actual == part.predicted.argmax(axis=1), ax)
        title = "The probability of the likeliest class"
    caption = (
        "What the model calls 20% likely should come true 20% of the time. Larger dots hold more rows. A dot "
        "whose bar reaches the dashed line is within chance of it."
    )
    return figure(ax, caption, title)


def _errors(part: Outcomes, rows: int, title: str) -> list[Html]:
    fit = plot.against_actual(part.actual, part.predicted, new_axes())
    residuals = plot.residuals(np.ravel, part.predicted, part.actual, new_axes())
    residuals.set_xlabel("predicted")
    for ax in fit, residuals:
        ax.locator_params(nbins=5)
    sampled = f" These are {len(part.actual):,} of the {rows:,}: the worst misses, and a sample of the rest."
    dots = "Each dot is a row. The nearer to the dashed line, the better its prediction."
    scatter = (
        "The misses should scatter evenly about zero. A curve is a pattern that the model has missed. "
        "A funnel shows where it is less sure."
    )
    return [figure(fit, dots + sampled * (len(part.actual) < rows), title), figure(residuals, scatter, title)]
