"""Plots. Each takes an optional Matplotlib `ax`, returns the one it drew on, and needs no display."""

from glassnet.plot.calibration import calibration
from glassnet.plot.canvas import as_png, as_svg, detached_axes
from glassnet.plot.contributions import summary, waterfall
from glassnet.plot.curves import accuracy, loss
from glassnet.plot.dependence import dependence
from glassnet.plot.diagram import diagram_size, network
from glassnet.plot.fits import against_actual, decision_surface, error_surface, fit, residuals
from glassnet.plot.health import gradient_sizes, idle_units

__all__ = [
    "accuracy",
    "against_actual",
    "as_png",
    "as_svg",
    "calibration",
    "decision_surface",
    "dependence",
    "detached_axes",
    "diagram_size",
    "error_surface",
    "fit",
    "gradient_sizes",
    "idle_units",
    "loss",
    "network",
    "residuals",
    "summary",
    "waterfall",
]
