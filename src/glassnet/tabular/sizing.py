"""The size of the ensemble, its networks and its schedule, from the preset and the table's shape."""

from dataclasses import dataclass, replace
from typing import Any, Literal

Preset = Literal["fast", "default", "best"]

# Members; members from 200,000 rows on; the width of their layers; their steps, as a share of the default's.
_SIZES = {"fast": (4, 4, 96, 0.75), "default": (12, 4, 128, 1.0), "best": (24, 24, 160, 1.5)}
PRESETS = tuple(_SIZES)
MOST_MEMBERS = max(members for members, *_ in _SIZES.values())


@dataclass(frozen=True)
class Hyperparameters:
    """The settings of one member."""

    hidden: tuple[int, ...]
    batch_size: int
    steps: int
    rate: float
    dropout: float
    activation: str = "silu"
    decay: float = 0.01
    frequency: float = 0.3  # Of the waves that a number's embedding starts from.
    embedding_rate: float = 0.2
    embedding_decay: float = 0.02


def _variants(is_classifier: bool) -> list[dict[str, Any]]:
    """Members that differ err differently, and between them suit both smooth and jagged targets."""
    return [
        {"embedding_rate": 0.03, "frequency": 0.1},
        {"embedding_rate": 0.6, "frequency": 0.8},
        {"activation": "relu", "dropout": 0.05 if is_classifier else 0.0},
        {"dropout": 0.3 if is_classifier else 0.2, "decay": 0.04, "embedding_decay": 0.1},
        {"frequency": 0.5, "dropout": 0.0},
        {"activation": "gelu", "embedding_rate": 0.3, "frequency": 1.5},
        {"activation": "relu", "embedding_rate": 0.6, "embedding_decay": 0.1},
        {"embedding_rate": 0.1, "decay": 0.003, "frequency": 0.2},
    ]


def recipes(preset: str, rows: int, is_classifier: bool) -> list[Hyperparameters]:
    """More rows get wider networks and larger batches. They need fewer epochs, and gain less from more members."""
    members, fewer_members, width, effort = _SIZES[preset]
    size = sum(rows >= threshold for threshold in (2_000, 15_000, 200_000))
    batch_size, width = 64 << size, round(width * (1, 1, 1.5, 2)[size])
    epochs = 38 * min((7_000 / rows) ** 0.45, 1.0)
    steps = max(effort * max(epochs * rows / batch_size, min(400 + 3 * rows, 1200)), rows / batch_size)
    rate, dropout = (0.04, 0.12) if is_classifier else (0.07, 0.03)
    base = Hyperparameters((width,) * 3, batch_size, round(steps), rate, dropout)
    variants = _variants(is_classifier)[: None if preset == "best" else 4]
    members = fewer_members if size == 3 else members
    chosen = [replace(base, **variants[member % len(variants)]) for member in range(members)]
    sharpness = 3 if is_classifier else 1  # Classes often part at thresholds, which quick embeddings find.
    return [replace(recipe, embedding_rate=sharpness * recipe.embedding_rate) for recipe in chosen]
