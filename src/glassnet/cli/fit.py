"""glassnet fit"""

from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, Literal

from typer import Option

from glassnet.cli import options as shared
from glassnet.cli.console import answer, tell, wake_for_ctrl_c


@shared.with_reading_options
def fit(
    file: shared.TableFile,
    target: Annotated[
        list[str],
        Option(metavar="COLUMN", help="What to predict, by name or position. Repeatable for numbers."),
    ],
    out: Annotated[Path | None, Option(metavar="MODEL", help="Where to save the model.")] = None,
    task: shared.TaskChoice = None,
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
    weight: shared.Weight = None,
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
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    report: shared.Report = None,
    memory: shared.Memory = None,
    cluster: shared.Cluster = None,
    resume: Annotated[
        bool, Option("--resume", help="Fail unless there is a checkpoint of this fit to go on from.")
    ] = False,
    drop: shared.Drop = None,
    types: shared.Types = None,
    as_json: shared.Json = False,
    **reading: Any,
) -> None:
    """Train on a table, and score on rows that training did not see."""
    from glassnet.evaluation.score_tables import meanings
    from glassnet.tables.reading import ReadOptions
    from glassnet.workflow.fitting import fit_model
    from glassnet.workflow.roles import Roles
    from glassnet.workflow.settings import ModelSettings
    from glassnet.workflow.sources import Source
    from glassnet.workflow.summaries import fit_blocks, fit_facts

    wake_for_ctrl_c()
    started = perf_counter()
    settings = ModelSettings(
        model=model, preset=preset, time_limit=time_limit, distill=distill, loss=loss, seed=seed, jobs=jobs,
        bounds=shared.bounds_pair(bounds), threshold=shared.threshold_or_score(threshold),
        class_weight=shared.class_weights(class_weight), degree=shared.degrees(degree),
        interactions=interactions or None, layers=None if layers is None else shared.layer_sizes(layers),
        activation=activation, solver=solver, epochs=epochs, learning_rate=learning_rate, batch_size=batch_size,
        precision=precision,
    )  # fmt: skip
    source = Source(file, ReadOptions(types=shared.declared_types(types), drop=drop, **reading), memory)
    roles = Roles(tuple(target), task, weight, groups, time, exposure)
    fitted, *_ = fit_model(source, roles, settings, validation, out, report, cluster, resume)
    run = {"model": out, "seed": seed, "seconds": round(perf_counter() - started, 2)}
    answer("\n\n".join(map(str, fit_blocks(fitted))), fit_facts(fitted) | run, as_json)
    for sentence in meanings(fitted):
        tell(sentence)
    tell(f"Saved the model to {out}." if out else "The model was not saved. Give --out MODEL to keep it.")
