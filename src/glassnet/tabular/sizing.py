"""The size of the ensemble, its networks and its schedule, from the preset and the table's shape."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

Preset = Literal["fast", "default", "best"]

# By the table's size: the members, and the width of their layers. Last, their steps as a share of the default's.
_SIZES = {
    "fast": ((4, 4, 4, 4), (64, 64, 96, 160), 0.8),
    "default": ((16, 16, 12, 4), (64, 64, 128, 224), 1.0),
    "best": ((32, 32, 24, 24), (96, 128, 192, 288), 1.5),
}
_LARGER_FROM = 2_000, 15_000, 200_000  # Rows.
PRESETS = tuple(_SIZES)
MOST_MEMBERS = max(max(members) for members, *_ in _SIZES.values())
_FEW_ROWS = 400
_NOISY, _MOST_STUDENT_STEPS = 0.35, 2500
PILOTS = 4  # These members train first, and show how long the others should.


@dataclass(frozen=True)
class Hyperparameters:
    """The settings of one member."""

    hidden: tuple[int, ...]
    batch_size: int
    steps: int
    rate: float
    dropout: float
    activation: str = "silu"
    decay: float = 0.03
    frequency: float = 0.3  # Of the waves that a number's embedding starts from.
    embedding_rate: float = 0.2
    embedding_decay: float = 0.02
    rms: float = 0.4  # Of Muon's steps. With 0, Adam takes them, which costs less.
    checkpoints: int = 16


def _variants(base: Hyperparameters, is_classifier: bool) -> list[dict[str, Any]]:
    """Members that differ err differently, and between them suit both smooth and jagged targets."""
    return [
        {"embedding_rate": 0.03, "frequency": 0.1, "rate": 0.7 * base.rate},
        {"embedding_rate": 0.6, "frequency": 0.8},
        {"activation": "relu", "dropout": 0.05 if is_classifier else 0.0},
        {"dropout": 0.3 if is_classifier else 0.15, "decay": 0.12, "embedding_decay": 0.1},
        {"frequency": 0.5, "dropout": 0.0},
        {"activation": "gelu", "embedding_rate": 0.3, "frequency": 1.5},
        {"activation": "relu", "embedding_rate": 0.6, "embedding_decay": 0.1},
        {"embedding_rate": 0.1, "decay": 0.01, "frequency": 0.2, "rate": 0.5 * base.rate},
        {"embedding_rate": 0.01, "frequency": 0.1, "dropout": base.dropout / 2, "rms": 0.7},
        {"embedding_rate": 1.2, "frequency": 3.0, "dropout": base.dropout / 2},
        {"embedding_rate": 0.4, "frequency": 0.5, "dropout": 0.0, "rms": 0.25},
        {"activation": "relu", "embedding_rate": 1.2, "dropout": 0.0, "rate": 0.7 * base.rate},
    ]


def recipes(preset: str, rows: int, is_classifier: bool, has_time: bool = False) -> list[Hyperparameters]:
    """More rows get wider networks and larger batches. They need fewer epochs, and gain less from more members."""
    (members, widths, effort), size = _SIZES[preset], sum(rows >= least for least in _LARGER_FROM)
    batch_size, epochs = 256 << size, 38 * min((7_000 / rows) ** 0.45, 1.0)
    steps = max(effort * max(epochs * rows / batch_size, min(100 + 0.75 * rows, 300)), rows / batch_size)
    rate, dropout = (0.1, 0.12) if is_classifier else (0.2, 0.03)
    base = Hyperparameters((widths[size],) * 3, batch_size, round(steps), rate, dropout)
    variants = _variants(base, is_classifier)
    chosen = [replace(base, **variants[member % len(variants)]) for member in range(members[size])]
    if has_time:  # Muon fits what comes later worse, as it seizes on faint patterns that do not last.
        chosen = [_with_adam(recipe, max(widths[size], 96)) for recipe in chosen]
    elif rows < _FEW_ROWS:  # Neither is better here, and they err differently.
        chosen[1::2] = [_with_adam(recipe, widths[size]) for recipe in chosen[1::2]]
    sharpness = 3 if is_classifier else 1  # Classes often part at thresholds, which quick embeddings find.
    return [replace(recipe, embedding_rate=sharpness * recipe.embedding_rate) for recipe in chosen]


def _with_adam(recipe: Hyperparameters, width: int) -> Hyperparameters:
    """Adam's steps are cheap, so it takes more and smaller ones."""
    smaller = replace(recipe, batch_size=recipe.batch_size // 4, steps=4 * recipe.steps, hidden=(width,) * 3)
    return replace(smaller, rms=0.0, rate=0.36 * recipe.rate, decay=recipe.decay / 3)


def student_recipes(is_hurried: bool, rows: int, is_classifier: bool, noise: float) -> list[Hyperparameters]:
    """To try in turn. The more `noise` there is in its teachers' errors, the less a student's own slips matter."""
    member, size = recipes("default", rows, is_classifier)[0], sum(rows >= least for least in _LARGER_FROM)
    first = 0 if noise > _NOISY else 1
    ladder = [
        ((64, 64, 64, 96)[size], 1.0),
        ((96, 96, 128, 160)[size], 2.2),
        ((128, 128, 160, 224)[size], 6.0),
    ]
    embedding_rate, steps = 1.5 if is_classifier else 0.5, min(max(member.steps, 300), _MOST_STUDENT_STEPS)
    base = replace(
        member,
        batch_size=(256, 256, 1024, 1024)[size],
        rate=0.035 if is_classifier else 0.07,
        dropout=0.0,
        frequency=0.8,
        embedding_rate=embedding_rate,
        embedding_decay=0.002,
        rms=0.7,
        checkpoints=2,
    )
    tried = ladder[:1] if is_hurried else ladder[first:]
    return [replace(base, hidden=(width,) * 3, steps=round(effort * steps)) for width, effort in tried]


def effort_after(stops: Sequence[float]) -> float:
    """How long to train, beside pilots that were at their best after these shares of their steps.

    An early best shows noise. A shorter schedule then ends about there, with its rate lowered, and so does better.
    """
    stop = sum(stops) / len(stops)
    return 0.4 if stop < 0.5 else 2.5 if stop > 0.85 else 1.0
