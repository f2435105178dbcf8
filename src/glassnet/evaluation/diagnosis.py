"""Whether a model underfits, overfits or has dead units, in plain words. A cause is named only with evidence.

Errors here are squared errors as shares of the baseline's: 0 is perfect, and 1 is no use. Each fault needs
both a large ratio and a large difference, as a good model's small errors easily differ severalfold.
"""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from glassnet.evaluation import hazards
from glassnet.evaluation.drift import Change
from glassnet.evaluation.findings import Finding, error_share, percent
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.scoring import Outcomes, Results
from glassnet.metrics import squared_error
from glassnet.model.fitted import FittedModel
from glassnet.model.operations import Ensemble
from glassnet.model.polynomials import Chebyshev
from glassnet.text import number, quoted
from glassnet.training.step import count_idle, read_step

_FEWEST_ROWS = 30

_USELESS = 0.97
_GAP_RATIO, _GAP = 1.5, 0.25
_STOPPED_GAP = 0.35  # Networks that were kept at their best on unseen rows still fit their own more closely.
_CLOSER_RATIO, _CLOSER = 2.0, 0.05
_DRIFT_RATIO, _DRIFT = 2.0, 0.1
_PATTERN_SHARE, _PATTERN = 0.25, 0.05
_IDLE_SHARE = 0.6  # Healthy ReLU layers often leave a third of their units off.
_ROWS_TO_TRACE, _MEMBERS_TO_TRACE = 1000, 4

_REMEDIES = {
    "table": ("Try the preset best, without a time limit.", "More rows would help, or fewer columns."),
    "polynomial": ("Try a higher degree, or a table model.", "Try a lower degree, or more rows."),
    "network": (
        "Try more epochs, larger layers or another learning rate, or a table model.",
        "Try fewer epochs, smaller layers or more rows, or a table model, which stops by itself.",
    ),
}


def diagnose(results: Results, probe: Probe, changes: Sequence[Change] = ()) -> list[Finding]:
    """Faults come first, and among them those of the data, which may be the cause of the rest."""
    findings = [
        *hazards.unfit_columns(changes),
        *hazards.leaks(probe.model),
        *hazards.missed_classes(results),
        *filter(None, _of_the_model(results, probe, changes)),
    ]
    return sorted(findings, key=lambda finding: finding.level != "fault")


def _of_the_model(results: Results, probe: Probe, changes: Sequence[Change]) -> list[Finding | None]:
    if results.overall.rows < _FEWEST_ROWS:
        reason = (
            f"A diagnosis needs at least {_FEWEST_ROWS} rows. With fewer, the scores too are largely chance."
        )
        return [Finding("unknown", "Too few rows to judge", reason)]
    if not probe.variance or not squared_error(results.overall.baseline):
        return [Finding("unknown", "Nothing to judge by", "The target is the same in all these rows.")]
    if not np.isfinite(error_share(results.overall)):
        return [Finding("unknown", "Nothing to judge by", "The errors are too large to square.")]
    record = None if probe.is_training else _against_record(results, probe, changes)
    if changes or (record and record.level == "fault"):
        text = (
            "These rows are unlike the training rows, so their errors cannot show it. See the report of fit."
        )
        unchecked = Finding("unknown", "Underfitting and overfitting not checked", text)
        return [record, _against_baseline(results), unchecked]
    overfitting = _overfitting(results, probe)
    return [
        record,
        _against_baseline(results),
        *(_on_new_rows(probe.model) if probe.is_training else ()),
        # An overfitted model's wiggles are a pattern in its errors too.
        None if overfitting.level == "fault" else _underfitting(probe),
        overfitting,
        _idle_units(probe),
    ]


def _remedies(model: FittedModel) -> tuple[str, str]:
    """For underfitting, and for overfitting."""
    return _REMEDIES["table" if model.all(Ensemble) else "polynomial" if model.all(Chebyshev) else "network"]


def _mean_share(results: Results) -> float:
    """Several targets count alike, whatever their units."""
    return float(
        np.nanmean([error_share(scores) for scores in results.per_target.values() or [results.overall]])
    )


def _against_baseline(results: Results) -> Finding:
    share = _mean_share(results)
    text = f"The model's squared error is {percent(share)} of the baseline's."
    if share < _USELESS:
        return Finding("fine", "Better than the baseline", text)
    advice = "If no other fault explains this, the columns may say little about the target."
    return Finding("fault", "No better than the baseline", f"{text} {advice}")


def _against_record(results: Results, probe: Probe, changes: Sequence[Change]) -> Finding | None:
    moved = tuple(change.text for change in changes if change.kind in ("later", "shift"))
    is_later, card = any(change.kind == "later" for change in changes), probe.model.held_out
    now, then, unit = 0.0, 0.0, 0.0
    if card and results.per_target and "r2" in card.model:  # Pooled errors would mix the targets' units.
        now, then, unit = 1 - results.overall.model["r2"], 1 - card.model["r2"], 1.0
    elif card:
        now, then, unit = map(squared_error, (results.overall.model, card.model, card.baseline))
    text = (
        f"The squared error here is {number(now / then, 3)} times that on the rows held out in training. "
        if then
        else ""
    )
    if then and abs(now - then) >= _DRIFT * unit:
        if now > _DRIFT_RATIO * then:
            if len(moved) < len(changes):
                return Finding("fault", "Worse than in training", f"{text}The columns above may be why.")
            advice = (
                f"Train again with {'recent rows' if is_later else 'rows like these'}."
                if moved
                else "No one column is plainly different. Check that the target means what it did."
            )
            title = "Drift: worse on later rows" if is_later else "Worse than in training"
            return Finding("fault", title, text + _bias(probe) + advice, moved)
        if then > _DRIFT_RATIO * now:
            advice = "If the model was trained on some of these rows, the scores here flatter it."
            return Finding("unknown", "Better than in training", text + advice, moved)
    return (
        Finding("unknown", "These rows differ from the training rows", text + _bias(probe), moved)
        if moved
        else None
    )


def _bias(probe: Probe) -> str:
    """A sentence, if much of the error is a steady offset."""
    mean = probe.residuals.mean()
    if probe.residuals.shape[1] > 1 or mean**2 < _PATTERN_SHARE * np.mean(probe.residuals**2) or not mean:
        return ""
    return f"The predictions are too {'low' if mean > 0 else 'high'} by about {number(abs(mean), 2)} on average. "


def _on_new_rows(model: FittedModel) -> Iterator[Finding]:
    """The main scores are for rows like the training rows, and people mostly predict others."""
    usual = error_share(model.held_out) if model.held_out else np.nan
    for name, card in model.on_new.items():
        if (share := error_share(card)) > _DRIFT_RATIO * usual and share - usual > _DRIFT:
            rows = f"later rows by {quoted(name)}" if card.is_later else f"new values of {quoted(name)}"
            text = f"There the squared error is {percent(share)} of the baseline's, against {percent(usual)} here."
            yield Finding("fault", f"Worse on {rows}", text)


def _underfitting(probe: Probe) -> Finding:
    """A large error may be noise. It is underfitting only if something can still be learned from it."""
    if (error := probe.error_share) < _PATTERN:
        text = (
            f"On a sample, the squared error is {percent(error)} of the variance, so little is left to learn."
        )
        return Finding("fine", "No sign of underfitting", text)
    if (share := _predictable_share(probe)) is None:
        return Finding("unknown", "Underfitting not checked", "There are too few different rows.")
    if share < _PATTERN_SHARE or share * error < _PATTERN:
        text = "A second model looked for a pattern in this one's errors, and found little left to learn."
        return Finding("fine", "No sign of underfitting", text)
    text = (
        f"The model has missed a pattern: a second model predicts {share:.0%} of its squared error "
        "from the same columns."
    )
    doubt = "" if probe.is_training else " A change in the target since training would have the same effect."
    return Finding("fault", "Underfitting", f"{text}{doubt} {_remedies(probe.model)[0]}")


def _predictable_share(probe: Probe) -> float | None:
    """How much of the residuals' square a small forest predicts, for rows that its trees did not see."""
    from sklearn.ensemble import ExtraTreesRegressor  # It takes as long as all the rest of a small report.

    inputs = probe.raw.clip(-1e30, 1e30).astype(np.float32)
    rows = list({row.tobytes(): index for index, row in enumerate(inputs)}.values())  # Copies would leak.
    if len(rows) < _FEWEST_ROWS:
        return None
    squares = np.sum(probe.residuals[rows] ** 2, axis=0)
    if not 0 < squares.sum() < np.inf:
        return 0.0
    residuals = probe.residuals[rows][:, np.argsort(-squares)[:20]].squeeze() / np.sqrt(squares.mean())
    total = np.sum(residuals**2)
    residuals -= residuals.mean(axis=0)  # A steady offset may be meant, as it is with the quantile loss.
    most = min(inputs.shape[1], 30)
    forest = ExtraTreesRegressor(
        30, min_samples_leaf=3, max_features=most, bootstrap=True, oob_score=True, random_state=0
    )
    with warnings.catch_warnings(action="ignore"):  # Now and then every tree has seen a row.
        predicted = forest.fit(inputs[rows], residuals).oob_prediction_
    return float(np.sum(residuals**2 - (residuals - predicted) ** 2) / total)


def _overfitting(results: Results, probe: Probe) -> Finding:
    model, seen = probe.model, _training_error(results, probe)
    if seen is None and (kept := model.curves.kept):
        text = f"It was made from {len(kept)} networks, kept as they were at their best on held-out rows."
        return Finding("unknown", "Overfitting not checked", f"{text} The report of fit measures the gap.")
    if seen is None:
        text = (
            "The model has no record of its error in training. Evaluate it on its training file, and compare."
        )
        return Finding("unknown", "Overfitting not checked", text)
    card = results.overall if probe.is_training else model.held_out or results.overall
    unseen = _mean_share(results) if probe.is_training else error_share(card)
    text = (
        f"The squared error is {percent(seen)} of the baseline's on training rows, and {percent(unseen)} "
        f"on {'unseen rows' if model.held_out else 'these rows'}."
    )

    def is_wide(share: float) -> bool:
        return share > _GAP_RATIO * seen and share - seen > (_STOPPED_GAP if model.all(Ensemble) else _GAP)

    # Two standard errors lower. On a log scale, so that one huge miss cannot excuse itself.
    least = unseen * np.exp(-2 * np.mean(list(map(_variation, results.outcomes))) / np.sqrt(card.rows))
    if is_wide(least) and model.held_out and model.held_out.is_later:
        return Finding(
            "fault", "Worse on later rows", f"{text} Those are later, so this may be drift or overfitting."
        )
    if is_wide(least):
        advice = f"Much of what it learned does not carry over. {_remedies(model)[1]}"
        return Finding("fault", "Overfitting", f"{text} {advice}")
    if is_wide(unseen):
        doubt = (
            f"But those are only {card.rows:,} rows, and on others it might be as low as {percent(least)}."
        )
        return Finding("unknown", "Perhaps overfitting", f"{text} {doubt}")
    if unseen > _CLOSER_RATIO * seen and unseen - seen > _CLOSER:
        advice = "It has learned some of its training rows by heart, so judge it only on others."
        return Finding("unknown", "Some overfitting", f"{text} {advice}")
    title = "Little overfitting" if unseen > 1.2 * seen else "No sign of overfitting"
    return Finding("fine", title, text + " Some gap is normal." * (unseen > 1.2 * seen))


def _variation(part: Outcomes) -> float:
    """Over √rows, this is the relative standard error of the error's share of the baseline's (the delta method)."""
    ideal = part.actual[:, None] == np.arange(len(part.labels)) if part.labels else part.actual[:, None]
    guesses = part.predicted.reshape(ideal.shape), ideal.mean(axis=0)
    own, baseline = (np.sum((ideal - guess) ** 2, axis=1) for guess in guesses)
    return (
        float(np.std(own / own.mean() - baseline / baseline.mean())) if own.any() and baseline.any() else 0.0
    )


def _training_error(results: Results, probe: Probe) -> float | None:
    """Measured if the training rows are at hand. Otherwise an MLP's last loss gives an estimate."""
    if probe.is_training:
        return probe.error_share
    model, losses = probe.model, probe.model.curves.training
    if not losses or not model.solver or model.solver.validation_scores:
        return None
    if model.task == "classification":
        return losses[-1] / (model.held_out or results.overall).baseline["log_loss"]
    inputs, targets = model.as_network_sees(probe.raw, probe.actual)
    [network] = model.networks()
    if network.architecture.loss not in ("squared_error", "binary_cross_entropy"):
        return None
    loss, _ = network.loss_and_gradients(inputs, targets)
    return losses[-1] / loss * error_share(results.overall) if loss else None


def _idle_units(probe: Probe) -> Finding | None:
    model, networks = probe.model, probe.model.networks()[:_MEMBERS_TO_TRACE]
    if not networks[0].architecture.activations:
        return None
    raw = probe.raw[:: len(probe.raw) // _ROWS_TO_TRACE + 1]
    dead, saturated, units = Counter[int](), Counter[int](), Counter[int]()
    for member, network in enumerate(networks):
        inputs, _ = model.as_network_sees(raw, probe.actual, member)
        # Slopes do not depend on the targets, and the network's own answers are always valid ones.
        step = read_step(network, inputs, network.predict(inputs), with_update=False)
        for depth, layer in enumerate(step.layers[:-1], 1):
            for total, found in zip((dead, saturated, units), count_idle(layer), strict=True):
                total[depth] += found
    idle = dead + saturated
    worst = max(units, key=lambda depth: idle[depth] / units[depth])
    if idle[worst] < _IDLE_SHARE * units[worst]:
        share = 1 - idle.total() / units.total()
        text = f"{share:.0%} of the hidden units (neurons) respond to these rows."
        return Finding("fine", "The units are working", text + " Some idle ones are normal." * (share < 0.99))
    title, state = (
        ("Dead units", "off for every row") if dead[worst] else ("Saturated units", "stuck at a limit")
    )
    text = f"In hidden layer {worst}, {idle[worst]} of {units[worst]} units are {state}, so they no longer learn."
    if probe.error_share < _PATTERN:
        return Finding("fine", f"{title}, but no harm done", f"{text} The rest are enough for this task.")
    remedy = "the activation leaky_relu" if dead[worst] else "scaled inputs"
    return Finding("fault", title, f"{text} Try a lower learning rate, or {remedy}.")
