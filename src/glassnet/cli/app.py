"""The commands. Each imports its work when it runs, so that --help stays quick."""

import threading
from pathlib import Path
from time import sleep
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import glassnet
from glassnet.cli import options as shared
from glassnet.cli.console import answer, tell, telling_all, wake_for_ctrl_c
from glassnet.cli.fit import fit
from glassnet.cli.lessons import lesson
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
def root(
    context: typer.Context,
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Small neural networks, fast on a CPU and open to inspection."""
    context.with_resource(telling_all())


app.command()(fit)


@app.command()
@shared.with_reading_options
def predict(
    model: shared.ModelFile,
    file: shared.TableFile,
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
    memory: shared.Memory = None,
    cluster: shared.Cluster = None,
    jobs: shared.Jobs = None,
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Write one prediction for each row of a table, in order."""
    from glassnet.tables.reading import ReadOptions
    from glassnet.workflow.predicting import Wanted, predict_table
    from glassnet.workflow.sources import Source

    wake_for_ctrl_c()
    source = Source(file, ReadOptions(**reading), memory)
    wanted = Wanted(
        keep or (), keep_all, probabilities, interval, explain, background, shared.shares(quantiles), std
    )
    frame, novelty = predict_table(model, source, wanted, out or (None if as_json else "-"), cluster, jobs)
    if as_json:
        listed: dict[str, Any] = {"out": out} if frame is None else frame.to_dict(as_series=False)
        answer("", {"rows": novelty.rows, "far_outside": novelty.far_rows} | listed, as_json)
    if out:
        tell(f"Wrote {count(novelty.rows, 'prediction')} to {out}.")


@app.command()
@shared.with_reading_options
def evaluate(
    model: shared.ModelFile,
    file: shared.TableFile,
    target: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="By default, the one trained on.")
    ] = None,
    weight: shared.Weight = None,
    interval: Annotated[
        float | None, Option(metavar="COVERAGE", help="Check intervals with this coverage.  [default: 0.9]")
    ] = None,
    report: shared.Report = None,
    memory: shared.Memory = None,
    jobs: shared.Jobs = None,
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Score a model on a table that has the true answers."""
    from glassnet import evaluate

    wake_for_ctrl_c()
    options: dict[str, Any] = {"target": target, "weight": weight, "interval": interval, "report": report}
    result = evaluate(model, file, memory=memory, jobs=jobs, **options, **reading)
    answer(str(result), result.as_dict(), as_json)


@app.command()
def inspect(
    model: shared.ModelFile,
    neurons: Annotated[bool, Option("--neurons", help="Also print each neuron's weights and bias.")] = False,
    member: Annotated[int, Option(min=0, help="Whose neurons, if the ensemble was kept.")] = 0,
    as_json: shared.Json = False,
) -> None:
    """Describe a model: its columns, layers, settings and training."""
    result = glassnet.inspect(model, neurons=neurons, member=member)
    answer("" if as_json else str(result), result.as_dict(), as_json)


@app.command()
def export(
    model: shared.ModelFile,
    out: Annotated[Path, Option(metavar="FILE", help="A .onnx file, or a .c file that gets a .h beside it.")],
    dtype: Annotated[
        Literal["float64", "float32"], Option(help="float32 uses no double anywhere, for small devices.")
    ] = "float64",
    interval: Annotated[
        float | None, Option(metavar="COVERAGE", help="Add intervals with this coverage.")
    ] = None,
    as_json: shared.Json = False,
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
@shared.with_reading_options
def play(
    file: Annotated[str | None, Argument(metavar="[FILE]", help="A table of your own to play with.")] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="What to predict in FILE.")] = None,
    task: shared.TaskChoice = None,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    drop: shared.Drop = None,
    types: shared.Types = None,
    **reading: Any,
) -> None:
    """Watch a network learn, and walk through its steps, in your browser."""
    import webbrowser

    with needing_extra("play", "The playground"):
        from glassnet.playground.server import serving
    from glassnet.playground.own_table import OwnTable
    from glassnet.playground.problems import BUILT_IN

    wake_for_ctrl_c()
    given = {"task": task, "drop": drop, "types": shared.declared_types(types) or None} | reading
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
