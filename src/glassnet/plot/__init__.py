"""Plots. Each takes an optional Matplotlib `ax`, returns the one it drew on, and needs no display."""

from glassnet.plot.canvas import as_png, detached_axes
from glassnet.plot.curves import accuracy, loss
from glassnet.plot.diagram import diagram_size, network
from glassnet.plot.fits import decision_surface, error_surface, fit, residuals
from glassnet.plot.health import gradient_sizes, idle_units

__all__ = [
    "accuracy",
    "as_png",
    "decision_surface",
    "detached_axes",
    "diagram_size",
    "error_surface",
    "fit",
    "gradient_sizes",
    "idle_units",
    "loss",
    "network",
    "residuals",
]
