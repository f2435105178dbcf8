"""What there is to learn from: the toys and the lessons. The command line adds the user's table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

import glassnet
from glassnet import datasets
from glassnet.arrays import Array
from glassnet.lessons import maclaurin, two_layer
from glassnet.lessons.page import SEED, Split
from glassnet.model.columns import Column
from glassnet.model.operations import Rescale
from glassnet.playground import toys
from glassnet.playground.settings import Settings


@dataclass(frozen=True)
class Dataset:
    """Rows as the network takes them, and what is needed to show them as the user knows them."""

    origin: partial[Split]  # The call that gives `rows`, for the copied Python.
    rows: Split
    inputs: Sequence[str]
    target: str
    classes: Sequence[str] = ()
    lesson: datasets.Lesson | None = None  # Whose starting weights to take.
    from_x: Callable[[Array], Array] | None = None  # Gives all the inputs, if they follow from the first.
    input_units: Rescale | None = None
    target_units: Rescale | None = None
    columns: Sequence[Column | None] = ()  # For each input, the table's column whose values it holds.
    save: Callable[[glassnet.Network, list[float], Path], None] | None = None  # With its encoding.

    @property
    def loss(self) -> str:
        return {0: "squared_error", 2: "binary_cross_entropy"}.get(len(self.classes), "cross_entropy")

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.loss == "cross_entropy" else 1

    @cached_property
    def outside_training_range(self) -> Array:
        """How many test rows are, in each input."""
        X, _, X_test, _ = self.rows
        return np.sum((X_test < X.min(axis=0)) | (X_test > X.max(axis=0)), axis=0)


@dataclass(frozen=True)
class Problem:
    group: str
    title: str
    about: str
    preset: Settings
    load: Callable[[Settings], Dataset]
    ignores: tuple[str, ...] = ()  # Settings that its rows do not depend on.
    reports: Literal["epoch", "step"] | None = None  # Which loss `glassnet lesson` prints for it.
    file_stem: str = ""  # By default its name in the address.

    @property
    def is_toy(self) -> bool:
        return self.preset.data in toys.SHAPES


def _toy(settings: Settings) -> Dataset:
    origin = partial(
        datasets.toy, settings.data, noise=settings.noise, test_share=settings.test_share, seed=settings.seed
    )
    return Dataset(origin, origin(), ["x₁", "x₂"], "class", ["class 0", "class 1"])


def _lesson(name: datasets.Lesson, settings: Settings, *names: Any, **more: Any) -> Dataset:
    origin = partial(datasets.lesson, name, settings.seed)
    return replace(Dataset(origin, origin(), *names, **more), lesson=name)


def _maclaurin(settings: Settings) -> Dataset:
    degree = 8
    names = maclaurin.input_names(degree)
    return _lesson("maclaurin", settings, names, "eˣ", from_x=partial(maclaurin.powers, degree=degree))


def _product(settings: Settings) -> Dataset:
    return _lesson("product", settings, ["x₁", "x₂"], "x₁·x₂")


def _two_layer(settings: Settings) -> Dataset:
    return _lesson(
        "two-layer", settings, ["x₁", "x₂", "x₃", "x₄"], "class", ["class 0", "class 1", "class 2"]
    )


_a_toy = partial(Problem, "Toys", load=_toy)
_a_lesson = partial(Problem, "Lessons", ignores=("noise", "test_share"), reports="epoch")
_row_by_row = partial(Settings, batch=1, order="fixed", seed=SEED, speed=10)

BUILT_IN = (
    _a_toy("Circles", "A disc inside a ring. How few neurons can fence it in?", Settings("circles")),
    _a_toy("XOR", "No straight line parts these classes. Try it with no hidden layer.", Settings("xor")),
    _a_toy("Moons", "Two arcs that interlock. Add noise, and watch the test loss.", Settings("moons")),
    _a_toy(
        "Spiral",
        "The hard one. It takes more neurons, and Adam helps.",
        Settings("spiral", noise=0.05, layers=(8, 8, 8), optimizer="adam", rate=0.003),
    ),
    _a_lesson(
        "Maclaurin",
        "One neuron, fed the powers of x, learns eˣ. The test rows lie beyond the training range.",
        _row_by_row("maclaurin", layers=(), rate=0.005),
        _maclaurin,
    ),
    _a_lesson(
        "Product",
        "No weighted sum of x₁ and x₂ gives their product, but two layers of tanh units can.",
        _row_by_row("product", layers=(8, 8), rate=0.01, until=2000),
        _product,
    ),
    _a_lesson(
        "Two-layer",
        "ReLU and softmax classify five points. The training rows are 1,000 draws from them, and the same five "
        "are the test. The rate decays after every step, so learning soon stops.",
        Settings(
            "two-layer", layers=two_layer.SIZES[1:-1], activation="relu", rate=0.1, decay=two_layer.DECAY,
            batch=two_layer.BATCH_SIZE, order="fixed", l2=two_layer.L2, seed=1, until=100,
        ),
        _two_layer,
        reports="step",
    ),
)  # fmt: skip
