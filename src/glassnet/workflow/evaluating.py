"""`evaluate`: scoring a model on a table that has the true answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from glassnet import checks
from glassnet.arrays import Array, Reservoir
from glassnet.errors import GlassnetError, Notes, listing
from glassnet.evaluation import score_tables
from glassnet.evaluation.display import Displayed, TextTable
from glassnet.evaluation.probe import Probe, most_rows_to_probe
from glassnet.evaluation.scoring import UNSEEN, Results, Scorer
from glassnet.metrics import Baseline, Scores
from glassnet.model.fitted import FittedModel, Task
from glassnet.persistence import Location, Model, describe
from glassnet.tables.encoding import Novelty
from glassnet.tables.reading import Reading, ReadOptions
from glassnet.tables.reading.options import as_texts
from glassnet.tables.targets import labelled_rows, unlabelled_notes
from glassnet.text import count
from glassnet.workflow.answers import Answers
from glassnet.workflow.predicting import with_more_markers
from glassnet.workflow.sources import Part, Source, check_output, naming_places, placed_notes


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """What `evaluate` found. It prints as the command does, and `as_dict` gives what `--json` would.

    Attributes
    ----------
    task : {"regression", "classification", "multilabel"}
    targets : list of str
    rows : int
    scores, baseline : dict
        The model's scores, and those of ignoring the inputs. An undefined one is NaN.
    per_target : dict
        With several targets, each one's "scores" and "baseline".
    per_class : dict
        Each class's "rows", "precision", "recall" and "f1".
    confusion : dict
        The "labels", and the "counts" with a row for each actual class.
    unlabelled_rows, unseen_label_rows, far_outside : int
        The rows left out, with a label that training did not have, and far outside the training range.
    notes : list of str
    """

    task: Task
    targets: list[str]
    rows: int
    scores: Scores
    baseline: Scores
    per_target: dict[str, dict[str, Scores]]
    per_class: dict[str, Scores]
    confusion: dict[str, Any]
    unlabelled_rows: int
    unseen_label_rows: int
    far_outside: int
    notes: list[str]
    _results: Results = field(compare=False)

    def as_dict(self) -> dict[str, Any]:
        """The attributes as plain data, less those that do not apply to the task."""
        return {name: value for name, value in vars(self).items() if value != {} and name != "_results"}

    def _blocks(self) -> list[TextTable | str]:
        return [score_tables.overall(self._results.overall), *score_tables.details(self._results)]


def evaluate(
    model: "Model | Location",
    source: Any,
    *,
    target: str | int | Sequence[str | int] | None = None,
    report: Location | None = None,
    memory: str | int | None = None,
    jobs: int | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    missing: Sequence[str | float] = (),
    dates: str | None = None,
    sheet: str | int | None = None,
) -> Evaluation:
    """Score a model on a table that has the true answers, as `glassnet evaluate` does.

    Parameters
    ----------
    model : a fitted estimator, a Network, or the path of a model file
    source : path of a file or folder, or a frame
    target : str or int, or a list of them, optional
        By default, the one trained on.
    report : path, optional
        Also write a report, as one HTML page.
    memory, jobs
        As in `fit`.
    separator, decimal, encoding, header, missing, dates, sheet
        As in `read_table`. The markers that training was given hold too.

    Returns
    -------
    Evaluation
        It has `scores`, `baseline` and more, and prints as the command does.

    Examples
    --------
    >>> import glassnet
    >>> penguins = glassnet.read_table("examples/penguins.csv")
    >>> model = glassnet.fit(penguins[::2], target="species", preset="fast")
    >>> result = glassnet.evaluate(model, penguins[1::2])
    >>> result.rows, result.scores["accuracy"] > 0.9 > result.baseline["accuracy"]
    (172, True)
    """
    checks.check_option("jobs", jobs, checks.THREADS)
    options = ReadOptions(separator, decimal, encoding, header, missing, sheet=sheet, dates=dates)
    table = Source(source, options, memory)
    check_output(report, table.path, model)
    fitted = with_more_markers(describe(model), options)
    labelled = _LabelledRows(table, Answers(fitted, as_texts(target)), fitted)
    baseline = labelled.baseline() if fitted.baseline is None else fitted.baseline

    predictor, novelty, scorer, unseen = labelled.answers.predictor, Novelty(), None, list[pl.Series]()
    sample = Reservoir(most_rows_to_probe(fitted))
    for part, reading, rows, labels, actual in labelled:
        scorer, done = scorer or Scorer(labelled.model, baseline), 0
        with naming_places(part, reading, rows):
            inputs = reading.frame if len(rows) == len(reading.frame) else reading.frame[rows]
            for raw, outputs in predictor.chunks(inputs, novelty, jobs):
                scorer.add(outputs, actual[done : done + len(raw)])
                sample.add(raw, actual[done : done + len(raw)])
                done += len(raw)
        if fitted.task == "classification":
            unseen.append(
                labels.filter(actual[:, 0] == len(baseline)).cast(pl.String).unique(maintain_order=True)
            )
    assert scorer is not None
    results, notes = scorer.results(), labelled.notes
    unseen_rows = int(results.per_class.get(UNSEEN, {}).get("rows", 0))
    if unseen_rows:
        strangers = listing(pl.concat(unseen).unique(maintain_order=True).to_list())
        fault = f"counted as wrong, for a label that training did not have: {strangers}"
        notes.add([f"{count(unseen_rows, 'row')} {fault}. The model knows {listing(fitted.class_labels)}."])
    if fitted.baseline is None:
        notes.add(["The baseline comes from this table, as the model has no record of its training targets."])
    notes += predictor.warn(novelty)
    if report:
        from glassnet.workflow.reporting import write_evaluation_report  # It imports Matplotlib.

        raw, actual = sample.arrays()
        probe = Probe(labelled.model, raw, actual, n_jobs=jobs)
        write_evaluation_report(report, model, table, results, probe, labelled.summary, notes)
    return Evaluation(
        fitted.task,
        labelled.model.target_names,
        results.overall.rows,
        results.overall.model,
        results.overall.baseline,
        {
            name: {"scores": card.model, "baseline": card.baseline}
            for name, card in results.per_target.items()
        },
        results.per_class,
        {"labels": list(results.per_class), "counts": results.confusion.tolist()}
        if results.per_class
        else {},
        labelled.rows - results.overall.rows,
        unseen_rows,
        novelty.far_rows,
        list(notes),
        results,
    )


class _LabelledRows:
    """Goes through a table's rows that have answers, a part at a time. Only the first pass adds notes."""

    def __init__(self, source: Source, answers: Answers, model: FittedModel) -> None:
        self._source, self.answers, self.notes = source, answers, Notes()
        self.model = model  # Once a part has been read, its columns and targets have the table's names.
        self.rows, self.summary = 0, ""
        # A table that is read whole may be a pipe, which can be read only once.
        self._whole = list(source.readings(answers.predictor.expected)) if source.fits else None

    def baseline(self) -> Array:
        classes = len(self.model.class_labels) if self.model.task == "classification" else 0
        baseline = Baseline(classes and classes + 1)  # A label that the model does not know has a number too.
        for *_, actual in self:
            baseline.add(actual)
        return baseline.outputs[: classes or None]

    def __iter__(self) -> Iterator[tuple[Part, Reading, Array, pl.Series, Array]]:
        notes, remarks, read, labelled = None if self.summary else self.notes, list[str](), 0, 0
        for part, reading in self._whole or self._source.readings(self.answers.predictor.expected):
            with naming_places(part, reading):
                names = self.answers.find(reading.frame.columns, None if read else notes)
                self._take_names(reading.frame.columns, names)
            markers = (*self._source.options.missing, *self.answers.targets[0].markers)
            rows = labelled_rows([reading.frame[name] for name in names], markers)
            read, labelled = read + len(reading.frame), labelled + len(rows)
            remarks += placed_notes(part, reading)
            if len(rows):
                with naming_places(part, reading, rows):
                    labels = [reading.frame[name][rows] for name in names]
                    actual = self.answers.values(labels)
                yield part, reading, rows, labels[0], actual
        if not labelled:
            raise GlassnetError(
                f"{self._source.name}: No row has a value for {' and '.join(map(repr, names))}."
            )
        self.rows, self.summary = (
            read,
            f"Read {count(read, 'row')} of {count(len(reading.names), 'column')} ({reading.layout}).",
        )
        if notes is not None:
            notes.add(remarks)
            notes.add(unlabelled_notes(read - labelled))

    def _take_names(self, names: list[str], targets: list[str]) -> None:
        model, found = self.answers.predictor.model, self.answers.predictor.expected.match(names)
        self.model = replace(
            model,
            columns=tuple(
                replace(column, name=found.get(column.name, column.name)) for column in model.columns
            ),
            targets=tuple(
                replace(own, name=name) for own, name in zip(self.answers.targets, targets, strict=True)
            ),
        )
