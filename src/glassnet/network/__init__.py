"""A dense network: its layers over one flat vector, and the checks on its settings, rows and loss."""

from glassnet.network.dense import Network, class_probabilities, precision_for
from glassnet.network.settings import ACTIVATION, design

__all__ = ["ACTIVATION", "Network", "class_probabilities", "design", "precision_for"]
