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
    rows = [["row", "actual", "predicted"], *([miss.place, *_answers(miss, probe)] for miss in misses)]
    if len(model.columns) <= _MOST_COLUMNS:
        why = ["main reasons for the prediction", *map(bullets, _reasons(misses, probe))]
        rows = [[*row, said] for row, said in zip(rows, why, strict=True)]
        usual = "a typical training row" if model.reference else "a typical row of this table"
        more = f"The reasons compare each with {usual}. Look for a wrong value, or for something that no column says."
    else:
        more = "With so many columns, their reasons are slow to find. predict --explain gives them."
    worst = "worst miss" if len(misses) == 1 else count(len(misses), "worst miss")
    return section(title, paragraph(f"The {worst} {among}. {more}"), table(rows, left=4, style="misses"))


def _answers(miss: Miss, probe: Probe) -> tuple[str, str]:
    model, target = probe.model, miss.target
    if model.task == "classification":
        assert model.classes is not None
        chosen = int(np.argmax(model.decide(miss.outputs[None]) == model.classes))
        chance = model.probabilities(miss.outputs[None])[0, chosen]
        return [*model.class_labels, UNSEEN][
            int(miss.actual[0])
        ], f"{model.class_labels[chosen]} ({chance:.0%})"
    name = f"{probe.output_names[target]}: " * (len(miss.outputs) > 1)
    predicted = number(miss.outputs[target]) if model.task == "regression" else f"{miss.outputs[target]:.0%}"
    return name + cell(float(miss.actual[target])), predicted


def _reasons(misses: Sequence[Miss], probe: Probe) -> list[list[str]]:
    model, raw = probe.model, np.array([miss.raw for miss in misses])
    background = None if model.reference else probe.raw[sample_rows(len(probe.raw), _BACKGROUND_ROWS)]
    outputs = np.array([miss.outputs for miss in misses])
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
