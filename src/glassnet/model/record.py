"""What a model remembers of its training. Prediction needs none of it but the table's layout."""

from dataclasses import dataclass, field

from glassnet.arrays import Array


@dataclass(frozen=True)
class Origin:
    """The table that a model was trained on."""

    columns: tuple[str, ...]  # All of them in order, with the targets if they were among them.
    inputs: tuple[str, ...]  # Those that were offered as inputs.
    left_out: dict[str, str]  # Of those, the ones that went unused, and why.
    rows: int
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Scorecard:
    """A model's scores on some rows, beside those of the baseline, which ignores the inputs."""

    rows: int
    model: dict[str, float]
    baseline: dict[str, float]
    linear: dict[str, float] | None = field(default=None, kw_only=True)  # And those of a linear model.
    # Whether the rows were later than all that were trained on.
    is_later: bool = field(default=False, kw_only=True)
    # With two classes: what other thresholds would have given.
    by_threshold: dict[float, dict[str, float]] = field(default_factory=dict, kw_only=True)


@dataclass(frozen=True)
class Curves:
    """Losses as training went on. A curve that was not recorded is empty."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)
    # In an ensemble, the checkpoint that each member went back to.
    kept: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class SavedSolver:
    """All that an MLP needs to go on training as if it had never been saved. It is free of the engine's layout."""

    name: str
    split_random: Array
    iterations: int
    rows_seen: int
    loss: float | None
    best_loss: float | None
    validation_scores: list[float] | None
    best_validation_score: float | None
    stale_epochs: int
    first_rate: float
    rate_cuts: int
    weight_total: float
    weighed_rows: int
    descent: tuple[Array, Array, int, int] | None  # The moments, the shuffler's state, steps and epochs.
    curvature: list[tuple[Array, Array]]  # L-BFGS's pairs.
    # Levenberg-Marquardt's, with its penalties and expected error.
    damping: tuple[float, Array | None, float]
    # What `partial_fit` has lately seen of the inputs and of the targets: lows, highs, strays and rows.
    ranges: list[tuple[Array, Array, Array, int]] = field(default_factory=list, kw_only=True)


@dataclass(frozen=True)
class PolynomialTerms:
    coefficients: Array  # (targets, terms, 2) in the Chebyshev basis: each is the sum of two floats.
    is_flat: bool  # Whether the targets came as a flat array.
    # The degrees that were asked for, which set the layout of `coef_` even where the data allowed less.
    degrees: tuple[int, ...] | None = None
    interactions: bool = False
    # The coefficients' covariance is deviation² · root · rootᵀ. Without spare rows, it is not known.
    root: Array | None = None  # (terms, rank)
    deviations: Array | None = None  # Of each target's noise, in a row of average weight.
    freedom: int = 0  # The rows less the rank.
