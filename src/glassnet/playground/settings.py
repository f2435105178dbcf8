"""A set-up, as it stands in the page's URL."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import glassnet
from glassnet import checks
from glassnet.engine.activations import ACTIVATIONS
from glassnet.errors import GlassnetError
from glassnet.text import printable

MOST_LAYERS, MOST_UNITS, MOST_ROWS, MOST_EPOCHS = 6, 16, 5000, 1_000_000
OPTIMIZERS = {"sgd": glassnet.SGD, "adam": glassnet.Adam}

_CHOICES = {
    "activation": ACTIVATIONS,
    "optimizer": tuple(OPTIMIZERS),
    "order": ("shuffled", "fixed"),
    "edges": ("weights", "gradients"),
}
_RULES = {name: checks.one_of(*choices) for name, choices in _CHOICES.items()} | {
    "noise": checks.number(0, 0.5, "[]"),
    "test_share": checks.number(0.1, 0.9, "[]"),
    "layers": checks.Rule(
        f"at most {MOST_LAYERS} widths, each from 1 to {MOST_UNITS}",
        lambda layers: len(layers) <= MOST_LAYERS and all(1 <= units <= MOST_UNITS for units in layers),
    ),
    "rate": checks.number(0, 1000, "(]"),
    "decay": checks.number(0, 1, "(]"),
    "batch": checks.whole(1, MOST_ROWS),
    "l2": checks.number(0, 10, "[]"),
    "seed": checks.whole(0, 2**32 - 1),
    "speed": checks.whole(1, 100),
    "until": checks.whole(1, MOST_EPOCHS),
}


@dataclass(frozen=True)
class Settings:
    """Equal settings give the same run. How it is shown is no part of that."""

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
    edges: str = field(default="weights", compare=False)  # What the diagram's edges show.

    def changed_by(self, query: Mapping[str, str]) -> "Settings":
        return replace(self, **{name: self._read(name, text) for name, text in query.items()})

    def sift(self, query: Mapping[str, str]) -> tuple[dict[str, str], list[str]]:
        """Part a query into what `changed_by` takes, and a message for each of the rest."""
        sound, mistakes = {}, []
        for name, text in query.items():
            try:
                self._read(name, text)
                sound[name] = text
            except GlassnetError as error:
                mistakes.append(left_out(name, text, str(error)))
        return sound, mistakes

    def as_query(self) -> dict[str, str]:
        texts = {name: str(value).removesuffix(".0") for name, value in vars(self).items()}
        return texts | {"layers": "-".join(map(str, self.layers))}

    def _read(self, name: str, text: str) -> Any:
        if name not in _RULES:
            nearest = _nearest(name, ["data", *_RULES])
            raise GlassnetError(f"Did you mean {nearest}={text}?" if nearest else "There is no such setting.")
        try:
            if name == "layers":
                value = tuple(map(int, text.split("-"))) if text else ()
            else:
                value = type(getattr(self, name))(text)
            if _RULES[name].accepts(value):
                return value
        except ValueError:
            pass
        if name in _CHOICES:
            raise GlassnetError(right_choice(name, text, _CHOICES[name]))
        example = f"{name}={Settings(self.data).as_query()[name]}"
        raise GlassnetError(f"It must be {_RULES[name].description}, as in {example}.")


def left_out(name: str, text: str, remedy: str) -> str:
    return f"“{printable(f'{name}={text}', 60)}” was left out. {printable(remedy, 200)}"


def right_choice(name: str, text: str, choices: Sequence[str]) -> str:
    nearest = _nearest(text, choices)
    return f"Did you mean {name}={nearest}?" if nearest else f"It must be one of {', '.join(choices)}."


def _nearest(text: str, choices: Sequence[str]) -> str | None:
    return next(iter(difflib.get_close_matches(text.casefold(), choices, n=1)), None)
