"""A set-up, as it stands in the page's URL."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import glassnet
from glassnet import checks
from glassnet.engine.activations import ACTIVATIONS
from glassnet.errors import GlassnetError, suggestion

MOST_LAYERS, MOST_UNITS, MOST_ROWS, MOST_EPOCHS = 6, 16, 5000, 1_000_000
OPTIMIZERS = {"sgd": glassnet.SGD, "adam": glassnet.Adam}

_RULES = {
    "noise": checks.number(0, 0.5, "[]"),
    "test_share": checks.number(0.1, 0.9, "[]"),
    "layers": checks.Rule(
        f"at most {MOST_LAYERS} widths, each from 1 to {MOST_UNITS}",
        lambda layers: len(layers) <= MOST_LAYERS and all(1 <= units <= MOST_UNITS for units in layers),
    ),
    "activation": checks.one_of(*ACTIVATIONS),
    "optimizer": checks.one_of(*OPTIMIZERS),
    "rate": checks.number(0, 1000, "(]"),
    "decay": checks.number(0, 1, "(]"),
    "batch": checks.whole(1, MOST_ROWS),
    "order": checks.one_of("shuffled", "fixed"),
    "l2": checks.number(0, 10, "[]"),
    "seed": checks.whole(0, 2**32 - 1),
    "speed": checks.whole(1, 100),
    "until": checks.whole(1, MOST_EPOCHS),
}


@dataclass(frozen=True)
class Settings:
    """Equal settings give the same run. The pace at which it is shown is no part of that."""

    data: str
    noise: float = 0.1
    test_share: float = 0.3
    layers: tuple[int, ...] = (6, 4)  # The hidden ones.
    activation: str = "tanh"
    optimizer: str = "sgd"
    rate: float = 0.03
    decay: float = 1.0  # Multiplies the rate after every step.
    batch: int = 10
    order: str = "shuffled"
    l2: float = 0.0
    seed: int = 0
    speed: int = field(default=1, compare=False)  # Epochs for each redraw.
    until: int = field(default=1000, compare=False)  # The epoch at which a run pauses.

    def changed_by(self, query: Mapping[str, str]) -> "Settings":
        return replace(self, **{name: self._read(name, text) for name, text in query.items()})

    def as_query(self) -> dict[str, str]:
        texts = {name: str(value).removesuffix(".0") for name, value in vars(self).items()}
        return texts | {"layers": "-".join(map(str, self.layers))}

    def _read(self, name: str, text: str) -> Any:
        if name not in _RULES:
            raise GlassnetError(f"There is no setting {name!r}. {suggestion(name, list(_RULES))}")
        try:
            if name == "layers":
                value = tuple(map(int, text.split("-"))) if text else ()
            else:
                value = type(getattr(self, name))(text)
            if _RULES[name].accepts(value):
                return value
        except ValueError:
            pass
        raise GlassnetError(f"The setting {name!r} must be {_RULES[name].description}, not {text!r}.")
