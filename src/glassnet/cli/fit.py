"""glassnet fit"""

import time
from argparse import Namespace
from dataclasses import replace

from glassnet import checks
from glassnet.cli.arguments import check_output
from glassnet.cli.console import answer, tell
from glassnet.cli.files import naming_places
from glassnet.cli.large_fit import fit_in_pieces
from glassnet.cli.memory import Budget, budget_for
from glassnet.cli.summaries import scores_text
from glassnet.cli.training_table import TrainingTable, read_training_table, read_validation
from glassnet.cluster import connected
from glassnet.errors import GlassnetError
from glassnet.model.fitted import FittedModel
from glassnet.progress import progress_bar
from glassnet.storage.model_file import write_model
from glassnet.tabular.checkpoints import Checkpoints
from glassnet.tabular.ensemble import Executor
from glassnet.tabular.held_out import HeldOut
from glassnet.tabular.table_model import RULES, Options, fit_table

_MODELS_WITH = {
    **dict.fromkeys(("preset", "time_limit", "resume", "cluster"), ("table",)),
    **dict.fromkeys(("layers", "activation"), ("mlp",)),
    **dict.fromkeys(("solver", "epochs", "learning_rate", "batch_size"), ("mlp", "polynomial")),
    "degree": ("polynomial",),
}


def run(given: Namespace) -> None:
    started = time.perf_counter()
    _check_options(given)
    options = Options(str(given.preset or "default"), given.time_limit, given.seed, given.jobs)
    checks.check_settings("fit", vars(options), **RULES)
    budget = budget_for(given.file, given.memory)
    if budget and not budget.fits and given.model != "table":
        raise GlassnetError(
            f"--model {given.model} needs the whole table in memory. Raise --memory, or use --model table."
        )
    checkpoints = given.out and Checkpoints(given.out.with_name(f"{given.out.name}.checkpoint"), given.resume)
    if given.resume and not checkpoints.folder.exists():
        tell("Note: There is no checkpoint to resume, so training starts from the beginning.")
    with connected(given.cluster) as cluster:
        table = read_training_table(given, budget)
        model, held_out = _train(
            given, table, budget, options, Executor(checkpoints=checkpoints, cluster=cluster)
        )
    model = replace(model, record=model.record | table.origin())
    if given.out:
        write_model(model, given.out)
        checkpoints.remove()
    _conclude(model, given, time.perf_counter() - started)
    if given.report:
        from glassnet.cli.reporting import write_fit_report

        write_fit_report(given.report, model, table, held_out)


def _train(
    given: Namespace, table: TrainingTable, budget: Budget | None, options: Options, executor: Executor
) -> tuple[FittedModel, HeldOut]:
    if budget and not budget.fits:
        return fit_in_pieces(given, table, budget, options, executor)
    validation = read_validation(given.validation, table)
    with naming_places(given.file, table.reading, table.rows), progress_bar("Training") as show:
        if given.model == "table":
            return fit_table(table.examples, options, validation, table.schema, replace(executor, show=show))
        from glassnet.cli.plain_models import fit_plain  # It imports scikit-learn.

        return fit_plain(table.examples, validation, table.schema, given, show)


def _check_options(given: Namespace) -> None:
    for name, models in _MODELS_WITH.items():
        if getattr(given, name) not in (None, False) and given.model not in models:
            raise GlassnetError(f"--{name.replace('_', '-')} goes with --model {' or '.join(models)}.")
    if sum(option is not None for option in (given.groups, given.time, given.validation)) > 1:
        raise GlassnetError("Give at most one of --groups, --time and --validation.")
    check_output(given.out, given.file, given.validation)
    check_output(given.report, given.file, given.validation, given.out)
    if given.resume and not given.out:
        raise GlassnetError("--resume needs the same --out as before: the checkpoint lies beside it.")
    if given.model == "polynomial":
        given.task = given.task or "regression"


def _conclude(model: FittedModel, given: Namespace, seconds: float) -> None:
    record = model.record
    lines = [scores_text(record)]
    result = {
        "task": model.task,
        "targets": model.targets,
        "classes": model.classes,
        "model": given.out,
        "seed": given.seed,
    }
    result |= {name: record[name] for name in ("rows", "scored_rows", "left_out")}
    result |= {
        "scores": record["scores"]["model"],
        "baseline": record["scores"]["baseline"],
        "seconds": round(seconds, 2),
    }
    if given.model == "polynomial":
        from glassnet import PolynomialRegressor

        polynomial = PolynomialRegressor._from_description(model)
        lines.insert(0, polynomial.equation())
        result |= {"equation": lines[0], "intercept": polynomial.intercept_, "coefficients": polynomial.coef_}
    answer("\n".join(lines), result, given.as_json)
    tell(
        f"Saved the model to {given.out}."
        if given.out
        else "The model was not saved. Give --out MODEL to keep it."
    )
