"""The report's list of the worst rows, each with the reasons for its prediction."""

from collections.abc import Sequence

import numpy as np

from glassnet.arrays import Array, sample_rows
from glassnet.evaluation.markup import Html, bullets, paragraph, section, table
from glassnet.evaluation.misses import Miss
from glassnet.evaluation.probe import Probe
from glassnet.evaluation.scoring import UNSEEN
from glassnet.model.explanation import reasons, towards_decisions
from glassnet.model.shapley import Explainer
from glassnet.text import cell, count, number

_REASONS, _MOST_COLUMNS, _BACKGROUND_ROWS = 3, 300, 128


def worst_rows(misses: Sequence[Miss], probe: Probe, among: str) -> Html:
    title, model = "The worst rows", probe.model
    if not misses:
        return section(title, paragraph(f"No prediction is wrong {among}."))
    outputs = model.outputs(np.array([miss.raw for miss in misses]), probe.n_jobs)
    is_held_out = misses[0].held_out is not None
    rows = [
        ["row", "actual", *(["predicted unseen", "by the finished model"] if is_held_out else ["predicted"])]
    ]
    for miss, own in zip(misses, outputs, strict=True):
        predictions = (_predicted(each, miss, probe) for each in (miss.held_out, own) if each is not None)
        rows.append([miss.place, _actual(miss, probe), *predictions])
    if len(model.columns) <= _MOST_COLUMNS:
        why = [f"main reasons for {'that' if is_held_out else 'the'} prediction"]
        why += map(bullets, _reasons(misses, outputs, probe))
        rows = [[*row, said] for row, said in zip(rows, why, strict=True)]
        usual = "a typical training row" if model.reference else "a typical row of this table"
        more = f"The reasons compare each with {usual}. Look for a wrong value, or for something that no column says."
    else:
        more = "With so many columns, their reasons are slow to find. predict --explain gives them."
    worst = "worst miss" if len(misses) == 1 else count(len(misses), "worst miss")
    return section(title, paragraph(f"The {worst} {among}. {more}"), table(rows, left=5, style="misses"))


def _actual(miss: Miss, probe: Probe) -> str:
    if probe.model.task == "classification":
        return [*probe.output_names, UNSEEN][int(miss.actual[0])]
    return f"{probe.output_names[miss.target]}: " * (len(miss.actual) > 1) + cell(
        float(miss.actual[miss.target])
    )


def _predicted(outputs: Array, miss: Miss, probe: Probe) -> str:
    model = probe.model
    if model.task == "classification":
        [chosen] = model.class_numbers(outputs[None]).clip(max=len(model.class_labels) - 1)
        return f"{model.class_labels[chosen]} ({model.probabilities(outputs[None])[0, chosen]:.0%})"
    return number(outputs[miss.target]) if model.task == "regression" else f"{outputs[miss.target]:.0%}"


def _reasons(misses: Sequence[Miss], outputs: Array, probe: Probe) -> list[list[str]]:
    model, raw = probe.model, np.array([miss.raw for miss in misses])
    background = None if model.reference else probe.raw[sample_rows(len(probe.raw), _BACKGROUND_ROWS)]
    shares = Explainer(model, background, n_jobs=probe.n_jobs).contributions(raw, outputs, probe.n_jobs)
    changes: Array
    labels: Sequence[str | None]
    if model.task == "classification":
        changes, labels = towards_decisions(model, shares, outputs)
    else:
        changes = shares[np.arange(len(misses)), :, [miss.target for miss in misses]]
        labels = [None if model.classes is None else probe.output_names[miss.target] for miss in misses]
    names = [column.name for column in model.columns]
    return [
        reasons(change, names, miss.values, _REASONS, label)
        for change, miss, label in zip(changes, misses, labels, strict=True)
    ]
