"""A network and some rows, set up as a model trains on them. The glass box looks at this, whatever the model."""

from dataclasses import dataclass, replace
from typing import Any

from glassnet import checks
from glassnet.engine.batches import Data
from glassnet.errors import GlassnetError
from glassnet.network import Network
from glassnet.network.losses import LossFunction, OwnLoss, Problem
from glassnet.network.settings import frozen_layers
from glassnet.training.optimizers import SGD, Optimizer


@dataclass
class Subject:
    network: Network
    data: Data  # Dense, and scaled or embedded as the network takes it.
    optimizer: Optimizer | None = None  # None where training has no single step to show.
    l2: float = 0.0
    clip_norm: float = 0.0
    own: OwnLoss | None = None
    frozen: tuple[int, ...] = ()

    @property
    def problem(self) -> Problem:
        return Problem(self.data, self.own)


def as_subject(
    model: Any,
    x: Any,
    y: Any,
    member: int = 0,
    l2: float | None = None,
    loss: LossFunction | None = None,
    mask_nan: bool = False,
    freeze: Any = None,
) -> Subject:
    checks.check_settings("trace", locals(), member=checks.whole(0), l2=checks.NONE | checks.NOT_NEGATIVE)
    if y is None:
        raise GlassnetError("A backward pass needs targets, but y is None.")
    if isinstance(model, Network):
        problem = Problem.checked("trace", model.architecture, x, y, None, loss, mask_nan)
        frozen = frozen_layers(freeze, model.architecture, "trace")
        subject = Subject(model, problem.data, SGD(), own=problem.own, frozen=frozen)
    elif loss or mask_nan or freeze is not None:
        raise GlassnetError(
            f"Only a Network takes `loss`, `mask_nan` and `freeze`. This is a {type(model).__name__}."
        )
    elif hasattr(model, "_subject"):
        subject = model._subject(*model._as_batch(x, y), member)
    else:
        raise GlassnetError(f"Expected a glassnet estimator or Network, but got {type(model).__name__}.")
    if member and not hasattr(model, "n_members_"):
        raise GlassnetError(f"There is no member {member}: this model is one network.")
    return subject if l2 is None else replace(subject, l2=l2)
