"""glassnet lesson"""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from glassnet.cli.console import answer, tell
from glassnet.cli.options import Json, Seed, layer_sizes
from glassnet.errors import GlassnetError

lesson = typer.Typer(
    no_args_is_help=True, rich_markup_mode=None, help="Run one of the three worked examples."
)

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
    _teach("maclaurin", out, as_json, epochs=epochs, learning_rate=learning_rate, seed=seed, degree=degree)


@lesson.command()
def product(
    epochs: Epochs = 2000,
    learning_rate: float = 0.01,
    seed: Seed = 3141592,
    layers: Annotated[str, Option(help="The hidden layers' sizes.")] = "8,8",
    activation: Annotated[
        str,
        Option(
            metavar="NAME", help="tanh, logistic, relu, leaky_relu, silu, gelu, sin, softplus or identity."
        ),
    ] = "tanh",
    reach: Annotated[float, Option("--range", metavar="R", help="Spread the grid over [-R, R].")] = 1.0,
    ordered: Annotated[
        bool, Option("--ordered-split", help="Split the rows without shuffling them.")
    ] = False,
    out: Plots = None,
    as_json: Json = False,
) -> None:
    """A tanh network learns to multiply."""
    sizes = layer_sizes(layers)
    sizes = sizes if len(sizes) > 2 and (sizes[0], sizes[-1]) == (2, 1) else (2, *sizes, 1)
    if not 0 < reach < 1e6:
        raise GlassnetError(f"--range must lie between 0 and a million, but is {reach:g}.")
    own = {"layers": sizes, "reach": reach, "ordered": ordered, "activation": activation}
    _teach("product", out, as_json, epochs=epochs, learning_rate=learning_rate, seed=seed, **own)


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
    width: Annotated[int, Option(min=1, max=10_000, help="The hidden layer's size.")] = 10,
    l2: Annotated[float, Option(min=0, help="The factor of the squared weights in the loss.")] = 5e-6,
    held_out: Annotated[
        int, Option(metavar="POINTS", help="Validate on the last 1 or 2 points, and train on the rest.")
    ] = 0,
    out: Plots = None,
    as_json: Json = False,
) -> None:
    """ReLU and softmax classify a point cloud."""
    own = {"mended": mended, "fresh_samples": fresh_samples, "width": width, "l2": l2, "held_out": held_out}
    _teach("two_layer", out, as_json, epochs=epochs, learning_rate=learning_rate, seed=seed, **own)


def _teach(name: str, out: Path | None, as_json: bool, **settings: object) -> None:
    from glassnet.lessons.page import Page

    if out:
        out.mkdir(parents=True, exist_ok=True)
    page = Page(wants_plots=out is not None)
    import_module(f"glassnet.lessons.{name}").run(page, **settings)
    paths = page.save_plots(out, name.replace("_", "-")) if out else []
    answer("\n\n".join(page.blocks), page.results, as_json)
    tell(f"\nSaved {', '.join(map(str, paths))}." if paths else "\nAdd --out FOLDER to draw the plots.")
