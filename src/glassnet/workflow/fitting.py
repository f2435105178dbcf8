"""`fit`: from a table to a trained model."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import glassnet
from glassnet import checks
from glassnet.cluster import connected
from glassnet.errors import GlassnetError
from glassnet.forking import require_polars
from glassnet.model.columns import Kind
from glassnet.model.fitted import FittedModel
from glassnet.persistence import Location, as_object
from glassnet.progress import progress_bar
from glassnet.storage.model_file import write_model
from glassnet.tables.reading import ReadOptions, find_column
from glassnet.tables.reading.options import as_texts
from glassnet.tabular.checkpoints import Checkpoints
from glassnet.tabular.decisions import ClassWeight, Threshold
from glassnet.tabular.distillation import Distill
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.examples import Examples
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.plain import fit_plain
from glassnet.tabular.sizing import Preset
from glassnet.tabular.streaming import fit_streamed
from glassnet.tabular.survey import ModelKind
from glassnet.tabular.table_model import fit_table
from glassnet.tabular.targets import Bounds, Loss
from glassnet.training.settings import Degree, Precision
from glassnet.workflow.outputs import check_output
from glassnet.workflow.roles import Roles, TaskChoice
from glassnet.workflow.settings import ModelSettings
from glassnet.workflow.sources import Source
from glassnet.workflow.training_table import TrainingTable, read_training_table


def fit(
    source: Any,
    target: str | int | Sequence[str | int],
    *,
    out: Location | None = None,
    task: TaskChoice | None = None,
    model: ModelKind = "table",
    preset: Preset | None = None,
    time_limit: float | None = None,
    validation: Any = None,
    groups: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    exposure: str | None = None,
    bounds: Bounds | None = None,
    loss: Loss | None = None,
    threshold: Threshold | None = None,
    class_weight: ClassWeight | None = None,
    distill: Distill | None = None,
    degree: Degree | None = None,
    interactions: bool = False,
    layers: int | Sequence[int] | None = None,
    activation: str | None = None,
    solver: str | None = None,
    epochs: int | None = None,
    learning_rate: float | None = None,
    batch_size: int | None = None,
    precision: Precision | None = None,
    seed: int = 0,
    jobs: int | None = None,
    report: Location | None = None,
    memory: str | int | None = None,
    cluster: Any = None,
    resume: bool = False,
    drop: Sequence[str] = (),
    types: Mapping[str, Kind] | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: int | None = None,
    missing: Sequence[str | float] = (),
    dates: str | None = None,
    sheet: str | int | None = None,
) -> "glassnet.TableClassifier | glassnet.TableRegressor | glassnet.PolynomialRegressor":
    """Train on a table, and score on rows that training did not see, as `glassnet fit` does.

    Parameters
    ----------
    source : path of a file or folder, or a frame
    target : str or int, or a list of them
        What to predict, by name or by position from 1. Several targets must be numbers.
    out : path, optional
        Where to save the model. Its checkpoints lie beside it.
    task : {"classification", "regression"}, optional
        By default, worked out from the target.
    model : {"table", "mlp", "polynomial"}
        A network that an ensemble teaches, with nothing to set; one plain network; or a polynomial.
    preset, time_limit, distill : optional
        For "table", as in `TableClassifier`.
    validation : path or frame, optional
        Your own rows to hold out.
    groups, time, weight : str, optional
        The column whose rows are held out together, that orders the rows, or that says how much each counts.
    exposure : str, optional
        The column that the target is proportional to, as in `TableRegressor.fit`.
    bounds, loss : optional
        As in `TableRegressor`.
    threshold, class_weight : optional
        As in `TableClassifier`.
    degree, interactions : optional
        For "polynomial", as in `PolynomialRegressor`.
    layers, activation : optional
        For "mlp": the hidden layers' sizes, and their activation.
    solver, epochs, learning_rate, batch_size : optional
        For "mlp" and "polynomial".
    precision : {"float32", "bfloat16"}, optional
        For "mlp", as in `MLPClassifier`.
    seed : int
    jobs : int, optional
        The most threads to use. It never changes the result.
    report : path, optional
        Also write a report, as one HTML page.
    memory : str or int, optional
        Such as "2GB", or bytes. A larger file or folder is read in pieces. By default, half of all.
    cluster : str or distributed.Client, optional
        A Dask scheduler to spread the work over.
    resume : bool
        Fail unless there is a checkpoint of this fit to go on from. One that is there is used in any case.
    drop, types, separator, decimal, encoding, header, missing, dates, sheet
        As in `read_table`. The model keeps the `missing` markers.

    Returns
    -------
    TableClassifier, TableRegressor or PolynomialRegressor
        It has `held_out_scores_`, `baseline_scores_` and `notes_`. Each note is also a DataWarning.

    Examples
    --------
    >>> import glassnet
    >>> model = glassnet.fit("examples/penguins.csv", target="species", preset="fast")
    >>> model.classes_.tolist(), model.held_out_scores_["accuracy"] > 0.95
    (['Adelie', 'Chinstrap', 'Gentoo'], True)
    """
    if hasattr(target, "dtype") and np.shape(target)[:1] == np.shape(source)[:1] != ():
        raise GlassnetError("`target` names a column. For X and y, use TableClassifier or TableRegressor.")
    settings = ModelSettings(
        model=model, preset=preset, time_limit=time_limit, distill=distill, loss=loss, seed=seed, jobs=jobs,
        bounds=bounds, threshold=threshold, class_weight=class_weight, degree=degree,
        interactions=interactions or None, layers=layers, activation=activation, solver=solver, epochs=epochs,
        learning_rate=learning_rate, batch_size=batch_size, precision=precision,
    )  # fmt: skip
    options = ReadOptions(separator, decimal, encoding, header, missing, types or {}, drop, sheet, dates)
    roles = Roles(as_texts(target), task, weight, groups, time, exposure)
    fitted, held_out, rows = fit_model(
        Source(source, options, memory), roles, settings, validation, out, report, cluster, resume
    )
    estimator: Any = as_object(fitted)
    if rows and fitted.family == "table":
        estimator._keep_held_out(held_out, rows)
    return estimator


def fit_model(
    source: Source,
    roles: Roles,
    settings: ModelSettings,
    validation: Any,
    out: Location | None,
    report: Location | None,
    cluster: Any,
    resume: bool,
) -> tuple[FittedModel, HeldOut, int | None]:
    """`fit`, short of making an estimator, which would import scikit-learn.

    Last comes the length of the table that the held-out rows are numbered in, unless it was streamed.
    """
    require_polars("Training on a table")
    checks.check_option("resume", resume, checks.FLAG)
    settings.require_model("resume", resume)
    settings.require_model("exposure", roles.exposure is not None)
    settings.require_model("cluster", cluster is not None)
    if sum(option is not None for option in (roles.groups, roles.time, validation)) > 1:
        raise GlassnetError("Give at most one of `groups`, `time` and `validation`.")
    check_output("out", out, source.path, validation, is_model=True)
    check_output("report", report, source.path, validation, out)
    if resume and not out:
        raise GlassnetError("`resume` needs the same `out` as before: the checkpoint lies beside it.")
    if not source.fits and settings.model != "table":
        raise GlassnetError(
            f"`model={settings.model!r}` needs the whole table in memory. Raise `memory`, or use `model='table'`."
        )
    roles = replace(roles, task=roles.task or ("regression" if roles.exposure else settings.implied_task()))
    checkpoints = Checkpoints(Path(f"{Path(out)}.checkpoint"), resume, settings.time_limit) if out else None

    with connected(cluster) as workers, checkpoints or nullcontext():
        table = read_training_table(source, roles, settings.model)
        if settings.bounds and table.examples.classes is not None:
            raise GlassnetError("`bounds` goes with regression.")
        held = None if validation is None else table.read_validation(validation)
        model, held_out = _train(table, settings, held, Executor(checkpoints=checkpoints, cluster=workers))
    model = replace(model, settings=model.settings | _estimator_settings(table, settings))
    if out and checkpoints:
        checkpoints.give_way_to(lambda: write_model(model, out))
    if report:
        from glassnet.workflow.reporting import write_fit_report  # It imports Matplotlib.

        write_fit_report(report, model, table, held_out)
    return model, held_out, len(held) if held else table.rows if source.fits else None


def _train(
    table: TrainingTable, settings: ModelSettings, validation: Examples | None, executor: Executor
) -> tuple[FittedModel, HeldOut]:
    examples, schema, budget = table.examples, table.schema, table.source.budget
    options = settings.table_options()
    with progress_bar("Training") as show:
        executor = replace(executor, show=show)
        if budget and not budget.fits:
            parts = table.parts()
            return fit_streamed(
                examples, parts, table.labelled, budget.memory, schema, options, validation, executor
            )
        with table.naming_places():
            if settings.model == "table":
                return fit_table(examples, schema, options, validation, executor)
            learn = settings.estimator(examples.classes is not None, schema)._learn
            return fit_plain(
                learn,
                examples,
                schema,
                settings.seed,
                validation,
                show,
                options.aim.bounds,
                settings.model == "polynomial",
                options.rule,
            )


def _estimator_settings(table: TrainingTable, settings: ModelSettings) -> dict[str, Any]:
    """Those with which a clone of the estimator trains as this fit did."""
    if settings.model == "polynomial":
        return {}
    options, own = table.source.options, settings.table_options()
    types = {find_column(str(name), table.reading.names): kind for name, kind in options.types.items()}
    return {
        "preset": settings.preset or "default",
        "types": {
            name: kind for name, kind in types.items() if name in (*table.schema.inputs, *table.roles.targets)
        }
        or None,
        "missing": list(options.missing) or None,
        "time_limit": settings.time_limit,
        "random_state": settings.seed,
        "n_jobs": settings.jobs,
        "distill": own.distill,
    } | vars(own.aim if table.examples.classes is None else own.rule)
