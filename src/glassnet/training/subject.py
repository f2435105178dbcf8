"""A network and some rows, set up as a model trains on them. The glass box looks at this, whatever the model."""

from dataclasses import dataclass

from glassnet.engine.batches import Data
from glassnet.network import Network
from glassnet.training.optimizers import Optimizer


@dataclass
class Subject:
    network: Network
    data: Data  # Dense, and scaled or embedded as the network takes it.
    optimizer: Optimizer | None = None  # None where training has no single step to show.
    l2: float = 0.0
    clip_norm: float = 0.0
