"""What a solver is told. The names and their meanings are those of the MLP estimators' parameters."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, get_args

from glassnet import checks

STOCHASTIC = "sgd", "adam", "muon"

Schedule = Literal["constant", "invscaling", "adaptive"]
Precision = Literal["float32", "bfloat16"]
Degree = int | Sequence[int] | Literal["auto"]

DEGREE = checks.whole(0) | checks.each(checks.whole(0)) | checks.one_of("auto")
PRECISION = checks.NONE | checks.one_of(*get_args(Precision))


class Choices(NamedTuple):
    """What the user has left to Levenberg-Marquardt."""

    layers: bool = False
    activation: bool = False
    iterations: bool = False


class SolverSettings(NamedTuple):
    solver: Literal["adam", "sgd", "muon", "lbfgs", "lm"]
    batch_size: int | Literal["auto"]
    learning_rate: Schedule
    learning_rate_init: float
    power_t: float
    max_iter: int
    max_fun: int
    shuffle: bool
    momentum: float
    nesterovs_momentum: bool
    beta_1: float
    beta_2: float
    epsilon: float
    dropout: float
    clip_norm: float | None
    tol: float
    n_iter_no_change: float
    stopping_metric: str | Callable[..., float]
    verbose: int
    n_jobs: int | None
    precision: Precision | None
