"""`evaluate`: scoring a model on a table that has the true answers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from glassnet import checks
from glassnet.evaluation import score_tables
from glassnet.evaluation.display import Displayed, TextTable
from glassnet.evaluation.scoring import UNSEEN, Results, Scorer
from glassnet.forking import require_polars
from glassnet.metrics import Scores
from glassnet.model.fitted import Task
from glassnet.persistence import Location, Model, describe
from glassnet.tables.reading import ReadOptions
from glassnet.tables.reading.options import as_texts
from glassnet.workflow.answers import Answers
from glassnet.workflow.outputs import check_output
from glassnet.workflow.predicting import named_for, require_regression, with_more_markers
from glassnet.workflow.sources import Source


@dataclass(frozen=True, repr=False)
class Evaluation(Displayed):
    """What `evaluate` found. It prints as the command does, and `as_dict` gives what `--json` would.

    Attributes
    ----------
    task : {"regression", "classification", "multilabel"}
    targets : list of str
    rows : int
    scores, baseline : dict
        The model's scores, and those of ignoring the inputs. An undefined one is NaN. For amounts they include the
        deviance and "total_bias", and "coverage" is the share of rows inside their intervals.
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
        results = self._results
        overall = score_tables.overall(results.overall, targets=len(self.per_target), sought=results.sought)
        return [overall, *score_tables.details(results)]


def evaluate(
    model: "Model | Location",
    source: Any,
    *,
    target: str | int | Sequence[str | int] | None = None,
    weight: str | None = None,
    interval: float | None = None,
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
    weight : str, optional
        The column that says how much each row counts.
    interval : float, optional
        The coverage of the intervals to check, for a model that has them. By default, 0.9.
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
    require_polars("Evaluating")
    checks.check_option("jobs", jobs, checks.THREADS)
    checks.check_option("interval", interval, checks.number(0, 1, "()"))
    options = ReadOptions(separator, decimal, encoding, header, missing, sheet=sheet, dates=dates)
    fitted = with_more_markers(describe(model), options)
    require_regression(fitted, interval=interval)
    table = Source(named_for(model, source), options, memory)
    check_output("report", report, table.path, model)
    answers = Answers(fitted, table, as_texts(target), weight)
    scorer, page = Scorer(answers.model, answers.baseline(), interval), None
    if report:
        from glassnet.workflow.reporting import EvaluationReport  # It imports Matplotlib.

        page = EvaluationReport(report, answers)
    for rows in answers.predicted(jobs):
        scorer.add(rows.outputs, rows.actual, rows.weights, rows.raw)
        if page:
            page.add(rows)
    results = scorer.results()
    if page:
        page.write(results, model, table, jobs)
    cards, classes = results.per_target.items(), results.per_class
    return Evaluation(
        answers.model.task,
        answers.model.target_names,
        results.overall.rows,
        results.overall.model,
        results.overall.baseline,
        {name: {"scores": card.model, "baseline": card.baseline} for name, card in cards},
        classes,
        {"labels": list(classes), "counts": results.confusion.tolist()} if classes else {},
        answers.unlabelled,
        int(classes[UNSEEN]["rows"]) if UNSEEN in classes else 0,
        answers.novelty.far_rows,
        list(answers.notes),
        results,
    )
