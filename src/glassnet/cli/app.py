"""The commands and their options. Each imports its work when it runs, so that --help stays quick."""

import signal
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
lesson = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Run one of the three worked examples."
)


class Task(StrEnum):
    classification = "classification"
    regression = "regression"


class Model(StrEnum):
    table = "table"
    mlp = "mlp"
    polynomial = "polynomial"


class Preset(StrEnum):
    fast = "fast"
    default = "default"
    best = "best"


TableFile = Annotated[str, Argument(metavar="FILE", help="A CSV, TSV, Parquet or xlsx file, or - for stdin.")]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Also write a report, as one page.")]
Memory = Annotated[
    str | None,
    Option(metavar="SIZE", help="Such as 2GB. A larger table is read in pieces.  [default: half of all]"),
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler to spread the work over.")]
Jobs = Annotated[int | None, Option(help="The most threads to use.  [default: every core]")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1)]

# How to read a file. Whatever is not given is worked out from the file itself.
Separator = Annotated[str | None, Option(help="One character, or tab or space.")]
Decimal = Annotated[str | None, Option(metavar=".|,", help="The decimal mark.")]
Encoding = Annotated[str | None, Option(help="If it is not UTF-8, UTF-16 or Windows-1252.")]
Header = Annotated[int | None, Option(metavar="LINE", help="The header's line, or 0 if there is none.")]
Missing = Annotated[
    list[str] | None, Option(metavar="MARKER", help="Also means missing, such as -200. Repeatable.")
]
Dates = Annotated[str | None, Option(metavar="ORDER", help="day-first, month-first or year-first.")]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave it out. Repeatable.")]
Types = Annotated[
    list[str] | None, Option("--type", metavar="COLUMN=KIND", help="number, category, boolean, date or time.")
]
Sheet = Annotated[str | None, Option(help="A workbook's sheet, by name or position.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"glassnet {version('glassnet')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Small neural networks, fast on a CPU and open to inspection."""


@app.command()
def fit(
    file: TableFile,
    target: Annotated[
        list[str],
        Option(metavar="COLUMN", help="What to predict, by name or position. Repeatable for numbers."),
    ],
    out: Annotated[Path | None, Option(metavar="MODEL", help="Where to save the model.")] = None,
    task: Annotated[Task | None, Option(help="By default, worked out from the target.")] = None,
    model: Annotated[
        Model, Option(help="An ensemble with nothing to set, one plain network, or a polynomial.")
    ] = Model.table,
    preset: Annotated[Preset | None, Option(help="For table: time against accuracy.")] = None,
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
    degree: Annotated[int | None, Option(min=0, help="For polynomial.  [default: 2]")] = None,
    layers: Annotated[
        str | None, Option(metavar="64,32", help="For mlp: the hidden layers.  [default: 100]")
    ] = None,
    activation: Annotated[
        str | None, Option(help="For mlp: relu, tanh, logistic, identity, leaky_relu, silu or gelu.")
    ] = None,
    solver: Annotated[
        str | None, Option(help="For mlp: adam, sgd, lbfgs or lm. For polynomial: exact or sgd.")
    ] = None,
    epochs: Annotated[int | None, Option(min=1, help="For mlp and polynomial.")] = None,
    learning_rate: Annotated[float | None, Option(help="For mlp and polynomial.")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="For mlp and polynomial.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    report: Report = None,
    memory: Memory = None,
    cluster: Cluster = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on from the checkpoint of a fit that was stopped.")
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
    _run("fit", locals())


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
    _run("predict", locals())


@app.command()
def evaluate(
    model: ModelFile,
    file: TableFile,
    target: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="By default, the one trained on.")
    ] = None,
    report: Report = None,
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
    _run("evaluate", locals())


@app.command()
def inspect(
    model: ModelFile,
    neurons: Annotated[bool, Option("--neurons", help="Also print each neuron's weights and bias.")] = False,
    member: Annotated[int, Option(min=0, help="Whose neurons, in an ensemble.")] = 0,
    as_json: Json = False,
) -> None:
    """Describe a model: its columns, layers, settings and training."""
    _run("inspect", locals())


@app.command()
def export(
    model: ModelFile,
    out: Annotated[Path, Option(metavar="FILE", help="A .onnx file, or a .c file that gets a .h beside it.")],
    as_json: Json = False,
) -> None:
    """Write a model as ONNX or C, to run without Python."""
    _run("export", locals())


@app.command()
def play(
    file: Annotated[str | None, Argument(metavar="[FILE]", help="A table of your own to play with.")] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="What to predict in FILE.")] = None,
    task: Annotated[Task | None, Option(help="By default, worked out from the target.")] = None,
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
    _run("play", locals())


Epochs = Annotated[int, Option(min=1, max=1_000_000)]
Plots = Annotated[Path | None, Option(metavar="FOLDER", help="Draw the plots, and save them here.")]


@lesson.command()
def maclaurin(
    epochs: Epochs = 1000,
    learning_rate: float = 0.005,
    seed: Seed = 3141592,
    degree: Annotated[int, Option(min=1, max=60)] = 8,
    out: Plots = None,
    as_json: Json = False,
) -> None:
    """A polynomial learns e^x."""
    _run("lesson", locals() | {"name": "maclaurin"})


@lesson.command()
def product(
    epochs: Epochs = 2000,
    learning_rate: float = 0.01,
    seed: Seed = 3141592,
    layers: Annotated[str, Option(help="The hidden layers' sizes.")] = "8,8",
    reach: Annotated[float, Option("--range", metavar="R", help="Spread the grid over [-R, R].")] = 1.0,
    ordered: Annotated[
        bool, Option("--ordered-split", help="Split the rows without shuffling them.")
    ] = False,
    out: Plots = None,
    as_json: Json = False,
) -> None:
    """A tanh network learns to multiply."""
    _run("lesson", locals() | {"name": "product"})


@lesson.command()
def two_layer(
    epochs: Annotated[int, Option(min=1, max=100_000, help="Passes over the sample.")] = 100,
    learning_rate: float = 0.1,
    seed: Seed = 1,
    mended: Annotated[
        bool, Option("--mended", help="Decay the rate after each pass, not each batch.")
    ] = False,
    fresh_samples: Annotated[
        bool, Option("--fresh-samples", help="Draw a new sample for each pass.")
    ] = False,
    out: Plots = None,
    as_json: Json = False,
) -> None:
    """ReLU and softmax classify a point cloud."""
    _run("lesson", locals() | {"name": "two_layer"})


app.add_typer(lesson, name="lesson")


def _run(command: str, given: dict[str, Any]) -> None:
    from argparse import Namespace
    from importlib import import_module

    module = import_module(f"glassnet.cli.{command}")
    if sys.platform != "win32":  # Importing Polars makes a wait for input sleep through Ctrl-C.
        signal.siginterrupt(signal.SIGINT, True)
    module.run(Namespace(**given))
