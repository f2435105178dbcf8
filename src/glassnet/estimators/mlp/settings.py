"""The values that the two estimators' common parameters may take."""

import math
from collections.abc import Callable
from typing import Any, Literal, get_args

from glassnet import checks
from glassnet.network import ACTIVATION
from glassnet.training.settings import PRECISION, STOCHASTIC, Schedule

Activation = Literal["relu", "tanh", "logistic", "identity", "leaky_relu", "silu", "gelu"]
Callback = Callable[[Any], object]

_INFINITY = checks.Rule("infinity", lambda x: isinstance(x, float) and x == math.inf)

RULES = {
    "hidden_layer_sizes": checks.whole(1) | checks.each(checks.whole(1)),
    "activation": ACTIVATION,
    "solver": checks.one_of("lbfgs", *STOCHASTIC),
    "alpha": checks.NOT_NEGATIVE,
    "batch_size": checks.one_of("auto") | checks.whole(1),
    "learning_rate": checks.one_of(*get_args(Schedule)),
    "learning_rate_init": checks.POSITIVE,
    "power_t": checks.NOT_NEGATIVE,
    "max_iter": checks.whole(1),
    "shuffle": checks.FLAG,
    "random_state": checks.RANDOM_STATE,
    "tol": checks.NOT_NEGATIVE,
    "verbose": checks.FLAG | checks.whole(0),
    "warm_start": checks.FLAG,
    "momentum": checks.number(0, 1, "[]"),
    "nesterovs_momentum": checks.FLAG,
    "early_stopping": checks.FLAG,
    "validation_fraction": checks.SHARE,
    "beta_1": checks.SHARE,
    "beta_2": checks.SHARE,
    "epsilon": checks.POSITIVE,
    "n_iter_no_change": checks.whole(1) | _INFINITY,
    "max_fun": checks.whole(1),
    "scale": checks.one_of("auto") | checks.FLAG,
    "dropout": checks.SHARE,
    "clip_norm": checks.NONE | checks.POSITIVE,
    "stopping_metric": checks.Rule("a name", lambda x: isinstance(x, str)) | checks.FUNCTION,
    "callbacks": checks.NONE | checks.FUNCTION | checks.each(checks.FUNCTION),
    "n_jobs": checks.N_JOBS,
    "precision": PRECISION,
}
