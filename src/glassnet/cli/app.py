"""The commands. Each imports its work when it runs, so that --help stays quick."""

import signal
import sys
import threading
from pathlib import Path
from time import perf_counter, sleep
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import glassnet
from glassnet.cli.console import answer, tell, telling_all
from glassnet.cli.lessons import lesson
from glassnet.cli.options import (
    Cluster,
    Dates,
    Decimal,
    Drop,
    Encoding,
    Header,
    Jobs,
    Json,
    Memory,
    Missing,
    ModelFile,
    Report,
    Seed,
    Separator,
    Sheet,
    TableFile,
    TaskChoice,
    Types,
    bounds_pair,
    class_weights,
    declared_types,
    degrees,
    layer_sizes,
    shares,
    threshold_or_score,
)
from glassnet.errors import GlassnetError, needing_extra
from glassnet.text import count

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"glassnet {version('glassnet')}")
        raise typer.Exit


@app.callback()
def options(
    context: typer.Context,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Small neural networks, fast on a CPU and open to inspection."""
    context.with_resource(telling_all())


@app.command()
def fit(
    file: TableFile,
    target: Annotated[
        list[str],
        Option(metavar="COLUMN", help="What to predict, by name or position. Repeatable for numbers."),
    ],
    out: Annotated[Path | None, Option(metavar="MODEL", help="Where to save the model.")] = None,
    task: TaskChoice = None,
    model: Annotated[
        Literal["table", "mlp", "polynomial"],
        Option(help="A network that an ensemble teaches, a plain network, or a polynomial."),
    ] = "table",
    preset: Annotated[
        Literal["fast", "default", "best"] | None, Option(help="For table: time against accuracy.")
    ] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="For table: shorten training to fit.")
    ] = None,
    validation: Annotated[str | None, Option(metavar="FILE", help="Your own rows to hold out.")] = None,
    groups: Annotated[
        str | None, Option(metavar="COLUMN", help="Rows that share its value are held out together.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Score on the latest rows by this column.")
    ] = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="How much each row counts.")] = None,
    exposure: Annotated[
        str | None, Option(metavar="COLUMN", help="The target is proportional to it, as claims are to years.")
    ] = None,
    loss: Annotated[
        Literal["auto", "squared_error", "absolute_error", "poisson", "tweedie"] | None,
        Option(help="For table: absolute_error predicts the median, and the others the mean."),
    ] = None,
    threshold: Annotated[
        str | None,
        Option(
            metavar="P",
            help="Predict the second class from this probability, or maximise f1, balanced_accuracy, accuracy or mcc.",
        ),
    ] = None,
    class_weight: Annotated[
        list[str] | None,
        Option(
            metavar="LABEL=WEIGHT", help="What it costs to miss that class. Repeatable, or give balanced."
        ),
    ] = None,
    distill: Annotated[
        bool | None, Option(help="For table: ship one network, or the ensemble.  [default: one, if as good]")
    ] = None,
    bounds: Annotated[
        str | None,
        Option(
            metavar="LOW,HIGH",
            help="Limits to predictions; either may be blank.  [default: the target's sign]",
        ),
    ] = None,
    degree: Annotated[
        str | None,
        Option(
            metavar="N", help="For polynomial: a number, one for each column (3,1), or auto.  [default: 2]"
        ),
    ] = None,
    interactions: Annotated[
        bool, Option("--interactions", help="For polynomial: add products of columns.")
    ] = False,
    layers: Annotated[
        str | None, Option(metavar="64,32", help="For mlp: the hidden layers.  [default: 100]")
    ] = None,
    activation: Annotated[
        str | None,
        Option(help="For mlp: relu, tanh, logistic, identity, leaky_relu, silu, gelu, sin or softplus."),
    ] = None,
    solver: Annotated[
        str | None, Option(help="For mlp: adam, sgd, muon, lbfgs or lm. For polynomial: exact or sgd.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="For mlp and polynomial.")] = None,
    learning_rate: Annotated[float | None, Option(help="For mlp and polynomial.")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="For mlp and polynomial.")] = None,
    precision: Annotated[
        str | None, Option(help="For mlp: float32, or bfloat16, which some CPUs train faster.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    report: Report = None,
    memory: Memory = None,
    cluster: Cluster = None,
    resume: Annotated[
        bool, Option("--resume", help="Fail unless there is a checkpoint of this fit to go on from.")
    ] = False,
    drop: Drop = None,
    types: Types = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header: Header = None,
    missing: Missing = None,
    dates: Dates = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Train on a table, and score on rows that training did not see."""
    from glassnet.evaluation import score_tables
    from glassnet.tables.reading import ReadOptions
    from glassnet.workflow.fitting import fit_model
    from glassnet.workflow.polynomials import polynomial_blocks, polynomial_facts
    from glassnet.workflow.roles import Roles
    from glassnet.workflow.settings import ModelSettings
    from glassnet.workflow.sources import Source

    _wake_for_ctrl_c()
    started, sizes = perf_counter(), None if layers is None else layer_sizes(layers)
    settings = ModelSettings(
        model,
        preset,
        time_limit,
        degrees(degree),
        sizes,
        activation,
        solver,
        epochs,
        learning_rate,
        batch_size,
        seed,
        jobs,
        bounds_pair(bounds),
        interactions or None,
        loss,
        distill,
        threshold_or_score(threshold),
        class_weights(class_weight),
        precision=precision,
    )
    reading = ReadOptions(
        separator, decimal, encoding, header, missing, declared_types(types), drop, sheet, dates
    )
    roles = Roles(tuple(target), task, weight, groups, time, exposure)
    fitted, *_ = fit_model(
        Source(file, reading, memory), roles, settings, validation, out, report, cluster, resume
    )
    assert fitted.origin and fitted.held_out
    lines = [
        str(score_tables.from_training(fitted)),
        *(f"\n{each}" for each in score_tables.by_threshold(fitted)),
    ]
    result: dict[str, Any] = {
        "task": fitted.task,
        "targets": fitted.target_names,
        "classes": fitted.classes,
        "model": out,
        "seed": seed,
        "rows": fitted.origin.rows,
        "scored_rows": fitted.held_out.rows,
        "left_out": fitted.left_out,
        "notes": fitted.origin.notes,
        "scores": fitted.held_out.model,
        "baseline": fitted.held_out.baseline,
        "linear": fitted.held_out.linear,
        "scores_on_new": {name: card.model for name, card in fitted.on_new.items()},
        "threshold": fitted.threshold,
        "scores_by_threshold": fitted.held_out.by_threshold,
        "networks": len(fitted.networks()),
        "seconds": round(perf_counter() - started, 2),
    }
    if model == "polynomial":
        lines[:0] = [f"{block}\n" for block in polynomial_blocks(fitted)]
        result |= polynomial_facts(fitted)
    answer("\n".join(lines), result, as_json)
    for sentence in score_tables.meanings(fitted):
        tell(sentence)
    tell(f"Saved the model to {out}." if out else "The model was not saved. Give --out MODEL to keep it.")


@app.command()
def predict(
    model: ModelFile,
    file: TableFile,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .csv, .tsv, .parquet or .xlsx file.  [default: stdout]")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy it to the output. Repeatable.")
    ] = None,
    keep_all: Annotated[bool, Option("--keep-all", help="Copy every input column to the output.")] = False,
    probabilities: Annotated[bool, Option("--probabilities", help="Add each class's probability.")] = False,
    interval: Annotated[
        float | None, Option(metavar="COVERAGE", help="Add an interval with this coverage, such as 0.9.")
    ] = None,
    quantiles: Annotated[str | None, Option(metavar="0.1,0.9", help="Add these quantiles.")] = None,
    std: Annotated[
        bool, Option("--std", help="Add the standard deviation of each prediction's error.")
    ] = False,
    explain: Annotated[
        int | None, Option(metavar="N", help="Add the N main reasons for each prediction, in words.")
    ] = None,
    background: Annotated[
        Path | None,
        Option(metavar="FILE", help="The rows that reasons compare with.  [default: like the training rows]"),
    ] = None,
    memory: Memory = None,
    cluster: Cluster = None,
    jobs: Jobs = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header: Header = None,
    missing: Missing = None,
    dates: Dates = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Write one prediction for each row of a table, in order."""
    from glassnet.tables.reading import ReadOptions
    from glassnet.workflow.predicting import Wanted, predict_table
    from glassnet.workflow.sources import Source

    _wake_for_ctrl_c()
    reading = ReadOptions(separator, decimal, encoding, header, missing, sheet=sheet, dates=dates)
    source = Source(file, reading, memory)
    wanted = Wanted(
        keep or (), keep_all, probabilities, interval, explain, background, shares(quantiles), std
    )
    frame, novelty = predict_table(model, source, wanted, out or (None if as_json else "-"), cluster, jobs)
    if as_json:
        listed: dict[str, Any] = {"out": out} if frame is None else frame.to_dict(as_series=False)
        answer("", {"rows": novelty.rows, "far_outside": novelty.far_rows} | listed, as_json)
    if out:
        tell(f"Wrote {count(novelty.rows, 'prediction')} to {out}.")


@app.command()
def evaluate(
    model: ModelFile,
    file: TableFile,
    target: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="By default, the one trained on.")
    ] = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help="How much each row counts.")] = None,
    interval: Annotated[
        float | None, Option(metavar="COVERAGE", help="Check intervals with this coverage.  [default: 0.9]")
    ] = None,
    report: Report = None,
    memory: Memory = None,
    jobs: Jobs = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header: Header = None,
    missing: Missing = None,
    dates: Dates = None,
    sheet: Sheet = None,
    as_json: Json = False,
) -> None:
    """Score a model on a table that has the true answers."""
    from glassnet import evaluate

    _wake_for_ctrl_c()
    result = evaluate(
        model,
        file,
        target=target,
        weight=weight,
        interval=interval,
        report=report,
        memory=memory,
        jobs=jobs,
        separator=separator,
        decimal=decimal,
        encoding=encoding,
        header=header,
        missing=missing or (),
        dates=dates,
        sheet=sheet,
    )
    answer(str(result), result.as_dict(), as_json)


@app.command()
def inspect(
    model: ModelFile,
    neurons: Annotated[bool, Option("--neurons", help="Also print each neuron's weights and bias.")] = False,
    member: Annotated[int, Option(min=0, help="Whose neurons, if the ensemble was kept.")] = 0,
    as_json: Json = False,
) -> None:
    """Describe a model: its columns, layers, settings and training."""
    result = glassnet.inspect(model, neurons=neurons, member=member)
    answer("" if as_json else str(result), result.as_dict(), as_json)


@app.command()
def export(
    model: ModelFile,
    out: Annotated[Path, Option(metavar="FILE", help="A .onnx file, or a .c file that gets a .h beside it.")],
    dtype: Annotated[
        Literal["float64", "float32"], Option(help="float32 uses no double anywhere, for small devices.")
    ] = "float64",
    interval: Annotated[
        float | None, Option(metavar="COVERAGE", help="Add intervals with this coverage.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a model as ONNX or C, to run without Python."""
    result = glassnet.export(model, out, dtype=dtype, interval=interval)
    text = f"Wrote {' and '.join(result['files'])}."
    if "prefix" in result:
        needs = f"{result['flash_bytes']:,} bytes of flash and {result['ram_bytes']:,} bytes of RAM"
        text += f"\nCall {result['prefix']}_predict. It needs up to {needs}."
        for name, own in result["devices"].items():
            text += f"\n  On {name}: {own['flash_bytes']:,} and {own['ram_bytes']:,}."
    if "rounding_error" in result:
        text += (
            f"\nfloat32 changes predictions by about {result['rounding_error']:.0e} of their range at most."
        )
    answer(text, result, as_json)


@app.command()
def play(
    file: Annotated[str | None, Argument(metavar="[FILE]", help="A table of your own to play with.")] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="What to predict in FILE.")] = None,
    task: TaskChoice = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    drop: Drop = None,
    types: Types = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
    header: Header = None,
    missing: Missing = None,
    dates: Dates = None,
    sheet: Sheet = None,
) -> None:
    """Watch a network learn, and walk through its steps, in your browser."""
    import webbrowser

    with needing_extra("play", "The playground"):
        from glassnet.playground.server import serving
    from glassnet.playground.own_table import OwnTable
    from glassnet.playground.problems import BUILT_IN

    _wake_for_ctrl_c()
    given: dict[str, Any] = {
        "task": task,
        "drop": drop,
        "types": declared_types(types) or None,
        "missing": missing,
    }
    given |= {"separator": separator, "decimal": decimal, "encoding": encoding, "header": header}
    given |= {"dates": dates, "sheet": sheet}
    options = {name: value for name, value in given.items() if value is not None}
    if file is None and (target is not None or options):
        raise GlassnetError("Those options describe a table. Name one: glassnet play FILE --target COLUMN.")
    if file is not None and target is None:
        raise GlassnetError(f"Say which column of {file} to predict, with --target COLUMN.")
    own = [] if file is None or target is None else [OwnTable(file, target, **options).as_problem()]
    with serving([*own, *BUILT_IN], port) as url:
        answer(url, {}, as_json=False)
        tell("The playground is running at that address. Press Ctrl-C to stop it.")
        if browser:  # Some browsers do not return until they are closed.
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
        while True:
            sleep(1)


app.add_typer(lesson, name="lesson")


def _wake_for_ctrl_c() -> None:
    """Importing Polars makes a wait for input sleep through Ctrl-C, so call this after the imports."""
    if sys.platform != "win32":
        signal.siginterrupt(signal.SIGINT, True)
