"""What a diagnosis is made of."""

from typing import Literal, NamedTuple

import numpy as np

from glassnet.metrics import squared_error
from glassnet.model.record import Scorecard


class Finding(NamedTuple):
    level: Literal["fault", "fine", "unknown"]
    title: str
    text: str
    evidence: tuple[str, ...] = ()  # A sentence for each column or class.


def error_share(scores: Scorecard) -> float:
    """The squared error as a share of the baseline's: 0 is perfect, and 1 is no use."""
    return squared_error(scores.model) / (squared_error(scores.baseline) or np.nan)


def percent(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.1%}" if share < 0.1 else f"{share:,.0%}"
