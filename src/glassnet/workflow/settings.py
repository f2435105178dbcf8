"""The options of `fit` that choose and size the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import glassnet
from glassnet import checks
from glassnet.errors import GlassnetError, SettingError, listing
from glassnet.network import ACTIVATION
from glassnet.tabular.decisions import CLASS_WEIGHT, THRESHOLD, ClassWeight, DecisionRule, Threshold
from glassnet.tabular.distillation import DISTILL, Distill
from glassnet.tabular.sizing import PRESETS, Preset
from glassnet.tabular.survey import ModelKind, Schema
from glassnet.tabular.table_model import Options
from glassnet.tabular.targets import BOUNDS, LOSS, Aim, Bounds, Loss
from glassnet.training.settings import DEGREE, Degree, Precision
from glassnet.workflow.roles import TaskChoice

_SOLVERS = {"mlp": ("adam", "sgd", "muon", "lbfgs", "lm"), "polynomial": ("exact", "sgd")}
_TABLE, _MLP, _PLAIN = ("table",), ("mlp",), ("mlp", "polynomial")
_OPTIONS = {  # The models that take each one, and its values.
    "preset": (_TABLE, checks.one_of(*PRESETS)),
    "time_limit": (_TABLE, checks.POSITIVE),
    "bounds": (("table", "mlp"), BOUNDS),
    "loss": (_TABLE, LOSS),
    "distill": (_TABLE, DISTILL),
    "threshold": (("table", "mlp"), THRESHOLD),
    "class_weight": (("table", "mlp"), CLASS_WEIGHT),
    "degree": (("polynomial",), DEGREE),
    "interactions": (("polynomial",), checks.FLAG),
    "layers": (_MLP, checks.whole(1) | checks.each(checks.whole(1))),
    "activation": (_MLP, ACTIVATION),
    "precision": (_MLP, checks.one_of(*get_args(Precision))),
    "epochs": (_PLAIN, checks.whole(1)),
    "learning_rate": (_PLAIN, checks.POSITIVE),
    "batch_size": (_PLAIN, checks.whole(1)),
}


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """What to train. None leaves a setting at its default."""

    model: ModelKind = "table"
    preset: Preset | None = None
    time_limit: float | None = None
    degree: Degree | None = None
    layers: int | Sequence[int] | None = None
    activation: str | None = None
    solver: str | None = None
    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int | None = None
    seed: int = 0
    jobs: int | None = None
    bounds: Bounds | None = None
    interactions: bool | None = None
    loss: Loss | None = None
    distill: Distill | None = None
    threshold: Threshold | None = None
    class_weight: ClassWeight | None = None
    precision: str | None = None

    def __post_init__(self) -> None:
        required = {"model": checks.one_of(*get_args(ModelKind)), "seed": checks.whole(0, 2**32 - 1)}
        for name, rule in required.items():
            if not rule.accepts(value := getattr(self, name)):  # Unlike the rest, they cannot be None.
                raise SettingError(f"`{name}` must be {rule.description}, not {value!r}.")
        checks.check_option("jobs", self.jobs, checks.THREADS)
        solver = {"solver": (_PLAIN, checks.one_of(*_SOLVERS.get(self.model, ())))}
        for name, (models, rule) in (_OPTIONS | solver).items():
            self.require_model(name, getattr(self, name) is not None, models)
            checks.check_option(name, getattr(self, name), rule)

    def require_model(self, option: str, is_given: bool, models: Sequence[str] = _TABLE) -> None:
        if is_given and self.model not in models:
            raise GlassnetError(
                f"`{option}` goes with {' or '.join(f'`model={model!r}`' for model in models)}."
            )

    def table_options(self) -> Options:
        aim = Aim(self.loss or "auto", self.bounds or "auto")
        distill = "auto" if self.distill is None else self.distill
        rule = DecisionRule(self.threshold, self.class_weight)
        return Options(self.preset or "default", self.time_limit, self.seed, self.jobs, aim, distill, rule)

    def implied_task(self) -> TaskChoice | None:
        """Counts that run from 0 to 3 could be either."""
        if self.threshold is not None or self.class_weight is not None:
            return "classification"
        return "regression" if self.model == "polynomial" or self.loss not in (None, "auto") else None

    def estimator(self, is_classifier: bool, schema: Schema) -> Any:
        """The MLP or polynomial. This imports scikit-learn."""
        if is_classifier and self.solver == "lm":
            raise GlassnetError("`solver='lm'` fits numbers, not classes.")
        given: dict[str, Any] = {"solver": self.solver, "batch_size": self.batch_size}
        if self.model == "polynomial":
            kind: Any = glassnet.PolynomialRegressor
            given |= {"degree": self._degree(schema), "interactions": self.interactions}
            given |= {"epochs": self.epochs, "learning_rate": self.learning_rate}
        else:
            kind = glassnet.MLPClassifier if is_classifier else glassnet.MLPRegressor
            given |= {"hidden_layer_sizes": self.layers, "activation": self.activation}
            given |= {"max_iter": self.epochs, "learning_rate_init": self.learning_rate}
            given |= {"precision": self.precision, "n_jobs": self.jobs}
        return kind(
            random_state=self.seed, **{name: value for name, value in given.items() if value is not None}
        )

    def _degree(self, schema: Schema) -> Degree | None:
        """A list may have a degree for each of the table's inputs, even for those that were left out."""
        if self.degree is None or isinstance(self.degree, str) or not isinstance(self.degree, Iterable):
            return self.degree
        degrees, used = list(self.degree), [column.name for column in schema.columns]
        for names in used, list(schema.inputs):
            if len(degrees) == len(names):
                return [degrees[names.index(name)] for name in used]
        raise GlassnetError(f"`degree` takes one number, or one for each of {listing(used)}.")
