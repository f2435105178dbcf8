"""glassnet fit"""

import time
from argparse import Namespace
from dataclasses import replace

from glassnet import checks
from glassnet.cli.arguments import check_output
from glassnet.cli.console import answer, count, tell
from glassnet.cli.files import naming_places
from glassnet.cli.roles import expected_targets
from glassnet.cli.summaries import score_table
from glassnet.cli.training_table import TrainingTable, read_training_table
from glassnet.errors import GlassnetError
from glassnet.model.fitted import FittedModel
from glassnet.progress import progress_bar
from glassnet.recipe.examples import Examples
from glassnet.recipe.table_model import RULES, Options, fit_table
from glassnet.storage.model_file import write_model
from glassnet.tables.encoding import Encoder
from glassnet.tables.reading import read

_MODELS_WITH = {
    **dict.fromkeys(("preset", "time_limit"), ("table",)),
    **dict.fromkeys(("layers", "activation"), ("mlp",)),
    **dict.fromkeys(("solver", "epochs", "learning_rate", "batch_size"), ("mlp", "polynomial")),
    "degree": ("polynomial",),
}


def run(given: Namespace) -> None:
    started = time.perf_counter()
    _check_options(given)
    options = Options(str(given.preset or "default"), given.time_limit, given.seed, given.jobs)
    checks.check_settings("fit", vars(options), **RULES)
    table = read_training_table(given)
    validation = _read_validation(given.validation, table) if given.validation else None
    with naming_places(given.file, table.reading, table.rows), progress_bar("Training") as show:
        if given.model == "table":
            model, held_out = fit_table(table.examples, options, validation, table.schema, show)
        else:
            from glassnet.cli.plain_models import fit_plain  # It imports scikit-learn.

            model, held_out = fit_plain(table.examples, validation, table.schema, given, show)
    model = replace(model, record=model.record | table.origin())
    if given.out:
        write_model(model, given.out)
    _conclude(model, given, time.perf_counter() - started)


def _check_options(given: Namespace) -> None:
    for name, models in _MODELS_WITH.items():
        if getattr(given, name) is not None and given.model not in models:
            raise GlassnetError(f"--{name.replace('_', '-')} goes with --model {' or '.join(models)}.")
    if sum(option is not None for option in (given.groups, given.time, given.validation)) > 1:
        raise GlassnetError("Give at most one of --groups, --time and --validation.")
    check_output(given.out, given.file, given.validation)
    if given.model == "polynomial":
        given.task = given.task or "regression"


def _read_validation(path: str, table: TrainingTable) -> Examples:
    encoder, roles = Encoder(table.schema.columns), table.roles
    expected = encoder.expected() | expected_targets(roles.targets, roles.classes, table.reading.spellings)
    reading = read(path, replace(table.how, types={}, drop=()), expected)
    for note in reading.notes:
        tell(f"Note: {path}: {note}")
    with naming_places(path, reading):
        rows = roles.labelled(reading.frame)
    with naming_places(path, reading, rows):
        examples = roles.examples(reading.frame[rows])
        encoder.encode(
            encoder.select(examples.frame)
        )  # A fault found later would be blamed on the training file.
    return examples


def _conclude(model: FittedModel, given: Namespace, seconds: float) -> None:
    record = model.record
    lines = [f"Scores on {count(record['scored_rows'], 'unseen row')}:", score_table(record["scores"])]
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
