"""The report's scores, and its pictures of where the predictions go wrong."""

import numpy as np

from glassnet import plot
from glassnet.evaluation import score_tables
from glassnet.evaluation.markup import Html, join, paragraph, section, table, tag
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.report.figures import figure, new_axes, side_by_side
from glassnet.evaluation.score_tables import shown_score
from glassnet.evaluation.scoring import Outcomes, Results
from glassnet.model.operations import Ensemble
from glassnet.model.record import Scorecard
from glassnet.plot.canvas import BLUE, ORANGE, plain

_MOST_TARGETS = 6
_MEANINGS = {
    "accuracy": "The share of answers that are right.",
    "balanced_accuracy": "The same, with rare classes counting as much as common ones.",
    "subset_accuracy": "The share of rows without one wrong label.",
    "roc_auc": "How well the probabilities rank the rows: 1 is perfect, 0.5 is chance.",
    "log_loss": "The error of the probabilities, harsh on confident mistakes. Lower is better.",
    "brier": "The squared error of the probabilities. Lower is better.",
    "rmse": "Root mean squared error: large misses count most. Lower is better.",
    "mae": "Mean absolute error: the average miss. Lower is better.",
    "r2": "The share of the target's variation that is explained: 1 is perfect.",
}


def headline(card: Scorecard) -> Html:
    key = "accuracy" if "accuracy" in card.model else "mae"
    own, baseline = shown_score(key, card.model[key]), shown_score(key, card.baseline[key])
    if key == "accuracy":
        rival = f" of the time. Always guessing the commonest class is right {baseline} of the time."
        return join(["The model is right ", tag("b", own), rival])
    rival = f" on average. Always guessing the mean is off by {baseline}."
    return join(["The model's predictions are off by ", tag("b", own), rival])


def scores(results: Results, probe: Probe) -> Html:
    header, *rows = score_tables.overall(results.overall).rows
    explained = [
        [join([name, tag("small", _MEANINGS[key])]), *values]
        for key, (name, *values) in zip(results.overall.model, rows, strict=True)
    ]
    parts = [table([header, *explained], style="scores")]
    if probe.is_training:
        parts += [paragraph(tag("b", sentence)) for sentence in score_tables.meanings(probe.model)]
    if results.per_target:
        own = " R² is the mean of their own." * ("r2" in results.overall.model)
        parts += [
            paragraph(f"These scores pool all the targets.{own}"),
            score_tables.by_target(results).as_html(),
        ]
    if results.per_class:
        meaning = (
            "Precision: of the rows predicted as this class, the share that really are. "
            "Recall: of the rows that really are, the share found. F1 is high only if both are."
        )
        parts += [score_tables.by_class(results).as_html(), paragraph(tag("small", meaning))]
    if probe.is_training and probe.model.all(Ensemble):
        caveat = (
            "Each row was predicted by only those networks that had not trained on it. The main scores allow for "
            "the gain from using all the networks. The other tables and the plots do not, so they can look "
            "slightly worse."
        )
        parts.append(paragraph(tag("small", caveat)))
    return section("Scores", *parts)


def predictions(results: Results) -> Html:
    shown, is_alone = results.outcomes[:_MOST_TARGETS], len(results.outcomes) == 1
    parts = [_confusion(results)] if results.per_class else []
    for part in shown:
        parts += [_calibration(part, is_alone)] if part.labels else _errors(part)
    more = f"These are the first {len(shown)} targets." * (len(shown) < len(results.outcomes))
    is_wide = len(results.per_class) > 5
    content = [parts[0], side_by_side(*parts[1:])] if is_wide else [side_by_side(*parts)]
    return section("Where it goes wrong", more, *content)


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


def _calibration(part: Outcomes, is_alone: bool) -> Html:
    actual, ax = part.actual, new_axes()
    if len(part.labels) == 2:
        plot.calibration(part.predicted[:, 1], actual == 1, ax)
        ax.set_xlabel(f"probability given to {plain(part.labels[1] if is_alone else part.name, 24)}")
    else:
        plot.calibration(part.predicted.max(axis=1), actual == part.predicted.argmax(axis=1), ax)
        ax.set_xlabel("probability given to the predicted class")
    return figure(
        ax,
        "What the model calls 80% likely should come true 80% of the time. Larger dots hold more rows. A dot "
        "whose bar reaches the dashed line is within chance of it.",
    )


def _errors(part: Outcomes) -> list[Html]:
    name = plain(part.name.removeprefix("the "), 28)
    fit = plot.against_actual(part.actual, part.predicted, new_axes())
    fit.set(xlabel=f"actual {name}", ylabel="predicted")
    residuals = plot.residuals(np.ravel, part.predicted, part.actual, new_axes())
    residuals.set_xlabel(f"predicted {name}")
    for ax in fit, residuals:
        ax.locator_params(nbins=5)
    return [
        figure(fit, "Each dot is a row. The nearer to the dashed line, the better its prediction."),
        figure(
            residuals,
            "The misses should scatter evenly about zero. A curve is a pattern that the model has missed. "
            "A funnel shows where it is less sure.",
        ),
    ]
