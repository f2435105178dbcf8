"""What a good-looking score can hide: a leak, a class that is never found, and rows unlike those of training."""

from collections.abc import Iterator, Sequence

import numpy as np

from glassnet.evaluation.drift import Change, Kind
from glassnet.evaluation.findings import Finding
from glassnet.evaluation.scoring import UNSEEN, Results
from glassnet.model.fitted import FittedModel
from glassnet.text import count, quoted, respelled

_FEWEST_OF_A_CLASS, _LOW_RECALL, _GOOD_RANKING = 5, 0.25, 0.65
_OF_CHANGES: dict[Kind, tuple[str, str]] = {
    "units": ("Columns that may be in other units", "If they are, convert them and evaluate again."),
    "range": ("Columns far outside the training range", "Check their units, or train on rows like these."),
    "levels": ("Levels that the model does not know", "If they were renamed, name them as in training."),
    "gaps": ("More gaps than in training", "Check where these columns come from."),
}


def leaks(model: FittedModel) -> Iterator[Finding]:
    """Training has looked for them."""
    notes = model.origin.notes if model.origin else ()
    if found := tuple(respelled(note) for note in notes if "alone gives away" in note):
        yield Finding("fault", "A column may leak the answer", "Every score here rests on it.", found)


def missed_classes(results: Results) -> Iterator[Finding]:
    tallies = {
        label: (int(results.confusion[place, place]), int(results.confusion[place].sum()))
        for place, label in enumerate(results.per_class)
    }
    if strangers := tallies.pop(UNSEEN, (0, 0))[1]:
        text = f"In {count(strangers, 'row')}, the true class is one that training did not have. They count as wrong."
        yield Finding("fault", "Classes that the model does not know", text)
    for label in results.outcomes if results.per_target and results.outcomes[0].labels else ():
        chances = label.predicted[label.actual == 1, 1]
        tallies[label.name] = int(np.sum(chances > 0.5)), len(chances)
    missed = tuple(
        f"It finds {found:,} of the {rows:,} rows of {quoted(label)}."
        for label, (found, rows) in sorted(tallies.items(), key=lambda item: item[1][0] - item[1][1])
        if rows >= _FEWEST_OF_A_CLASS and found < _LOW_RECALL * rows
    )
    if missed:
        text = "Accuracy hides this."
        if (ranking := results.overall.model["roc_auc"]) > _GOOD_RANKING:
            remedy = "set a threshold or class weights"
            text += (
                f" The probabilities still rank the rows (ROC AUC {ranking:.2f}), so use those, or {remedy}."
            )
        title = "A class is mostly missed" if len(missed) == 1 else "Classes are mostly missed"
        yield Finding("fault", title, text, missed)


def unfit_columns(changes: Sequence[Change]) -> Iterator[Finding]:
    for kind, (title, remedy) in _OF_CHANGES.items():
        if evidence := tuple(change.text for change in changes if change.kind == kind):
            yield Finding("fault", title, remedy, evidence)
