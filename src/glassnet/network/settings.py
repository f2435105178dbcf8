"""From a user's description of a network to the engine's."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassnet import checks
from glassnet.engine.activations import ACTIVATIONS, OUTPUT_ACTIVATIONS
from glassnet.engine.layout import LINKS, Architecture
from glassnet.engine.losses import LOSSES
from glassnet.errors import SettingError

ACTIVATION = checks.one_of(*ACTIVATIONS) | checks.each(checks.one_of(*ACTIVATIONS))
MOST_PARAMETERS = 2**30

_ALIASES = {"sigmoid": "logistic", "mse": "squared_error"}
_RULES = {
    "sizes": checks.each(checks.whole(1)),
    "activation": ACTIVATION,
    "loss": checks.one_of(*(name for name in LOSSES if name != "given")),
    "dtype": checks.one_of("float32", "float64"),
    "output_activation": checks.NONE | checks.one_of(*OUTPUT_ACTIVATIONS),
}
_LOSS_PARAMETERS = {
    "huber": (1.0, checks.POSITIVE),
    "quantile": (0.5, checks.number(0, 1, "()")),
    "tweedie": (1.5, checks.number(1, 2, "()")),
}


def design(
    sizes: Sequence[int],
    activation: str | Sequence[str],
    loss: str,
    dtype: Any,
    loss_parameter: float | None = None,
    output_activation: str | None = None,
) -> Architecture:
    """Check a description of a network, and bring it to the engine's form."""
    if callable(loss):
        raise SettingError("A network's loss is a name. Give your own function to train(..., loss=function).")
    dtype = np.dtype(dtype).name
    activation, loss, output_activation = map(_without_aliases, (activation, loss, output_activation))
    checks.check_settings("Network", locals(), **_RULES)
    if len(sizes) < 2:
        raise SettingError(f"A network needs an input size and an output size, but got {list(sizes)}.")
    hidden = len(sizes) - 2
    activations = (activation,) * hidden if isinstance(activation, str) else tuple(activation)
    if len(activations) != hidden:
        raise SettingError(f"There are {hidden} hidden layers, but {len(activations)} activations.")
    default, rule = _LOSS_PARAMETERS.get(loss, (0.0, checks.NOT_NEGATIVE))
    checks.check_settings("Network", locals(), loss_parameter=checks.NONE | rule)
    architecture = Architecture(
        tuple(map(int, sizes)),
        activations,
        loss,
        dtype,
        default if loss_parameter is None else float(loss_parameter),
        output_activation=_apart_from_loss(output_activation, loss, sizes[-1]),
    )
    if architecture.flat_size > MOST_PARAMETERS:
        raise SettingError(f"Layers of {list(sizes)} are past the limit of {MOST_PARAMETERS:,} parameters.")
    return architecture


def _without_aliases(names: Any) -> Any:
    if isinstance(names, list | tuple):
        return type(names)(map(_without_aliases, names))
    return _ALIASES.get(names, names) if isinstance(names, str) else names


def _apart_from_loss(output_activation: str | None, loss: str, outputs: int) -> str | None:
    """The output activation, or None if it is the one that the loss applies anyway."""
    if loss == "cross_entropy" and outputs == 1:
        raise SettingError(
            "cross_entropy needs one output for each class. For one output, use binary_cross_entropy."
        )
    if output_activation in (None, LINKS[loss]):
        return None
    if LINKS[loss] != "identity":
        raise SettingError(f"{loss} needs the output activation {LINKS[loss]!r}, not {output_activation!r}.")
    if output_activation == "softmax" and outputs == 1:
        raise SettingError("The softmax of one output is always 1. For one output, use 'logistic'.")
    return output_activation


def frozen_layers(freeze: Any, net: Architecture, owner: str) -> tuple[int, ...]:
    """Check the layers to leave as they are, and count them all from 0."""
    count = len(net.sizes) - 1
    freeze = () if freeze is None else freeze
    checks.check_settings(owner, locals(), freeze=checks.each(checks.whole(-count, count - 1)))
    if any(isinstance(layer, bool) for layer in freeze):
        raise SettingError(f"`freeze` lists the layers' numbers, such as [0], but got {freeze!r}.")
    frozen = tuple(sorted({int(layer) % count for layer in freeze}))
    if len(frozen) == count:
        raise SettingError("`freeze` names every layer, which leaves nothing to train.")
    return frozen
